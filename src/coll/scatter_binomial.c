#include "coll/algorithms.h"

/* Binomial scatter, or k-nomial with a larger radix: each rank gets the blocks of its branch, and
 * passes on all but its own. Best for short blocks.
 * Cost: log p / log radix * latency + (p - 1) * block / bandwidth. */
WEFT_NOINLINE void weft_scatter_binomial(weft_plan *plan, weft_blocks all, weft_buffer mine,
                                         int root, int radix)
{
    const weft_branch branch = weft_branch_of(plan, root, radix);
    const weft_buffer held = weft_branch_blocks(plan, branch, mine, &all);

    if (plan->rank != root) {
        weft_plan_recv(plan, held, branch.parent);
        weft_plan_wait(plan);
    }
    weft_branch rest = branch;
    for (int started = 1; rest.end - rest.first > 1; started++) {
        const weft_branch child = weft_take_widest_child(plan, &rest, radix);
        weft_plan_send(plan, weft_child_blocks(held, branch, child, &all), child.first);
        weft_wait_between_batches(plan, started);
    }
    weft_plan_copy(plan, mine, weft_child_blocks(held, branch, rest, &all));
    weft_plan_wait(plan);
}
