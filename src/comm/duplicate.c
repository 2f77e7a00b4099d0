#include "comm/create.h"

#include "base/error.h"
#include "base/hash.h"
#include "coll/coll.h"
#include "comm/construct.h"

/* Makes a copy that lacks only its peers' contexts. */
static int begin_copy(weft_comm *old, weft_comm **made)
{
    weft_comm *comm;
    WEFT_TRY(weft_construct_begin(old, weft_construct_seed(old), old->local != NULL, &comm));
    int error = WEFT_ALLOCATE(comm->contexts, old->peers->size);
    if (!error && comm->local) {
        comm->peers = weft_group_retain(old->peers);
        error = WEFT_ALLOCATE(comm->local->contexts, old->size);
    }
    if (error) {
        weft_comm_release(comm);
        return error;
    }
    comm->group = weft_group_retain(old->group);
    weft_construct_find_rank(comm);
    *made = comm;
    return MPI_SUCCESS;
}

static void copy_topology(const weft_comm *old, weft_comm *comm)
{
    if (old->topology) {
        comm->topology = old->topology;
        comm->topology->references++;
        comm->neighbors = old->neighbors;
    }
}

static weft_buffer own_context(const weft_comm *comm)
{
    return weft_bytes(&comm->context, sizeof comm->context);
}

static weft_buffer peers_contexts(const weft_comm *comm)
{
    return weft_bytes(comm->contexts, comm->peers->size * sizeof *comm->contexts);
}

static void tell_contexts(weft_plan *plan, const weft_comm *comm)
{
    const weft_comm *own = comm->local ? comm->local : comm;
    weft_allgather(plan, own_context(own), peers_contexts(own));
    if (comm->local) {
        weft_plan_wait(plan);
        weft_inter_allgather(plan, own_context(comm), peers_contexts(comm));
    }
}

static int copy_intercomm(weft_comm *old, weft_comm **made)
{
    weft_comm *comm;
    WEFT_TRY(begin_copy(old, &comm));
    weft_plan plan;
    int error = weft_plan_begin(&plan, old);
    if (!error) {
        tell_contexts(&plan, comm);
        error = weft_plan_finish(&plan);
    }
    if (error) {
        weft_comm_release(comm);
        return error;
    }
    weft_construct_shrink(comm);
    *made = comm;
    return MPI_SUCCESS;
}

int weft_comm_dup(weft_comm *old, weft_comm **made)
{
    WEFT_TRY(old->local ? copy_intercomm(old, made) : weft_comm_of_first(old, old->size, made));
    copy_topology(old, *made);
    return MPI_SUCCESS;
}

static int end_copy(void *comm, int error)
{
    weft_construct_shrink(comm);
    weft_comm_release(comm);
    return error;
}

/* A recorded plan cannot wait to learn whether the contexts differ, so it always gathers them. */
int weft_comm_idup(weft_comm *old, weft_comm **made, weft_request **request)
{
    weft_comm *comm;
    WEFT_TRY(begin_copy(old, &comm));
    weft_plan *plan;
    const int error = weft_plan_record(old, &plan);
    if (error) {
        weft_comm_release(comm);
        return error;
    }
    comm->nonce = old->nonce ? weft_mix(~plan->key) : 0;
    copy_topology(old, comm);
    tell_contexts(plan, comm);
    weft_comm_retain(comm);
    weft_plan_then(plan, end_copy, comm);
    *request = weft_plan_launch(plan);
    *made = comm;
    return MPI_SUCCESS;
}
