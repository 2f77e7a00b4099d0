#include "comm/exchange.h"

#include "base/error.h"
#include "coll/coll.h"
#include "comm/join.h"
#include "comm/session.h"
#include "engine/tags.h"
#include "p2p/notes.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"
#include "transport/transport.h"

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

/* A swap's note is a byte for its key's purpose, the key's tag with its terminator, and then the
 * data. */
static size_t length_of_key(weft_swap_key key)
{
    return 1 + strlen(key.tag) + 1;
}

static bool has_key(const char *data, weft_swap_key key)
{
    return data[0] == (char)key.purpose && strcmp(data + 1, key.tag) == 0;
}

typedef struct {
    weft_comm *comm;
    int source;
    weft_swap_key key;
} wanted_note;

static weft_message *find_note(const wanted_note *wanted)
{
    weft_message *note = weft_note_find(wanted->comm, wanted->source, WEFT_TOPIC_SWAP);
    while (note && !has_key(note->data, wanted->key)) {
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
    const size_t key_bytes = length_of_key(wanted->key);
    const bool fits = note->size == key_bytes + bytes;
    if (fits) {
        weft_move(in, note->data + key_bytes, bytes);
    }
    weft_transport_expect(note->from, weft_this_process(), -1);
    weft_note_discard(note);
    return fits ? MPI_SUCCESS
                : weft_fail(MPI_ERR_NOT_SAME,
                            "rank %d of %s has answered another call with the same tag. Pass the "
                            "same groups on every rank, and different tags to calls that are under "
                            "way at once.",
                            wanted->source, weft_comm_name(wanted->comm));
}

int weft_swap(weft_comm *comm, weft_swap_key key, const void *out, size_t out_bytes, int to,
              void *in, size_t in_bytes, int from)
{
    if (comm == weft_meeting_place) {
        WEFT_TRY(weft_await_start(to));
    }
    const size_t key_bytes = length_of_key(key);
    char *note;
    WEFT_TRY(WEFT_ALLOCATE(note, key_bytes + out_bytes));
    note[0] = (char)key.purpose;
    weft_move(mempcpy(note + 1, key.tag, key_bytes - 1), out, out_bytes);
    weft_request *send;
    weft_transport_expect(weft_this_process(), weft_group_member(comm->peers, to), 1);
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
