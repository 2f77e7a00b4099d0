#include "coll/algorithms.h"

/* Dissemination barrier: after step k a rank has heard, at some remove, from the 2^k behind it.
 * Cost: log p * latency. */
void weft_barrier_dissemination(weft_plan *plan)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    for (int distance = 1; distance < plan->size; distance *= 2) {
        weft_plan_send(plan, nothing, weft_ring_rank(plan, distance));
        weft_plan_recv(plan, nothing, weft_ring_rank(plan, -distance));
        weft_plan_wait(plan);
    }
}
