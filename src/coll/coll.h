/* The collectives. Each chooses an algorithm and runs it in a plan.
 *
 * A buffer that holds an equal block for each rank is passed whole. One that a rank does not have
 * is passed with no type. A reduction uses the plan's `reduction`, and is in place if its `data` is
 * its `result`. Transfers may still be under way when one returns. */
#pragma once

#include "coll/blocks.h"
#include "coll/plan.h"

/* Collectives within one group. On an intercommunicator, that is the own group. */

void weft_barrier(weft_plan *plan);
void weft_bcast(weft_plan *plan, weft_buffer data, int root);

/* `mine` may be this rank's block of `all`. */
void weft_gather(weft_plan *plan, weft_buffer mine, weft_buffer all, int root);
void weft_scatter(weft_plan *plan, weft_buffer all, weft_buffer mine, int root);
void weft_gatherv(weft_plan *plan, weft_buffer mine, weft_blocks all, int root);
void weft_scatterv(weft_plan *plan, weft_blocks all, weft_buffer mine, int root);
void weft_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all);
void weft_allgatherv(weft_plan *plan, weft_buffer mine, weft_blocks all);

void weft_reduce(weft_plan *plan, weft_buffer data, weft_buffer result, int root);
void weft_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result);

/* An allreduce in place of some of the library's own numbers, which sets the plan's reduction. */
void weft_allreduce_numbers(weft_plan *plan, MPI_Op op, int64_t *values, size_t count);

/* In place, `result` is the start of `data`. */
void weft_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result);

/* Combines the ranks up to this one, or if it is not `inclusive`, those below it. */
void weft_scan(weft_plan *plan, weft_buffer data, weft_buffer result, bool inclusive);

/* Collectives for an intracommunicator only. */

/* `outgoing` may be `incoming`. */
void weft_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming);
void weft_alltoallv(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming);

/* Both buffers have a block for each neighbour, unless one `outgoing` is `shared` by all. */
void weft_neighbor_exchange(weft_plan *plan, const weft_neighbors *neighbors, weft_blocks outgoing,
                            bool shared, weft_blocks incoming);

/* Collectives between the groups of an intercommunicator. A root is MPI_ROOT, MPI_PROC_NULL or a
 * remote rank, and `all` has the remote group's blocks. */

void weft_inter_barrier(weft_plan *plan);
void weft_inter_bcast(weft_plan *plan, weft_buffer data, int root);
void weft_inter_gather(weft_plan *plan, weft_buffer mine, weft_buffer all, int root);
void weft_inter_gatherv(weft_plan *plan, weft_buffer mine, weft_blocks all, int root);
void weft_inter_scatter(weft_plan *plan, weft_buffer all, weft_buffer mine, int root);
void weft_inter_scatterv(weft_plan *plan, weft_blocks all, weft_buffer mine, int root);
void weft_inter_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all);
void weft_inter_allgatherv(weft_plan *plan, weft_buffer mine, weft_blocks all);
void weft_inter_reduce(weft_plan *plan, weft_buffer data, weft_buffer result, int root);
void weft_inter_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result);

/* `data` is cut as the own group shares out the other's result. */
void weft_inter_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result);
