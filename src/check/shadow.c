#include "check/shadow.h"

#include "base/table.h"
#include "check/report.h"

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

uintptr_t weft_shadow_flip(const weft_buffer *buffer)
{
    const weft_buffer start = weft_slice(*buffer, 0, MOST_FLIPPED);
    uintptr_t first_set = 0;
    for (weft_run_walk run = weft_buffer_runs(&start); weft_next_run(&run);) {
        for (uintptr_t at = run.start, end = at + run.length; at < end; at += PAGE - at % PAGE) {
            flip_in_page(at, weft_min(end, at + PAGE - at % PAGE), &first_set);
        }
    }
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
