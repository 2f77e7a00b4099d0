#include "check/shadow.h"

#include "check/report.h"
#include "datatype/runs.h"
#include "p2p/table.h"

#include <stdlib.h>

enum {
    WORD = 64,
    PAGE = 64 * WORD,
    MOST_FLIPPED = 256 * 1024 * 1024,
};

/* It exists while any of its bits is set. */
typedef struct {
    weft_entry entry;
    uint64_t words_set; /* a bit for each word that is not 0 */
    uint64_t words[PAGE / WORD];
} page;

static weft_table pages;

void weft_visit_runs(const weft_buffer *buffer, weft_run_visitor *visit, void *context)
{
    for (size_t done = 0; done < buffer->bytes;) {
        const weft_runs runs = weft_runs_at(buffer->type->layout, buffer->offset + done);
        for (size_t i = 0; i < runs.count && done < buffer->bytes; i++) {
            const size_t length = weft_min(runs.length, buffer->bytes - done);
            visit((uintptr_t)buffer->base + runs.start + i * runs.stride, length, context);
            done += length;
        }
    }
}

static page *page_at(uintptr_t address)
{
    const weft_envelope key = weft_envelope_of_number(address / PAGE);
    weft_entry *entry = *weft_table_find(&pages, key);
    if (entry) {
        return weft_container_of(entry, page, entry);
    }
    page *fresh = weft_zeroed(1, sizeof *fresh);
    fresh->entry.envelope = key;
    weft_table_add(&pages, &fresh->entry);
    return fresh;
}

static void flip_in_page(uintptr_t start, uintptr_t end, uintptr_t *first_set)
{
    page *own = page_at(start);
    while (start < end) {
        const size_t count = weft_min(end - start, WORD - start % WORD);
        const uint64_t bits = (UINT64_MAX >> (WORD - count)) << start % WORD;
        const size_t index = start % PAGE / WORD;
        if ((own->words[index] & bits) && !*first_set) {
            *first_set = start - start % WORD + __builtin_ctzll(own->words[index] & bits);
        }
        own->words[index] ^= bits;
        own->words_set &= ~((uint64_t)1 << index);
        own->words_set |= (uint64_t)(own->words[index] != 0) << index;
        start += count;
    }
    if (own->words_set == 0) {
        weft_table_remove(&pages, &own->entry);
        free(own);
    }
}

static void flip_run(uintptr_t start, size_t length, void *first_set)
{
    while (length > 0) {
        const size_t piece = weft_min(length, PAGE - start % PAGE);
        flip_in_page(start, start + piece, first_set);
        start += piece;
        length -= piece;
    }
}

uintptr_t weft_shadow_flip(const weft_buffer *buffer)
{
    const weft_buffer start = weft_slice(*buffer, 0, MOST_FLIPPED);
    uintptr_t first_set = 0;
    weft_visit_runs(&start, flip_run, &first_set);
    return first_set;
}

void weft_shadow_start(void)
{
    weft_table_start(&pages);
}

static void dispose(weft_entry *entry)
{
    free(weft_container_of(entry, page, entry));
}

void weft_shadow_stop(void)
{
    weft_table_stop(&pages, dispose);
}
