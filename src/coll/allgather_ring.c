#include "coll/algorithms.h"

/* Starts the transfers of step 1 to p - 1. */
void weft_allgather_ring_step(weft_plan *plan, weft_blocks all, int step)
{
    weft_plan_send(plan, weft_block(all, weft_ring_rank(plan, 1 - step)), weft_ring_rank(plan, 1));
    weft_plan_recv(plan, weft_block(all, weft_ring_rank(plan, -step)), weft_ring_rank(plan, -1));
}

/* Ring allgather: p - 1 steps of one block each. Best for long blocks.
 * Cost: (p - 1) * (latency + block / bandwidth). */
void weft_allgather_ring(weft_plan *plan, weft_blocks all)
{
    for (int step = 1; step < plan->size; step++) {
        weft_allgather_ring_step(plan, all, step);
        weft_plan_wait(plan);
    }
}
