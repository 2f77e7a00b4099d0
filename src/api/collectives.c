/* The collectives that only move data. MPI_IN_PLACE comes here as a buffer with no type, as does
 * one that this rank has no use for. */
#include "api/device_collectives.h"
#include "api/work.h"
#include "coll/algorithms.h"
#include "coll/coll.h"
#include "transport/shm/ipc.h"

WEFT_COLD static int unequal_blocks(size_t sent, size_t received)
{
    return weft_fail(sent > received ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                     "this rank would send itself a block of %zu bytes, but receive one of %zu. "
                     "Pass counts and datatypes that describe one rank's block.",
                     sent, received);
}

/* Whether a rank's block for itself has the same length at both ends. If not the plan fails, but it
 * goes on, so that the other ranks are told and do not wait. */
static bool agree(weft_plan *plan, size_t sent, size_t received)
{
    if (weft_unlikely(sent != received)) {
        weft_plan_fail(plan, unequal_blocks(sent, received));
    }
    return sent == received;
}

/* What a rank that gathers puts into its `own` block, and where one that scatters puts that. */
static weft_buffer contribution(weft_plan *plan, weft_buffer mine, weft_buffer own)
{
    return mine.type && agree(plan, mine.bytes, own.bytes) ? mine : own;
}

static weft_buffer portion(weft_plan *plan, weft_buffer own, weft_buffer mine)
{
    return mine.type && agree(plan, own.bytes, mine.bytes) ? mine : own;
}

static weft_blocks cut_for(weft_buffer all, int count)
{
    return weft_equal_blocks(all, count > 0 ? all.bytes / count : 0);
}

static weft_buffer own_block(const weft_plan *plan, weft_buffer all)
{
    return weft_block(cut_for(all, plan->size), plan->rank);
}

/* A program makes sure with barriers that device memory which it has freed is unmapped. */
void weft_api_barrier(weft_plan *plan)
{
    if (weft_unlikely(weft_devices_in_use)) {
        weft_ipc_look_for_frees();
    }
    if (plan->inter) {
        weft_inter_barrier(plan);
    } else {
        weft_barrier(plan);
    }
}

void weft_api_bcast(weft_plan *plan, weft_buffer data, int root)
{
    if (weft_unlikely(plan->map)) {
        weft_transport_expect_parts(&data);
    }
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_bcast(plan, data, root);
    } else if (plan->inter) {
        weft_inter_bcast(plan, data, root);
    } else {
        weft_bcast(plan, data, root);
    }
}

void weft_api_gather(weft_plan *plan, weft_buffer mine, weft_buffer all, int root)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_gather(plan, mine, all, root);
        return;
    }
    if (plan->inter) {
        weft_inter_gather(plan, mine, all, root);
        return;
    }
    if (plan->rank == root) {
        mine = contribution(plan, mine, own_block(plan, all));
    }
    weft_gather(plan, mine, all, root);
}

void weft_api_gatherv(weft_plan *plan, weft_buffer mine, const weft_buffer *all, int root)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_gatherv(plan, mine, all, root);
        return;
    }
    if (plan->inter) {
        weft_inter_gatherv(plan, mine, weft_listed_blocks(all), root);
        return;
    }
    if (plan->rank == root) {
        mine = contribution(plan, mine, all[root]);
    }
    weft_gatherv(plan, mine, weft_listed_blocks(all), root);
}

void weft_api_scatter(weft_plan *plan, weft_buffer all, weft_buffer mine, int root)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_scatter(plan, all, mine, root);
        return;
    }
    if (plan->inter) {
        weft_inter_scatter(plan, all, mine, root);
        return;
    }
    if (plan->rank == root) {
        mine = portion(plan, own_block(plan, all), mine);
    }
    weft_scatter(plan, all, mine, root);
}

void weft_api_scatterv(weft_plan *plan, const weft_buffer *all, weft_buffer mine, int root)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_scatterv(plan, all, mine, root);
        return;
    }
    if (plan->inter) {
        weft_inter_scatterv(plan, weft_listed_blocks(all), mine, root);
        return;
    }
    if (plan->rank == root) {
        mine = portion(plan, all[root], mine);
    }
    weft_scatterv(plan, weft_listed_blocks(all), mine, root);
}

void weft_api_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_allgather(plan, mine, all);
        return;
    }
    if (plan->inter) {
        weft_inter_allgather(plan, mine, all);
        return;
    }
    /* The common case needs no division. */
    if (!mine.type || mine.bytes * plan->size != all.bytes) {
        mine = contribution(plan, mine, own_block(plan, all));
    }
    weft_allgather(plan, mine, all);
}

void weft_api_allgatherv(weft_plan *plan, weft_buffer mine, const weft_buffer *all)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_allgatherv(plan, mine, all);
        return;
    }
    if (plan->inter) {
        weft_inter_allgatherv(plan, mine, weft_listed_blocks(all));
        return;
    }
    weft_allgatherv(plan, contribution(plan, mine, all[plan->rank]), weft_listed_blocks(all));
}

WEFT_NOINLINE static void alltoall_between(weft_plan *plan, weft_buffer outgoing,
                                           weft_buffer incoming)
{
    weft_alltoall_pairwise(plan, cut_for(outgoing, plan->remote_size),
                           cut_for(incoming, plan->remote_size));
}

void weft_api_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_alltoall(plan, outgoing, incoming);
        return;
    }
    if (plan->inter) {
        alltoall_between(plan, outgoing, incoming);
        return;
    }
    if (outgoing.type && weft_unlikely(outgoing.bytes != incoming.bytes)) {
        agree(plan, outgoing.bytes / plan->size, incoming.bytes / plan->size);
        outgoing = weft_bytes(NULL, incoming.bytes); /* A plan that has failed sends none of it. */
    }
    weft_alltoall(plan, outgoing.type ? outgoing : incoming, incoming);
}

void weft_api_alltoallv(weft_plan *plan, const weft_buffer *outgoing, const weft_buffer *incoming)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_alltoallv(plan, outgoing, incoming);
        return;
    }
    if (outgoing && !plan->inter) {
        agree(plan, outgoing[plan->rank].bytes, incoming[plan->rank].bytes);
    }
    (plan->inter ? weft_alltoall_pairwise : weft_alltoallv)(
        plan, weft_listed_blocks(outgoing ? outgoing : incoming), weft_listed_blocks(incoming));
}

static const weft_neighbors *neighbors_of(const weft_plan *plan)
{
    return plan->request->comm->neighbors;
}

void weft_api_neighbor_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all)
{
    const weft_neighbors *neighbors = neighbors_of(plan);
    weft_neighbor_exchange(plan, neighbors, weft_listed_blocks(&mine), true,
                           cut_for(all, neighbors->in_degree));
}

void weft_api_neighbor_allgatherv(weft_plan *plan, weft_buffer mine, const weft_buffer *all)
{
    weft_neighbor_exchange(plan, neighbors_of(plan), weft_listed_blocks(&mine), true,
                           weft_listed_blocks(all));
}

void weft_api_neighbor_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming)
{
    const weft_neighbors *neighbors = neighbors_of(plan);
    weft_neighbor_exchange(plan, neighbors, cut_for(outgoing, neighbors->out_degree), false,
                           cut_for(incoming, neighbors->in_degree));
}

void weft_api_neighbor_alltoallv(weft_plan *plan, const weft_buffer *outgoing,
                                 const weft_buffer *incoming)
{
    weft_neighbor_exchange(plan, neighbors_of(plan), weft_listed_blocks(outgoing), false,
                           weft_listed_blocks(incoming));
}
