#include "coll/algorithms.h"
#include "coll/tree.h"

typedef struct {
    weft_tree tree;
    weft_team unit;
    weft_team relays; /* those with the relays' own place own a block in this round */
    weft_blocks data;
    weft_buffer sum; /* where the unit's operand for another is made */
} ring;

/* Reduces one segment of the block of every rank at the relays' place. `result` is this rank's own
 * segment, which it gets if it is one of them. */
static void reduce_round(weft_plan *plan, ring *r, size_t offset, weft_buffer result)
{
    const int place = r->relays.place;
    const bool owns = r->unit.rank == place && result.bytes > 0;
    for (int step = 0; step < r->relays.size; step++) {
        const int ahead = (r->unit.part + step) % r->relays.size;
        const weft_buffer block = weft_block(r->data, weft_team_member(&r->relays, ahead));
        const weft_buffer part = weft_segment(block, offset, r->sum.bytes);
        if (place < weft_part_size(r->relays.parts, ahead) && part.bytes > 0) {
            const weft_buffer sum = owns && step == 0 ? result : weft_slice(r->sum, 0, part.bytes);
            weft_plan_narrow(plan, r->unit);
            const weft_buffer ours = weft_reduce_on_host(plan, part, sum, place % r->unit.size);
            weft_plan_narrow(plan, r->relays);
            if (owns && step == 0) {
                weft_tree_begin(&r->tree, ours, result);
            } else if (r->relays.rank >= 0) {
                weft_plan_send(plan, ours, ahead);
            }
        }
        if (owns && step > 0) {
            weft_tree_receive(&r->tree, weft_ring_rank(plan, -step));
        } else {
            weft_plan_wait(plan);
        }
    }
}

/* Ring reduce-scatter by units: a segment at a time, each unit reduces its operands for a block,
 * and sends that to the block's owner, which combines in tree order. Best for long blocks.
 * Cost: at most u * n bytes between hosts, in p steps for each segment of a block. */
WEFT_NOINLINE void weft_reduce_scatter_units(weft_plan *plan, const weft_partition *units,
                                             weft_blocks data, weft_buffer result, size_t segment)
{
    const int rank = plan->rank;
    const size_t longest = weft_longest_block(data, plan->size);
    ring r;
    r.unit = weft_team_within(units, rank);
    r.data = data;
    r.sum = weft_slice(data.whole, 0, weft_min(longest, segment));
    if (r.unit.size > 1) {
        r.sum = weft_plan_scratch(plan, r.sum);
    }
    weft_plan_narrow(plan, weft_team_across(units, rank, r.unit.rank));
    weft_tree_start(&r.tree, plan, r.sum);

    for (int place = 0; place < units->largest; place++) {
        r.relays = weft_team_across(units, rank, place);
        for (size_t offset = 0; offset < longest; offset += segment) {
            reduce_round(plan, &r, offset, weft_segment(result, offset, segment));
        }
    }
    weft_plan_widen(plan);
}
