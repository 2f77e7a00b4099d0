#include "coll/algorithms.h"

void weft_allgather_ring_step(weft_plan *plan, weft_buffer mine, weft_blocks all, int step)
{
    const weft_buffer outgoing = step == 1 ? mine : weft_block(all, weft_ring_rank(plan, 1 - step));
    weft_plan_send(plan, outgoing, weft_ring_rank(plan, 1));
    weft_plan_recv(plan, weft_block(all, weft_ring_rank(plan, -step)), weft_ring_rank(plan, -1));
}

/* Ring allgather: p - 1 steps of one block each. Best for long blocks.
 * Cost: (p - 1) * (latency + block / bandwidth). */
WEFT_NOINLINE void weft_allgather_ring(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    for (int step = 1; step < plan->size; step++) {
        weft_allgather_ring_step(plan, mine, all, step);
        weft_plan_wait(plan);
    }
    weft_plan_copy(plan, weft_block(all, plan->rank), mine);
}
