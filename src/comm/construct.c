#include "comm/construct.h"

#include "base/hash.h"
#include "runtime/runtime.h"

#include <stdlib.h>

int weft_construct_begin(const weft_comm *old, bool inter, weft_comm **newcomm)
{
    weft_comm *comm;
    WEFT_TRY(weft_comm_new(&comm));
    const int error = inter ? weft_comm_new(&comm->local) : MPI_SUCCESS;
    if (error) {
        weft_comm_release(comm);
        return error;
    }
    weft_object_set_errhandler(&comm->object, old->object.errhandler);
    comm->nonce = old->nonce ? weft_mix(weft_mix(old->nonce) + old->collectives) : 0;
    *newcomm = comm;
    return MPI_SUCCESS;
}

void weft_construct_find_rank(weft_comm *newcomm)
{
    newcomm->size = newcomm->group->size;
    newcomm->rank = weft_group_rank_of(newcomm->group, weft_this_process());
    if (!newcomm->local) {
        newcomm->peers = newcomm->group;
    } else if (!newcomm->local->group) { /* A handshake between jobs has done this already. */
        newcomm->local->group = weft_group_retain(newcomm->group);
        weft_construct_find_rank(newcomm->local);
    }
}

void weft_construct_drop_equal_contexts(weft_comm *newcomm)
{
    if (newcomm->local) {
        weft_construct_drop_equal_contexts(newcomm->local);
    }
    for (int rank = 0; rank < newcomm->peers->size; rank++) {
        if (newcomm->contexts[rank] != newcomm->context) {
            return;
        }
    }
    free(newcomm->contexts);
    newcomm->contexts = NULL;
}

int weft_construct_finish(weft_comm *newcomm, int error, weft_comm **made)
{
    if (error || !newcomm->group) {
        weft_comm_release(newcomm);
        *made = NULL;
        return error;
    }
    weft_construct_find_rank(newcomm);
    weft_construct_drop_equal_contexts(newcomm);
    *made = newcomm;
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
