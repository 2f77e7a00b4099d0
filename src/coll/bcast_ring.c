#include "coll/algorithms.h"

/* Ring broadcast: the root gives one block to each of the others, which pass them round a ring of
 * their own. Best for long data.
 * Cost: (p - 1) * latency + 2 * n / bandwidth. */
WEFT_NOINLINE void weft_bcast_ring(weft_plan *plan, weft_buffer data, int root)
{
    const int others = plan->size - 1;
    const weft_blocks all = weft_cut_blocks(data, 1, others);
    if (plan->rank == root) {
        for (int place = 0; place < others; place++) {
            weft_plan_send(plan, weft_block(all, place), weft_ring_rank(plan, place + 1));
        }
        return;
    }

    const int place = weft_ring_rank(plan, -root) - 1;
    const int next = weft_ring_rank(plan, place == others - 1 ? 2 : 1);
    const int previous = weft_ring_rank(plan, place == 0 ? -2 : -1);
    weft_plan_recv(plan, weft_block(all, place), root);
    for (int step = 0; step < others - 1; step++) {
        weft_plan_wait(plan);
        weft_plan_send(plan, weft_block(all, (place + others - step) % others), next);
        weft_plan_recv(plan, weft_block(all, (place + others - step - 1) % others), previous);
    }
}
