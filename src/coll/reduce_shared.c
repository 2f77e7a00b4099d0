#include "coll/algorithms.h"
#include "coll/slots.h"

/* Combines the operands of this rank's subtree at one level, each from the rank that holds it. */
static void reduce_level(weft_plan *plan, const weft_levels *levels, int level, weft_buffer mine,
                         weft_buffer sum, int root)
{
    const int width = (int)levels->widths[level];
    const int first = (int)(plan->rank & -levels->widths[level + 1]);
    const int end = (int)weft_min(first + levels->widths[level + 1], plan->size);
    for (int child = first; child < end; child += width) {
        const int holder = weft_holder(child, width, root);
        weft_plan_part(plan, holder == plan->rank ? mine : sum, holder);
    }
    weft_plan_read_reduce(plan, sum, 0);
}

/* Reduce in shared memory: at each level, one rank combines its group's slots. Best for short data.
 * Cost: levels * (latency + radix * n / bandwidth). */
void weft_reduce_shared(weft_plan *plan, const weft_levels *levels, weft_buffer data,
                        weft_buffer result, int root)
{
    weft_plan_begin_stage(plan, data.bytes);
    for (int level = 0; level < levels->count; level++) {
        const int holder = weft_holder(plan->rank, (int)levels->widths[level + 1], root);
        if (holder != plan->rank) {
            weft_plan_part(plan, data, holder);
            weft_plan_write_once(plan);
            return;
        }
        result = result.type ? result : weft_plan_scratch(plan, data);
        reduce_level(plan, levels, level, data, result, root);
        data = result;
    }
}
