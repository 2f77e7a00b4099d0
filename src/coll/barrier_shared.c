#include "coll/algorithms.h"
#include "coll/doubling.h"

void weft_fan_in(weft_plan *plan, int root)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    const weft_hierarchy *tree = weft_plan_hierarchy(plan);
    if (!tree) {
        return;
    }
    weft_plan_begin_stage(plan, 0);
    weft_list_children(plan, tree, root, nothing);
    weft_plan_read(plan, 0);
    if (plan->rank != root) {
        weft_plan_part(plan, nothing, weft_parent(plan, tree, root));
        weft_plan_write_once(plan);
    }
}

/* Barrier in shared memory: at each level, every rank raises a flag and reads one from each sibling
 * of its subtree. Where that would take many ranks several turns on a core, flags instead climb the
 * tree and come down again. Cost: log p / log radix * latency. */
WEFT_FLATTEN void weft_barrier_shared(weft_plan *plan)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    if (plan->crowded && plan->size > weft_most_in_one_exchange(true)) {
        weft_fan_in(plan, 0);
        weft_bcast_shared(plan, nothing, 0, 1);
        return;
    }
    weft_plan_begin_stage(plan, 0);
    for (weft_siblings level = {0}; weft_next_siblings(plan, &level);) {
        weft_write_for_siblings(plan, &level, nothing);
        for (int sibling = level.first; sibling < level.end; sibling += level.width) {
            weft_plan_part(plan, nothing, weft_partner_in(plan, &level, sibling));
        }
        weft_plan_read(plan, 0);
    }
}
