#include "coll/flow.h"

#include "coll/algorithms.h"
#include "coll/coll.h"

void weft_flow_start(weft_flow *flow, weft_plan *plan, weft_rotation tree, bool rotates,
                     weft_buffer data, weft_buffer result, size_t segment)
{
    flow->plan = plan;
    flow->rank = plan->rank;
    flow->data = data;
    flow->result = result;
    flow->segment = segment;
    flow->segments = (int64_t)((data.bytes + segment - 1) / segment);
    flow->tree = tree;
    flow->levels = weft_rotation_levels(&tree);
    flow->rotates = rotates;

    /* A multiple of the relays, so that each needs only its own share of the rooms. */
    flow->under_way = (int)weft_round_up(2 * flow->levels.count + 3, WEFT_RELAYS);
    for (int place = 0; place <= flow->under_way; place++) {
        flow->rooms[place].type = NULL;
    }
    flow->late_count = 0;
    for (int level = 0; level < flow->levels.count; level++) {
        flow->late[level].room.type = NULL;
    }
}

/* Scratch is made when it is first needed. */
static weft_buffer room_for(const weft_flow *flow, weft_buffer *room, int64_t index)
{
    if (!room->type) {
        *room = weft_plan_scratch(flow->plan, weft_flow_segment(flow, flow->data, 0));
    }
    return weft_slice(*room, 0, weft_flow_segment(flow, flow->data, index).bytes);
}

weft_buffer weft_flow_sum(weft_flow *flow, int64_t index)
{
    if (flow->result.type) {
        return weft_flow_segment(flow, flow->result, index);
    }
    const weft_rotation tree = weft_flow_tree(flow, index);
    const bool is_relay = weft_relay_of(&tree, tree.parts->part_of[flow->rank]) == flow->rank;
    return room_for(flow, &flow->rooms[is_relay ? index % flow->under_way : flow->under_way],
                    index);
}

static weft_buffer value_of(weft_flow *flow, int64_t index)
{
    return flow->is_summed[index % flow->under_way] ? weft_flow_sum(flow, index)
                                                    : weft_flow_segment(flow, flow->data, index);
}

static void take_in(weft_flow *flow, int64_t index, weft_edge edge)
{
    const weft_buffer mine = value_of(flow, index);
    const weft_buffer sum = weft_flow_sum(flow, index);
    flow->is_summed[index % flow->under_way] = true;
    if (!weft_plan_try_recv_reduce(flow->plan, sum, mine, edge.peer, edge.side)) {
        weft_late_operand *late = &flow->late[flow->late_count++];
        weft_plan_recv(flow->plan, room_for(flow, &late->room, index), edge.peer);
        *late = (weft_late_operand){late->room, sum, mine, edge.side};
    }
}

void weft_flow_climb(weft_flow *flow, int64_t first)
{
    for (int i = 0; i < flow->levels.count; i++) {
        const int64_t index = first - i;
        if (!weft_flow_has(flow, index)) {
            continue;
        }
        const weft_rotation tree = weft_flow_tree(flow, index);
        const weft_edge edge = weft_edge_at(&tree, flow->levels.lowest + i, flow->rank);
        if (edge.peer >= 0 && edge.to_parent) {
            weft_plan_send(flow->plan, value_of(flow, index), edge.peer);
        } else if (edge.peer >= 0) {
            take_in(flow, index, edge);
        }
    }
}

void weft_flow_descend(weft_flow *flow, const weft_rotation *hosts, int level, weft_buffer segment,
                       int source)
{
    const weft_edge edge = weft_edge_at(hosts, level, flow->rank);
    if (edge.peer >= 0 && (edge.to_parent ? flow->rank : edge.peer) != source) {
        (edge.to_parent ? weft_plan_recv : weft_plan_send)(flow->plan, segment, edge.peer);
    }
}

/* Narrows the plan to this rank's own part, and returns the place of its relay. */
static int enter_part(const weft_flow *flow, const weft_rotation *tree)
{
    const weft_team part = weft_team_within(tree->parts, flow->rank);
    weft_plan_overlap(flow->plan, false);
    weft_plan_narrow(flow->plan, part);
    return tree->parts->place_of[weft_relay_of(tree, part.part)];
}

void weft_flow_reduce_in_unit(weft_flow *flow, int64_t index)
{
    if (!weft_flow_has(flow, index)) {
        return;
    }
    const weft_rotation tree = weft_flow_tree(flow, index);
    const int relay = enter_part(flow, &tree);
    flow->is_summed[index % flow->under_way] = flow->plan->size > 1;
    if (flow->plan->size > 1) {
        weft_reduce_on_host(flow->plan, weft_flow_segment(flow, flow->data, index),
                            weft_flow_sum(flow, index), relay);
    }
    weft_plan_widen(flow->plan);
}

void weft_flow_bcast_on_host(weft_flow *flow, const weft_rotation *hosts, weft_buffer segment)
{
    weft_bcast(flow->plan, segment, enter_part(flow, hosts));
    weft_plan_widen(flow->plan);
}

void weft_flow_end_step(weft_flow *flow)
{
    weft_plan_overlap(flow->plan, false);
    weft_plan_join(flow->plan);
    for (const weft_late_operand *late = flow->late; late < flow->late + flow->late_count; late++) {
        const weft_buffer theirs = weft_slice(late->room, 0, late->sum.bytes);
        const bool on_left = late->side == WEFT_LEFT;
        weft_merge(flow->plan, late->sum, on_left ? theirs : late->mine,
                   on_left ? late->mine : theirs);
    }
    flow->late_count = 0;
}
