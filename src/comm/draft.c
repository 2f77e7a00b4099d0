#include "comm/draft.h"

#include "coll/coll.h"
#include "core/error.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"

#include <limits.h>
#include <stdlib.h>

/* They begin at INT_MIN, below those of the collectives. */
enum {
    SWAP_TAGS = 1 << 27
};

int weft_draft_begin(const weft_comm *old, bool inter, weft_comm **draft)
{
    weft_comm *comm;
    WEFT_TRY(weft_comm_new(&comm));
    const int error = inter ? weft_comm_new(&comm->local) : MPI_SUCCESS;
    if (error) {
        weft_comm_release(comm);
        return error;
    }
    comm->errhandler = weft_errhandler_retain(old->errhandler);
    *draft = comm;
    return MPI_SUCCESS;
}

void weft_draft_place(weft_comm *draft)
{
    draft->size = draft->group->size;
    draft->rank = weft_group_rank_of(draft->group, weft_this_process());
    if (!draft->local) {
        draft->peers = draft->group;
    } else if (!draft->local->group) { /* A meeting of two jobs has placed it already. */
        draft->local->group = weft_group_retain(draft->group);
        weft_draft_place(draft->local);
    }
}

void weft_draft_drop_equal_contexts(weft_comm *draft)
{
    if (draft->local) {
        weft_draft_drop_equal_contexts(draft->local);
    }
    for (int rank = 0; rank < draft->peers->size; rank++) {
        if (draft->contexts[rank] != draft->context) {
            return;
        }
    }
    free(draft->contexts);
    draft->contexts = NULL;
}

int weft_draft_deliver(weft_comm *draft, int error, weft_comm **made)
{
    if (error || !draft->group) {
        weft_comm_release(draft);
        *made = NULL;
        return error;
    }
    weft_draft_place(draft);
    weft_draft_drop_equal_contexts(draft);
    *made = draft;
    return MPI_SUCCESS;
}

int weft_attach_topology(weft_topology *topology, int error, weft_comm **made)
{
    if (error) {
        weft_comm_release(*made);
        *made = NULL;
        return error;
    }
    (*made)->topology = topology;
    (*made)->neighbors = &topology->neighbors;
    return MPI_SUCCESS;
}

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

int weft_swap(weft_comm *comm, int tag, const void *out, size_t out_bytes, int to, void *in,
              size_t in_bytes, int from)
{
    const weft_buffer outgoing = weft_bytes(out, out_bytes);
    const weft_buffer incoming = weft_bytes(in, in_bytes);
    const int hidden_tag = INT_MIN + tag % SWAP_TAGS;
    weft_request *send;
    weft_request *receive;
    WEFT_TRY(weft_request_new(WEFT_REQUEST_SEND, comm, &outgoing, to, hidden_tag, &send));
    int error = weft_request_new(WEFT_REQUEST_RECEIVE, comm, &incoming, from, hidden_tag, &receive);
    if (!error) {
        weft_receive_start(receive);
        weft_send_start(send, WEFT_SEND_NONBLOCKING);
        weft_wait(receive);
        weft_wait(send);
        error = receive->error ? receive->error : send->error;
        weft_request_free(receive);
    }
    weft_request_free(send);
    return error;
}
