#include "comm/exchange.h"

#include "base/error.h"
#include "coll/coll.h"
#include "engine/tags.h"
#include "p2p/notes.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"
#include "transport/transport.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int weft_gather_from_all(weft_comm *comm, const void *mine, size_t bytes, void **all)
{
    const size_t own = comm->size * bytes;
    const size_t remote = comm->local ? comm->peers->size * bytes : 0;
    *all = calloc(1, own + remote);
    if (!*all) {
        return weft_fail_memory(own + remote);
    }
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    weft_allgather(&plan, weft_bytes(mine, bytes), weft_bytes(*all, own));
    if (comm->local) {
        weft_plan_wait(&plan);
        weft_inter_allgather(&plan, weft_bytes(mine, bytes),
                             weft_bytes((char *)*all + own, remote));
    }
    return weft_plan_finish(&plan);
}

weft_swap_key weft_swap_key_of(const char *format, ...)
{
    weft_swap_key key;
    va_list values;
    va_start(values, format);
    vsnprintf(key.text, sizeof key.text, format, values);
    va_end(values);
    return key;
}

/* A swap's note is its key, with the terminator, and then the data. */
typedef struct {
    weft_comm *comm;
    int source;
    const char *key;
} wanted_note;

static weft_message *find_note(const wanted_note *wanted)
{
    weft_message *note = weft_note_find(wanted->comm, wanted->source, WEFT_TOPIC_SWAP);
    while (note && strcmp(note->data, wanted->key) != 0) {
        note = weft_note_after(note);
    }
    return note;
}

static bool has_come(const void *wanted)
{
    return find_note(wanted);
}

static int receive(const wanted_note *wanted, void *in, size_t bytes)
{
    const weft_request awaited = {.kind = WEFT_REQUEST_RECEIVE,
                                  .comm = wanted->comm,
                                  .rank = wanted->source,
                                  .tag = weft_internal_tag(WEFT_TAGS_CONTROL, WEFT_TOPIC_SWAP)};
    WEFT_TRY(weft_wait_for(has_come, wanted, &awaited));
    weft_message *note = find_note(wanted);
    const size_t key_bytes = strlen(wanted->key) + 1;
    const bool fits = note->size == key_bytes + bytes;
    if (fits) {
        weft_move(in, note->data + key_bytes, bytes);
    }
    weft_transport_count_duty(note->from, weft_this_process(), -1);
    weft_note_discard(note);
    return fits ? MPI_SUCCESS
                : weft_fail(MPI_ERR_NOT_SAME,
                            "rank %d of %s has answered another call with the same tag. Pass the "
                            "same groups on every rank, and different tags to calls that are under "
                            "way at once.",
                            wanted->source, weft_comm_name(wanted->comm));
}

int weft_swap(weft_comm *comm, const char *key, const void *out, size_t out_bytes, int to, void *in,
              size_t in_bytes, int from)
{
    const size_t key_bytes = strlen(key) + 1;
    char *note;
    WEFT_TRY(WEFT_ALLOCATE(note, key_bytes + out_bytes));
    weft_move(mempcpy(note, key, key_bytes), out, out_bytes);
    weft_request *send;
    weft_transport_count_duty(weft_this_process(), weft_group_member(comm->peers, to), 1);
    int error = weft_note_start(comm, to, WEFT_TOPIC_SWAP, note, key_bytes + out_bytes, &send);
    if (!error) {
        error = receive(&(wanted_note){comm, from, key}, in, in_bytes);
        weft_wait(send);
        weft_keep_first(&error, send->error);
        weft_request_free(send);
    }
    free(note);
    return error;
}
