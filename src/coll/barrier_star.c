#include "coll/algorithms.h"

/* Star barrier: all report to rank 0, which then lets them go. Best when ranks share cores.
 * Cost: 2 * latency, and 2 * (p - 1) messages at rank 0. */
WEFT_NOINLINE void weft_barrier_star(weft_plan *plan)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    if (plan->rank > 0) {
        weft_plan_send(plan, nothing, 0);
        weft_plan_recv(plan, nothing, 0);
        return;
    }
    for (int rank = 1; rank < plan->size; rank++) {
        weft_plan_recv(plan, nothing, rank);
    }
    weft_plan_wait(plan);
    for (int rank = 1; rank < plan->size; rank++) {
        weft_plan_send(plan, nothing, rank);
    }
}
