#include "coll/algorithms.h"
#include "coll/flow.h"

/* The tree of hosts that takes a segment down from the rank that has its sum. */
static weft_rotation way_down(const weft_flow *flow, int64_t index)
{
    const weft_rotation up = weft_flow_tree(flow, index);
    return (weft_rotation){up.map, &up.map->hosts, up.turn, weft_top_of(&up), .rooted = true};
}

/* Pipelined allreduce: each segment is reduced in each unit, climbs the tree of units, comes down a
 * tree of hosts, and is broadcast on each host. It rests for a step at the top, so that a link's
 * two directions are used in the same step. Best for long data. Cost: (n / segment + log u + log h)
 * steps, in each of which a host sends about two segments. */
WEFT_NOINLINE void weft_allreduce_pipelined(weft_plan *plan, const weft_partition *units,
                                            weft_buffer data, weft_buffer result, size_t segment)
{
    weft_flow flow;
    weft_flow_start(&flow, plan, (weft_rotation){plan->map, units, .pinned = -1}, true, data,
                    result, segment);
    const int levels_down = weft_ceiling_log(plan->map->hosts.count);
    const int depth = flow.levels.count + 2 + levels_down;

    for (int64_t step = 0; step < flow.segments + depth; step++) {
        const int64_t leaving = step - depth;
        weft_flow_begin_step(&flow);
        weft_flow_climb(&flow, step - 1);
        for (int level = 0; level < levels_down; level++) {
            const int64_t index = leaving + 1 + level;
            if (weft_flow_has(&flow, index)) {
                const weft_rotation hosts = way_down(&flow, index);
                weft_flow_descend(&flow, &hosts, level, weft_flow_sum(&flow, index), -1);
            }
        }
        if (leaving >= 0) {
            const weft_rotation hosts = way_down(&flow, leaving);
            weft_flow_bcast_on_host(&flow, &hosts, weft_flow_sum(&flow, leaving));
        }
        weft_flow_reduce_in_unit(&flow, step);
        weft_flow_end_step(&flow);
    }
}
