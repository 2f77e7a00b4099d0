#include "coll/algorithms.h"

/* Direct scatter: the root sends each rank its block. Best for few ranks or long blocks.
 * Cost: (p - 1) * (latency + block / bandwidth). */
void weft_scatter_direct(weft_plan *plan, weft_blocks all, weft_buffer mine, int root)
{
    if (plan->rank != root) {
        weft_plan_recv(plan, mine, root);
        return;
    }
    weft_transfer_each(plan, weft_plan_send, all, weft_own_group(plan));
    weft_plan_copy(plan, mine, weft_block(all, root));
}
