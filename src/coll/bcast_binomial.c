#include "coll/algorithms.h"

/* Binomial broadcast, or k-nomial with a larger radix: each rank passes the data to its children.
 * Best for short data. Cost: log p / log radix * (latency + (radix - 1) * n / bandwidth). */
void weft_bcast_binomial(weft_plan *plan, weft_buffer data, int root, int radix)
{
    const weft_branch branch = weft_branch_of(plan, root, radix);
    if (plan->rank != root) {
        weft_plan_recv(plan, data, branch.parent);
        weft_plan_wait(plan);
    }
    for (weft_branch rest = branch; rest.end - rest.first > 1;) {
        const weft_branch child = weft_take_widest_child(plan, &rest, radix);
        weft_plan_send(plan, data, child.first);
    }
}
