#include "coll/algorithms.h"

/* Direct gather: each rank sends its block to the root. Best for few ranks or long blocks.
 * Cost: (p - 1) * (latency + block / bandwidth). */
void weft_gather_direct(weft_plan *plan, weft_buffer mine, weft_blocks all, int root)
{
    if (plan->rank != root) {
        weft_plan_send(plan, mine, root);
        return;
    }
    weft_transfer_each(plan, weft_plan_recv, all, weft_own_group(plan));
    weft_plan_copy(plan, weft_block(all, root), mine);
}
