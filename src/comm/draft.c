#include "comm/draft.h"

#include "runtime/runtime.h"

#include <stdlib.h>

int weft_draft_begin(const weft_comm *old, bool inter, weft_comm **draft)
{
    weft_comm *comm;
    WEFT_TRY(weft_comm_new(&comm));
    const int error = inter ? weft_comm_new(&comm->local) : MPI_SUCCESS;
    if (error) {
        weft_comm_release(comm);
        return error;
    }
    weft_object_set_errhandler(&comm->object, old->object.errhandler);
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
