/* The algorithms, one a file. coll.c chooses among them.
 *
 * Every reduction combines ranks as an aligned binary tree: for seven ranks,
 * ((0+1)+(2+3))+((4+5)+6). In each, `data` may be `result`, and `segment` is a whole number of
 * elements. In the costs, p is the number of ranks and n the length of the data. */
#pragma once

#include "coll/plan.h"

/* A buffer cut into one block for each rank. The first `longer` blocks have one unit more. */
typedef struct {
    weft_buffer whole;
    size_t unit;
    size_t units_each;
    size_t longer;
} weft_blocks;

static inline weft_blocks weft_equal_blocks(weft_buffer whole, size_t block_bytes)
{
    return (weft_blocks){whole, block_bytes, 1, 0};
}

static inline weft_blocks weft_cut_blocks(weft_buffer whole, size_t unit, int count)
{
    const size_t units = whole.bytes / unit;
    return (weft_blocks){whole, unit, units / count, units % count};
}

/* Blocks [first, end) as one buffer. */
static inline weft_buffer weft_block_range(weft_blocks all, size_t first, size_t end)
{
    const size_t from = (first * all.units_each + weft_min(first, all.longer)) * all.unit;
    const size_t to = (end * all.units_each + weft_min(end, all.longer)) * all.unit;
    return weft_slice(all.whole, from, to - from);
}

static inline weft_buffer weft_block(weft_blocks all, int index)
{
    return weft_block_range(all, index, index + 1);
}

/* The rank `distance` places round the ring from this one, where -p <= distance <= p. */
static inline int weft_ring_rank(const weft_plan *plan, int distance)
{
    const int rank = plan->rank + distance;
    return rank < 0 ? rank + plan->size : rank >= plan->size ? rank - plan->size : rank;
}

void weft_barrier_dissemination(weft_plan *plan);
void weft_barrier_star(weft_plan *plan);

void weft_bcast_binomial(weft_plan *plan, weft_buffer data, int root);
void weft_bcast_ring(weft_plan *plan, weft_buffer data, int root);

/* `mine` may be this rank's block of `all`. */
void weft_allgather_doubling(weft_plan *plan, weft_buffer mine, weft_blocks all);
void weft_allgather_ring(weft_plan *plan, weft_buffer mine, weft_blocks all);

/* Starts the transfers of step 1 to p - 1 of the ring. */
void weft_allgather_ring_step(weft_plan *plan, weft_buffer mine, weft_blocks all, int step);

/* `outgoing` may be `incoming`. */
void weft_alltoall_bruck(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming);
void weft_alltoall_pairwise(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming);

/* Only the root has a `result`. */
void weft_reduce_binomial(weft_plan *plan, weft_buffer data, weft_buffer result, int root,
                          size_t segment);
void weft_reduce_ring(weft_plan *plan, weft_buffer data, weft_buffer result, int root,
                      size_t segment);

void weft_allreduce_doubling(weft_plan *plan, weft_buffer data, weft_buffer result);
void weft_allreduce_star(weft_plan *plan, weft_buffer data, weft_buffer result);
void weft_allreduce_ring(weft_plan *plan, weft_buffer data, weft_buffer result, size_t segment);

/* `result` may be this rank's own block of `data`. */
void weft_reduce_scatter_ring(weft_plan *plan, weft_blocks data, weft_buffer result,
                              size_t segment);
