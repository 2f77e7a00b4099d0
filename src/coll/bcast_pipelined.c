#include "coll/algorithms.h"
#include "coll/flow.h"

static void hand_to_top(weft_flow *flow, int64_t index, int root)
{
    const weft_rotation hosts = weft_flow_tree(flow, index);
    const weft_buffer segment = weft_flow_segment(flow, flow->data, index);
    const int top = weft_top_of(&hosts);
    if (top != root && flow->rank == root) {
        weft_plan_send(flow->plan, segment, top);
    } else if (top != root && flow->rank == top) {
        weft_plan_recv(flow->plan, segment, root);
    }
}

/* Pipelined broadcast: each segment comes down a tree of hosts, and is broadcast on each host. If
 * the tree `rotates`, the root first sends to its top, and so sends the data twice and not log h
 * times. Best for long data. Cost: (n / segment + log h) steps. Each byte enters a host once. */
WEFT_NOINLINE void weft_bcast_pipelined(weft_plan *plan, weft_buffer data, int root, size_t segment,
                                        bool rotates)
{
    const weft_rotation tree = {plan->map, &plan->map->hosts, .pinned = root, .rooted = !rotates};
    weft_flow flow;
    weft_flow_start(&flow, plan, tree, rotates, data, data, segment);
    const int depth = flow.levels.count + 1;

    for (int64_t step = 0; step < flow.segments + depth; step++) {
        const int64_t leaving = step - depth;
        weft_flow_begin_step(&flow);
        for (int level = 0; level < flow.levels.count; level++) {
            const int64_t index = leaving + 1 + level;
            if (weft_flow_has(&flow, index)) {
                const weft_rotation hosts = weft_flow_tree(&flow, index);
                weft_flow_descend(&flow, &hosts, level, weft_flow_sum(&flow, index), root);
            }
        }
        if (step < flow.segments) {
            hand_to_top(&flow, step, root);
        }
        if (leaving >= 0) {
            const weft_rotation hosts = weft_flow_tree(&flow, leaving);
            weft_flow_bcast_on_host(&flow, &hosts, weft_flow_sum(&flow, leaving));
        }
        weft_flow_end_step(&flow);
    }
}
