#include "coll/algorithms.h"

/* Binomial scatter: each rank gets the blocks of its branch, and passes on half of what it holds
 * until only its own is left. Best for short blocks.
 * Cost: log p * latency + (p - 1) * block / bandwidth. */
WEFT_NOINLINE void weft_scatter_binomial(weft_plan *plan, weft_buffer all, weft_buffer mine,
                                         int root)
{
    const weft_branch branch = weft_branch_of(plan, root);
    const weft_blocks held = weft_branch_blocks(plan, branch, mine, all);

    if (plan->rank != root) {
        weft_plan_recv(plan, held.whole, branch.parent);
        weft_plan_wait(plan);
    }
    for (int width = branch.width / 2; width > 0; width /= 2) {
        const int child = (plan->rank & -width) ^ width;
        if (child < plan->size) {
            const size_t end = weft_min(child + width, plan->size);
            weft_plan_send(plan, weft_block_range(held, child - branch.first, end - branch.first),
                           child);
        }
    }
    weft_plan_copy(plan, mine, weft_block(held, plan->rank - branch.first));
    weft_plan_wait(plan);
}
