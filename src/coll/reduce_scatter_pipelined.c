#include "coll/algorithms.h"
#include "coll/flow.h"

/* Bytes [start, end) of the whole vector. It is empty unless start < end. */
typedef struct {
    size_t start;
    size_t end;
} range;

/* What a segment has of the blocks of ranks [first, end). */
static range part_for(const weft_flow *flow, const weft_blocks *data, int64_t index, int first,
                      int end)
{
    return (range){weft_max(weft_block_offset(data, first), index * flow->segment),
                   weft_min(weft_block_offset(data, end), (index + 1) * flow->segment)};
}

static weft_buffer in_sum(weft_flow *flow, int64_t index, range part)
{
    return weft_slice(weft_flow_sum(flow, index), part.start - index * flow->segment,
                      part.end - part.start);
}

/* Hosts whose ranks are not consecutive have blocks anywhere, so they get all of each segment. */
static void descend(weft_flow *flow, const weft_blocks *data, int64_t index, int level)
{
    const weft_rotation tree = weft_flow_tree(flow, index);
    const weft_edge edge = weft_edge_at(&tree, level, flow->rank);
    const range part = tree.parts->subtrees || weft_is_placed_in_blocks(tree.map)
                           ? part_for(flow, data, index, edge.first, edge.end)
                           : part_for(flow, data, index, 0, tree.map->size);
    if (edge.peer >= 0 && part.start < part.end) {
        (edge.to_parent ? weft_plan_recv : weft_plan_send)(flow->plan, in_sum(flow, index, part),
                                                           edge.peer);
    }
}

static void deliver(weft_flow *flow, const weft_blocks *data, int64_t index, weft_buffer result)
{
    const weft_rotation tree = weft_flow_tree(flow, index);
    const weft_team unit = weft_team_within(tree.parts, flow->rank);
    const int relay = weft_relay_of(&tree, unit.part);
    for (int place = 0; relay == flow->rank && place < unit.size; place++) {
        const int rank = weft_team_member(&unit, place);
        const range part = part_for(flow, data, index, rank, rank + 1);
        if (rank != relay && part.start < part.end) {
            weft_plan_send(flow->plan, in_sum(flow, index, part), rank);
        }
    }
    const range own = part_for(flow, data, index, flow->rank, flow->rank + 1);
    if (own.start >= own.end) {
        return;
    }
    const weft_buffer into =
        weft_slice(result, own.start - weft_block_offset(data, flow->rank), own.end - own.start);
    if (relay == flow->rank) {
        weft_plan_copy(flow->plan, into, in_sum(flow, index, own));
    } else {
        weft_plan_recv(flow->plan, into, relay);
    }
}

/* Pipelined reduce-scatter: each segment is reduced in each unit and climbs the tree of units. It
 * then comes down the same tree, but only towards the ranks whose blocks it has. Best for all but
 * short data. Cost: (n / segment + 2 * log u) steps, in each of which a unit sends one segment. */
WEFT_NOINLINE void weft_reduce_scatter_pipelined(weft_plan *plan, const weft_partition *units,
                                                 weft_blocks data, weft_buffer result,
                                                 size_t segment)
{
    weft_flow flow;
    weft_flow_start(&flow, plan, (weft_rotation){plan->map, units, .pinned = -1}, true, data.whole,
                    (weft_buffer){0}, segment);
    const int depth = 2 * flow.levels.count + 1;

    for (int64_t step = 0; step < flow.segments + depth; step++) {
        const int64_t leaving = step - depth;
        weft_flow_begin_step(&flow);
        weft_flow_climb(&flow, step - 1);
        for (int i = 0; i < flow.levels.count; i++) {
            if (weft_flow_has(&flow, leaving + 1 + i)) {
                descend(&flow, &data, leaving + 1 + i, flow.levels.lowest + i);
            }
        }
        if (leaving >= 0) {
            deliver(&flow, &data, leaving, result);
        }
        weft_flow_reduce_in_unit(&flow, step);
        weft_flow_end_step(&flow);
    }
}
