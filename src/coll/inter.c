/* Collectives between two groups. Each group works by itself, with the algorithms that it would use
 * alone, and its first rank, the leader, carries the outcome across. */
#include "coll/algorithms.h"
#include "coll/coll.h"

static const weft_buffer absent;

static bool leads(const weft_plan *plan)
{
    return plan->rank == 0;
}

static int remote(const weft_plan *plan, int rank)
{
    return weft_remote_group(plan).first + rank;
}

/* Every rank waits for what its group has done so far, and the leaders then exchange. */
static void exchange(weft_plan *plan, weft_buffer ours, weft_buffer theirs)
{
    weft_plan_wait(plan);
    if (leads(plan)) {
        weft_plan_send(plan, ours, remote(plan, 0));
        weft_plan_recv(plan, theirs, remote(plan, 0));
        weft_plan_wait(plan);
    }
}

/* Waits, and returns where the leader has its group's blocks. */
static weft_buffer gather_to_leader(weft_plan *plan, weft_buffer mine)
{
    if (plan->size == 1) {
        return mine;
    }
    const weft_buffer ours =
        leads(plan) ? weft_plan_packed(plan, plan->size * mine.bytes, mine) : absent;
    weft_gather(plan, mine, ours, 0);
    weft_plan_wait(plan);
    return ours;
}

/* Waits, and returns where the leader has its group's result. */
static weft_buffer reduce_to_leader(weft_plan *plan, weft_buffer data)
{
    if (plan->size == 1) {
        return data;
    }
    const weft_buffer ours = leads(plan) ? weft_plan_scratch(plan, data) : absent;
    weft_reduce(plan, data, ours, 0);
    weft_plan_wait(plan);
    return ours;
}

WEFT_NOINLINE void weft_inter_barrier(weft_plan *plan)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    weft_gather_binomial(plan, nothing, weft_equal_blocks(nothing, 0), 0, WEFT_BINOMIAL);
    exchange(plan, nothing, nothing);
    weft_bcast_binomial(plan, nothing, 0, WEFT_BINOMIAL);
}

WEFT_NOINLINE void weft_inter_bcast(weft_plan *plan, weft_buffer data, int root)
{
    if (root == MPI_ROOT) {
        weft_plan_send(plan, data, remote(plan, 0));
    } else if (root != MPI_PROC_NULL) {
        if (leads(plan)) {
            weft_plan_recv(plan, data, remote(plan, root));
            weft_plan_wait(plan);
        }
        weft_bcast(plan, data, 0);
    }
}

WEFT_NOINLINE void weft_inter_gatherv(weft_plan *plan, weft_buffer mine, weft_blocks all, int root)
{
    if (root == MPI_ROOT) {
        weft_transfer_each(plan, weft_plan_recv, all, weft_remote_group(plan));
    } else if (root != MPI_PROC_NULL) {
        weft_plan_send(plan, mine, remote(plan, root));
    }
}

WEFT_NOINLINE void weft_inter_scatterv(weft_plan *plan, weft_blocks all, weft_buffer mine, int root)
{
    if (root == MPI_ROOT) {
        weft_transfer_each(plan, weft_plan_send, all, weft_remote_group(plan));
    } else if (root != MPI_PROC_NULL) {
        weft_plan_recv(plan, mine, remote(plan, root));
    }
}

WEFT_NOINLINE void weft_inter_gather(weft_plan *plan, weft_buffer mine, weft_buffer all, int root)
{
    const int ranks = root == MPI_ROOT ? plan->remote_size : plan->size;
    const size_t block = root == MPI_ROOT ? all.bytes / ranks : mine.bytes;
    if (root == MPI_PROC_NULL || weft_gathers_directly(ranks, block)) {
        weft_inter_gatherv(plan, mine, weft_equal_blocks(all, block), root);
    } else if (root == MPI_ROOT) {
        weft_plan_recv(plan, all, remote(plan, 0));
    } else {
        const weft_buffer ours = gather_to_leader(plan, mine);
        if (leads(plan)) {
            weft_plan_send(plan, ours, remote(plan, root));
        }
    }
}

WEFT_NOINLINE void weft_inter_scatter(weft_plan *plan, weft_buffer all, weft_buffer mine, int root)
{
    const int ranks = root == MPI_ROOT ? plan->remote_size : plan->size;
    const size_t block = root == MPI_ROOT ? all.bytes / ranks : mine.bytes;
    if (root == MPI_PROC_NULL || weft_gathers_directly(ranks, block)) {
        weft_inter_scatterv(plan, weft_equal_blocks(all, block), mine, root);
    } else if (root == MPI_ROOT) {
        weft_plan_send(plan, all, remote(plan, 0));
    } else {
        weft_buffer ours = absent;
        if (leads(plan)) {
            ours = weft_plan_packed(plan, ranks * block, mine);
            weft_plan_recv(plan, ours, remote(plan, root));
            weft_plan_wait(plan);
        }
        weft_scatter(plan, ours, mine, 0);
    }
}

WEFT_NOINLINE void weft_inter_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all)
{
    exchange(plan, gather_to_leader(plan, mine), all);
    weft_bcast(plan, all, 0);
}

/* A group does not know its own blocks' lengths, so each goes straight to the other leader. */
WEFT_NOINLINE void weft_inter_allgatherv(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    weft_plan_send(plan, mine, remote(plan, 0));
    if (leads(plan)) {
        weft_transfer_each(plan, weft_plan_recv, all, weft_remote_group(plan));
        weft_plan_wait(plan);
    }
    if (plan->size == 1) {
        return;
    }
    const weft_buffer packed =
        weft_plan_packed(plan, weft_total_of_blocks(all, plan->remote_size), weft_block(all, 0));
    if (!leads(plan)) {
        weft_bcast(plan, packed, 0);
        weft_plan_wait(plan);
    }
    size_t offset = 0;
    for (int rank = 0; rank < plan->remote_size; rank++) {
        const weft_buffer block = weft_block(all, rank);
        const weft_buffer part = weft_slice(packed, offset, block.bytes);
        weft_plan_copy(plan, leads(plan) ? part : block, leads(plan) ? block : part);
        offset += block.bytes;
    }
    if (leads(plan)) {
        weft_bcast(plan, packed, 0);
    }
}

WEFT_NOINLINE void weft_inter_reduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                                     int root)
{
    if (root == MPI_ROOT) {
        weft_plan_recv(plan, result, remote(plan, 0));
    } else if (root != MPI_PROC_NULL) {
        const weft_buffer ours = reduce_to_leader(plan, data);
        if (leads(plan)) {
            weft_plan_send(plan, ours, remote(plan, root));
        }
    }
}

WEFT_NOINLINE void weft_inter_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    exchange(plan, reduce_to_leader(plan, data), result);
    weft_bcast(plan, result, 0);
}

WEFT_NOINLINE void weft_inter_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result)
{
    weft_blocks theirs = data;
    theirs.whole = leads(plan) ? weft_plan_packed(plan, data.whole.bytes, data.whole) : absent;
    exchange(plan, reduce_to_leader(plan, data.whole), theirs.whole);
    if (data.bounds) {
        weft_scatterv(plan, theirs, result, 0);
    } else {
        weft_scatter(plan, theirs.whole, result, 0);
    }
}
