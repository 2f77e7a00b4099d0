/* The algorithms, one a file. coll.c chooses among them.
 *
 * Every reduction combines ranks as an aligned binary tree: for seven ranks,
 * ((0+1)+(2+3))+((4+5)+6). In each, `data` may be `result`, and `segment` is a whole number of
 * elements. In the costs, n is the length of the data, and there are p ranks in u units on h hosts,
 * with up to k on each. */
#pragma once

#include "coll/plan.h"

/* A buffer cut into one block for each rank. The first `longer` blocks have one unit more.
 * If there are `starts`, block i is instead units [starts[i], starts[i + 1]). */
typedef struct {
    weft_buffer whole;
    size_t unit;
    size_t units_each;
    size_t longer;
    const int *starts;
} weft_blocks;

static inline weft_blocks weft_equal_blocks(weft_buffer whole, size_t block_bytes)
{
    return (weft_blocks){whole, block_bytes, 1, 0, NULL};
}

static inline weft_blocks weft_cut_blocks(weft_buffer whole, size_t unit, int count)
{
    const size_t units = whole.bytes / unit;
    return (weft_blocks){whole, unit, units / count, units % count, NULL};
}

static inline size_t weft_block_offset(const weft_blocks *all, size_t index)
{
    if (all->starts) {
        return all->starts[index] * all->unit;
    }
    return (index * all->units_each + weft_min(index, all->longer)) * all->unit;
}

/* Blocks [first, end) as one buffer. */
static inline weft_buffer weft_block_range(weft_blocks all, size_t first, size_t end)
{
    const size_t from = weft_block_offset(&all, first);
    return weft_slice(all.whole, from, weft_block_offset(&all, end) - from);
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

/* The first leaf of the tree that a rank's operand takes in. For rank p, the number of leaves.
 * `subtrees` is what weft_plan_subtrees gives. */
static inline int weft_first_leaf(const weft_partition *subtrees, int rank)
{
    return subtrees ? subtrees->starts[rank] : rank;
}

void weft_barrier_dissemination(weft_plan *plan);
void weft_barrier_star(weft_plan *plan);

typedef void weft_bcast_algorithm(weft_plan *plan, weft_buffer data, int root);
void weft_bcast_binomial(weft_plan *plan, weft_buffer data, int root);
void weft_bcast_ring(weft_plan *plan, weft_buffer data, int root);

/* Every rank has all of `all` to work in, and its own block is there already. Waits. */
void weft_gather_binomial(weft_plan *plan, weft_blocks all);

/* `mine` may be this rank's block of `all`. Each waits. */
typedef void weft_allgather_algorithm(weft_plan *plan, weft_buffer mine, weft_blocks all);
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

/* One segment of the binomial reduce, for which every rank has a `sum` to work in. Waits, and
 * returns where the root has the result: in `sum`, or in `mine` if it is alone. */
weft_buffer weft_reduce_segment(weft_plan *plan, weft_buffer mine, weft_buffer sum, int root);

void weft_allreduce_doubling(weft_plan *plan, const weft_partition *subtrees, weft_buffer data,
                             weft_buffer result);
void weft_allreduce_star(weft_plan *plan, weft_buffer data, weft_buffer result);
void weft_allreduce_direct(weft_plan *plan, weft_buffer data, weft_buffer result, size_t segment);
void weft_allreduce_ring(weft_plan *plan, weft_buffer data, weft_buffer result, size_t segment);

/* `result` may be this rank's own block of `data`. */
void weft_reduce_scatter_ring(weft_plan *plan, weft_blocks data, weft_buffer result,
                              size_t segment);

/* The rest are for a plan that has a map. On a host they use what coll.c would choose there.
 * Their `units` are the map's, or its hosts if the operation is exact. */

void weft_barrier_hosts(weft_plan *plan);
void weft_bcast_hosts(weft_plan *plan, weft_buffer data, int root,
                      weft_bcast_algorithm *between_hosts);
void weft_allgather_hosts(weft_plan *plan, weft_buffer mine, weft_blocks all,
                          weft_allgather_algorithm *between_hosts);
void weft_reduce_hosts(weft_plan *plan, weft_buffer data, weft_buffer result, int root,
                       size_t segment);
void weft_allreduce_units(weft_plan *plan, const weft_partition *units, weft_buffer data,
                          weft_buffer result);
void weft_allreduce_hosts(weft_plan *plan, const weft_partition *units, weft_buffer data,
                          weft_buffer result, size_t segment);
void weft_reduce_scatter_units(weft_plan *plan, const weft_partition *units, weft_blocks data,
                               weft_buffer result, size_t segment);

/* Narrows the plan to a unit and reduces in it. Waits, and returns where the leader has the unit's
 * value: in `result`, or in `data` if it is alone. */
weft_buffer weft_reduce_in_unit(weft_plan *plan, weft_team unit, weft_buffer data,
                                weft_buffer result);
