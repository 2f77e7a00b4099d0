#include "coll/algorithms.h"
#include "coll/slots.h"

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

/* Barrier in shared memory. In a small team, every rank raises a flag and reads all the others. In
 * a large one, flags climb the hardware's tree and come down again.
 * Cost: 1 line's latency, or 2 for each level. */
void weft_barrier_shared(weft_plan *plan)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    if (plan->size > weft_most_in_one_exchange(plan->crowded)) {
        weft_fan_in(plan, 0);
        weft_bcast_shared(plan, nothing, 0, 1);
        return;
    }
    weft_plan_begin_stage(plan, 0);
    weft_plan_parts(plan, nothing, 0, plan->size, 1);
    weft_plan_write_once(plan);
    weft_plan_parts(plan, nothing, 0, plan->size, 1);
    weft_plan_read(plan, 0);
}
