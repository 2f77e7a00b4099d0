#include "coll/algorithms.h"

/* Binomial gather, or k-nomial with a larger radix: each rank collects the blocks of its branch,
 * and passes them up. Best for short blocks.
 * Cost: log p / log radix * latency + (p - 1) * block / bandwidth. */
WEFT_NOINLINE void weft_gather_binomial(weft_plan *plan, weft_buffer mine, weft_blocks all,
                                        int root, int radix)
{
    const weft_branch branch = weft_branch_of(plan, root, radix);
    const weft_buffer held = weft_branch_blocks(plan, branch, mine, &all);

    weft_branch rest = branch;
    for (int started = 1; rest.end - rest.first > 1; started++) {
        const weft_branch child = weft_take_widest_child(plan, &rest, radix);
        weft_plan_recv(plan, weft_child_blocks(held, branch, child, &all), child.first);
        weft_wait_between_batches(plan, started);
    }
    weft_plan_copy(plan, weft_child_blocks(held, branch, rest, &all), mine);
    weft_plan_wait(plan);
    if (plan->rank != root) {
        weft_plan_send(plan, held, branch.parent);
        weft_plan_wait(plan);
    }
}
