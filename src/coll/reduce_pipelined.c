#include "coll/algorithms.h"
#include "coll/flow.h"

static void hand_to_root(weft_flow *flow, int64_t index, int root)
{
    const weft_rotation tree = weft_flow_tree(flow, index);
    const int top = weft_top_of(&tree);
    if (top != root && (flow->rank == top || flow->rank == root)) {
        const bool sends = flow->rank == top;
        (sends ? weft_plan_send : weft_plan_recv)(flow->plan, weft_flow_sum(flow, index),
                                                  sends ? root : top);
    }
}

/* Pipelined reduce: each segment is reduced in each unit, and climbs the tree of units. If that
 * `rotates`, its top then sends to the root, whose link carries the data twice and not log h times.
 * Best for all but short data. Cost: (n / segment + log u) steps. */
WEFT_NOINLINE void weft_reduce_pipelined(weft_plan *plan, const weft_partition *units,
                                         weft_buffer data, weft_buffer result, int root,
                                         size_t segment, bool rotates)
{
    const weft_rotation tree = {plan->map, units, .pinned = root, .rooted = !rotates};
    weft_flow flow;
    weft_flow_start(&flow, plan, tree, rotates, data, result, segment);
    const int depth = flow.levels.count + 1;

    for (int64_t step = 0; step < flow.segments + depth; step++) {
        weft_flow_begin_step(&flow);
        weft_flow_climb(&flow, step - 1);
        if (step >= depth) {
            hand_to_root(&flow, step - depth, root);
        }
        weft_flow_reduce_in_unit(&flow, step);
        weft_flow_end_step(&flow);
    }
}
