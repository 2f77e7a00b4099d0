/* The collectives. Each chooses an algorithm and runs it in a plan.
 *
 * A buffer that holds a block for each rank is passed whole. A reduction uses the plan's
 * `reduction`, and is in place if its `data` is its `result`. */
#pragma once

#include "coll/plan.h"

void weft_barrier(weft_plan *plan);
void weft_bcast(weft_plan *plan, weft_buffer data, int root);

/* `mine` may be this rank's block of `all`. */
void weft_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all);

/* `outgoing` may be `incoming`. */
void weft_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming);

void weft_reduce(weft_plan *plan, weft_buffer data, weft_buffer result, int root);
void weft_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result);

/* In place, `result` is the first block of `data`. */
void weft_reduce_scatter_block(weft_plan *plan, weft_buffer data, weft_buffer result);
