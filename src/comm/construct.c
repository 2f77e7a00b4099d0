#include "comm/construct.h"

#include "base/error.h"
#include "base/hash.h"
#include "runtime/runtime.h"
#include "transport/shm/shared_arrays.h"
#include "transport/shuffle.h"

#include <stdlib.h>

uint64_t weft_construct_seed(weft_comm *old)
{
    const uint32_t origin = weft_comm_context_at(old, 0) + (old->local ? old->context : 0);
    return weft_seed(origin, old->children++);
}

int weft_construct_begin(const weft_comm *old, uint64_t seed, bool inter, weft_comm **newcomm)
{
    if (weft_shuffle_once_in(WEFT_SHUFFLE_CONTEXT, 2 * (size_t)old->size)) {
        seed = weft_mix(seed) + weft_here.rank;
    }
    weft_comm *comm;
    WEFT_TRY(weft_comm_new(seed, &comm));
    const int error = inter ? weft_comm_new(~seed, &comm->local) : MPI_SUCCESS;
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

static void shrink_contexts(weft_comm *newcomm)
{
    uint32_t *contexts = newcomm->contexts;
    const size_t count = newcomm->peers->size;
    if (memcmp(contexts, contexts + 1, (count - 1) * sizeof *contexts) == 0) {
        newcomm->peers_context = contexts[0];
        newcomm->contexts = NULL;
        free(contexts);
    } else {
        newcomm->contexts =
            weft_shared_array_adopt(contexts, count * sizeof *contexts, &newcomm->shared_contexts);
    }
}

void weft_construct_shrink(weft_comm *newcomm)
{
    if (newcomm->local) {
        weft_construct_shrink(newcomm->local);
    }
    if (newcomm->contexts) {
        shrink_contexts(newcomm);
    }
    weft_group *peers = newcomm->peers;
    peers->members = weft_shared_array_adopt(peers->members, weft_group_list_bytes(peers),
                                             &peers->shared_members);
}

int weft_construct_finish(weft_comm *newcomm, int error, weft_comm **made)
{
    if (error || !newcomm->group) {
        weft_comm_release(newcomm);
        *made = NULL;
        return error;
    }
    weft_construct_find_rank(newcomm);
    weft_construct_shrink(newcomm);
    *made = newcomm;
    return MPI_SUCCESS;
}

int weft_check_subgroup(const weft_group *group, const weft_comm *old)
{
    const int strangers = group->size - weft_group_overlap(group, old->group);
    if (strangers == 0) {
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_GROUP,
                     "%d of the group's %d members are not in %s. Pass a part of its own group.",
                     strangers, group->size, weft_comm_name(old));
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
