#include "coll/algorithms.h"
#include "coll/slots.h"

/* Writes the result once, for all whose operands this rank took in below `level`. */
static void pass_down(weft_plan *plan, const weft_levels *levels, int level, weft_buffer result)
{
    for (int below = 0; below < level; below++) {
        const int width = (int)levels->widths[below];
        const int end = (int)weft_min(plan->rank + levels->widths[below + 1], plan->size);
        for (int child = plan->rank + width; child < end; child += width) {
            weft_plan_part(plan, result, child);
        }
    }
    weft_plan_write_once(plan);
}

/* Allreduce in shared memory: operands climb the levels, the ranks of the highest all combine each
 * other's, and the result comes down. Best for short data.
 * Cost: (2 * levels - 1) * latency + levels * radix * n / bandwidth. */
void weft_allreduce_shared(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    const weft_hierarchy *hierarchy = weft_plan_hierarchy(plan);
    if (!hierarchy) {
        return;
    }
    const weft_levels *levels = &hierarchy->levels;
    const int highest = levels->count - 1;
    weft_plan_begin_stage(plan, data.bytes);
    const int reached = weft_climb_levels(plan, levels, highest, &data, result, 0);
    if (reached == highest) {
        for (int rank = 0; rank < plan->size; rank += (int)levels->widths[highest]) {
            weft_plan_part(plan, data, rank);
        }
        weft_plan_write_once(plan);
        weft_reduce_level(plan, levels, highest, data, result, 0);
    }
    weft_plan_next_phase(plan);
    if (reached < highest) {
        weft_plan_wait(plan);
        weft_plan_part(plan, result, (int)(plan->rank & -levels->widths[reached + 1]));
        weft_plan_read(plan, 0);
    }
    if (reached > 0) {
        pass_down(plan, levels, reached, result);
    }
}
