/* The buffers of requests, from their start until the program learns that they are complete. */
#include "check/amount.h"
#include "check/parts.h"
#include "check/shadow.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    PIECE = 256 * 1024
};

typedef struct {
    weft_entry entry;
    weft_link link;
    weft_origin origin;
    size_t count;
    weft_watched buffers[];
} watch;

static weft_table by_request;
static weft_list watches;

static watch *watch_of(const weft_request *request)
{
    weft_entry *entry = *weft_table_find(&by_request, weft_envelope_of_number((uintptr_t)request));
    return entry ? weft_container_of(entry, watch, entry) : NULL;
}

/* Each step can be undone, so a change to one word always changes the sum. */
static uint64_t add_to_sum(uint64_t sum, const char *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (bytes - done >= sizeof word) {
            memcpy(&word, data + done, sizeof word);
        } else {
            memcpy(&word, data + done, bytes - done);
        }
        sum = ((sum << 29 | sum >> 35) ^ word) * 0x9e3779b97f4a7c15U;
    }
    return sum;
}

static uint64_t checksum_of(const weft_buffer *buffer)
{
    if (weft_is_plain_memory(buffer)) {
        return add_to_sum(0, weft_dense_address(buffer, 0), buffer->bytes);
    }
    char *copy = weft_resized(NULL, weft_min(buffer->bytes, PIECE), 1);
    uint64_t sum = 0;
    for (size_t done = 0; done < buffer->bytes; done += PIECE) {
        const weft_buffer piece = weft_slice(*buffer, done, PIECE);
        const weft_buffer packed = weft_bytes(copy, piece.bytes);
        /* The transfer itself tells the program of a device that fails. */
        if (weft_buffer_copy(&packed, &piece) == MPI_SUCCESS) {
            sum = add_to_sum(sum, copy, piece.bytes);
        }
    }
    free(copy);
    return sum;
}

static weft_witness witness_of(const watch *own, const weft_watched *watched)
{
    const weft_buffer *buffer = &watched->buffer;
    return weft_witness_of(own->origin,
                           weft_phrase_of("%s %s %s %p", watched->filled ? "receives" : "sends",
                                          weft_amount_text(buffer).text,
                                          watched->filled ? "into" : "from", buffer->base));
}

static bool fills(const weft_watched *watched, uintptr_t address)
{
    weft_run_walk run = weft_buffer_runs(&watched->buffer);
    while (watched->filled && weft_next_run(&run)) {
        if (address - run.start < run.length) {
            return true;
        }
    }
    return false;
}

_Noreturn static void report_overlap(const watch *own, const weft_watched *late, uintptr_t address)
{
    const weft_witness second = witness_of(own, late);
    for (weft_link *link = watches.first; link; link = link->next) {
        const watch *other = weft_container_of(link, watch, link);
        for (size_t i = 0; i < other->count; i++) {
            if (&other->buffers[i] != late && fills(&other->buffers[i], address)) {
                const weft_witness first = witness_of(other, &other->buffers[i]);
                weft_fault(
                    weft_phrase_of("two receive buffers overlap, at 0x%" PRIxPTR ".", address).text,
                    &first, &second,
                    other == own ? "Choose counts and displacements that keep the blocks apart."
                                 : "Give each its own memory, or wait for the first before "
                                   "starting the second.");
            }
        }
    }
    weft_fault(weft_phrase_of("a receive's datatype overlaps itself, at byte %td from its buffer.",
                              (ptrdiff_t)(address - (uintptr_t)late->buffer.base))
                   .text,
               &second, NULL,
               "A receive may fill each byte once. Check the type's strides, displacements and "
               "extent.");
}

static void forget(watch *own)
{
    for (size_t i = 0; i < own->count; i++) {
        if (own->buffers[i].filled) {
            weft_shadow_flip(&own->buffers[i].buffer);
        }
        weft_datatype_release(own->buffers[i].buffer.type);
    }
    weft_list_remove(&watches, &own->link);
    free(own);
}

void weft_watch_begin(const weft_request *request, weft_origin origin, const weft_watched *buffers,
                      size_t count)
{
    watch *own = weft_zeroed(1, sizeof *own + count * sizeof *buffers);
    own->origin = origin;
    weft_list_append(&watches, &own->link);
    for (size_t i = 0; i < count; i++) {
        weft_watched *watched = &own->buffers[own->count++];
        *watched = buffers[i];
        weft_datatype_retain(watched->buffer.type);
        const uintptr_t overlap = watched->filled ? weft_shadow_flip(&watched->buffer) : 0;
        if (overlap) {
            report_overlap(own, watched, overlap);
        }
        watched->checksum = request && !watched->filled ? checksum_of(&watched->buffer) : 0;
    }
    if (request) {
        own->entry.envelope = weft_envelope_of_number((uintptr_t)request);
        weft_table_add(&by_request, &own->entry);
    } else {
        forget(own);
    }
}

const weft_origin *weft_watch_origin(const weft_request *request)
{
    const watch *own = watch_of(request);
    return own ? &own->origin : NULL;
}

void weft_watch_drop(const weft_request *request)
{
    watch *own = watch_of(request);
    if (own) {
        weft_table_remove(&by_request, &own->entry);
        forget(own);
    }
}

void weft_watch_end(const weft_request *request)
{
    const watch *own = watch_of(request);
    for (size_t i = 0; own && i < own->count && !request->error; i++) {
        const weft_watched *watched = &own->buffers[i];
        if (!watched->filled && checksum_of(&watched->buffer) != watched->checksum) {
            const weft_witness start = witness_of(own, watched);
            const weft_witness end = weft_witness_of(
                weft_origin_here(), weft_phrase_of("completes it, and finds other data there"));
            weft_fault("a send buffer was changed while in flight.", &start, &end,
                       "Leave the buffer alone until its request is complete, or send a copy.");
        }
    }
    weft_watch_drop(request);
}

void weft_watches_start(void)
{
    weft_table_start(&by_request);
}

static void dispose(weft_entry *entry)
{
    forget(weft_container_of(entry, watch, entry));
}

void weft_watches_stop(void)
{
    weft_table_stop(&by_request, dispose);
}
