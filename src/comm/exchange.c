#include "comm/exchange.h"

#include "base/error.h"
#include "coll/coll.h"
#include "comm/join.h"
#include "comm/session.h"
#include "engine/tags.h"
#include "p2p/control.h"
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

int weft_gather_from_host(weft_comm *comm, const void *mine, size_t bytes, void **all, int *count)
{
    *all = NULL;
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    if (plan.map) {
        weft_plan_narrow(&plan, weft_team_within(&plan.map->hosts, plan.rank));
    }
    *count = plan.size;
    *all = weft_insist_on_memory(plan.size * bytes);
    weft_allgather(&plan, weft_bytes(mine, bytes), weft_bytes(*all, plan.size * bytes));
    return weft_plan_finish(&plan);
}

/* A swap's control message is a byte for its key's purpose, the key's tag with its terminator, and
 * then the data. */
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
} wanted_control;

static weft_message *find_control(const wanted_control *wanted)
{
    weft_message *control = weft_control_find(wanted->comm, wanted->source, WEFT_TOPIC_SWAP);
    while (control && !has_key(control->data, wanted->key)) {
        control = weft_control_after(control);
    }
    return control;
}

static bool has_come(const void *wanted)
{
    return find_control(wanted);
}

static int receive(const wanted_control *wanted, void *in, size_t bytes)
{
    const weft_request awaited = {.kind = WEFT_REQUEST_RECEIVE,
                                  .comm = wanted->comm,
                                  .rank = wanted->source,
                                  .tag = weft_internal_tag(WEFT_TAGS_CONTROL, WEFT_TOPIC_SWAP)};
    WEFT_TRY(weft_wait_for(has_come, wanted, &awaited));
    weft_message *control = find_control(wanted);
    const size_t key_bytes = length_of_key(wanted->key);
    const bool fits = control->size == key_bytes + bytes;
    if (fits) {
        weft_move(in, control->data + key_bytes, bytes);
    }
    weft_transport_expect(control->from, weft_this_process(), -1);
    weft_control_discard(control);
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
    if (comm == weft_job_comm) {
        WEFT_TRY(weft_await_start(to));
    }
    const size_t key_bytes = length_of_key(key);
    char *control;
    WEFT_TRY(WEFT_ALLOCATE(control, key_bytes + out_bytes));
    control[0] = (char)key.purpose;
    weft_move(mempcpy(control + 1, key.tag, key_bytes - 1), out, out_bytes);
    weft_request *send;
    weft_transport_expect(weft_this_process(), weft_group_member(comm->peers, to), 1);
    int error = weft_request_new_empty(WEFT_REQUEST_PARENT, comm, &send);
    if (!error) {
        error = weft_control_send(send, comm, to, WEFT_TOPIC_SWAP, control, key_bytes + out_bytes);
        error = error ? error : receive(&(wanted_control){comm, from, key}, in, in_bytes);
        weft_wait_until(send, 1);
        weft_keep_first(&error, send->error);
        weft_request_free(send);
    }
    free(control);
    return error;
}
