#include "coll/algorithms.h"
#include "coll/slots.h"

void weft_reduce_level(weft_plan *plan, const weft_levels *levels, int level, weft_buffer mine,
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

int weft_climb_levels(weft_plan *plan, const weft_levels *levels, int count, weft_buffer *mine,
                      weft_buffer sum, int root)
{
    for (int level = 0; level < count; level++) {
        const int holder = weft_holder(plan->rank, (int)levels->widths[level + 1], root);
        if (holder != plan->rank) {
            weft_plan_part(plan, *mine, holder);
            weft_plan_write_once(plan);
            return level;
        }
        weft_reduce_level(plan, levels, level, *mine, sum, root);
        *mine = sum;
    }
    return count;
}

/* Reduce in shared memory: at each level, one rank combines its group's slots. Segments flow
 * through all levels at once. Best for short data. Cost: levels * (latency + radix * segment /
 * bandwidth) + levels * radix * n / bandwidth. */
void weft_reduce_shared(weft_plan *plan, weft_buffer data, weft_buffer result, int root,
                        size_t segment)
{
    const weft_hierarchy *hierarchy = weft_plan_hierarchy(plan);
    if (!hierarchy) {
        return;
    }
    const weft_levels *levels = &hierarchy->levels;
    const bool at_root = plan->rank == root;
    if (!result.type) {
        const bool is_leaf = weft_holder(plan->rank, (int)levels->widths[1], root) != plan->rank;
        result = is_leaf ? data : weft_plan_scratch(plan, weft_slice(data, 0, segment));
    }
    weft_plan_begin_stage(plan, data.bytes);
    for (size_t offset = 0; offset < data.bytes; offset += segment) {
        weft_buffer mine = weft_slice(data, offset, segment);
        if (offset > 0) {
            weft_plan_wait(plan);
        }
        weft_climb_levels(plan, levels, levels->count, &mine,
                          weft_slice(result, at_root ? offset : 0, mine.bytes), root);
        weft_plan_next_phase(plan);
    }
}
