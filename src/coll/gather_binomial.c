#include "coll/algorithms.h"

/* Binomial gather: each rank collects the blocks of its branch, and passes them up. Best for short
 * blocks. Cost: log p * latency + (p - 1) * block / bandwidth. */
WEFT_NOINLINE void weft_gather_binomial(weft_plan *plan, weft_buffer mine, weft_buffer all,
                                        int root)
{
    const weft_branch branch = weft_branch_of(plan, root);
    const weft_blocks held = weft_branch_blocks(plan, branch, mine, all);

    for (int width = 1; width < branch.width; width *= 2) {
        const int child = (plan->rank & -width) ^ width;
        if (child < plan->size) {
            const size_t end = weft_min(child + width, plan->size);
            weft_plan_recv(plan, weft_block_range(held, child - branch.first, end - branch.first),
                           child);
        }
    }
    weft_plan_copy(plan, weft_block(held, plan->rank - branch.first), mine);
    weft_plan_wait(plan);
    if (plan->rank != root) {
        weft_plan_send(plan, held.whole, branch.parent);
        weft_plan_wait(plan);
    }
}
