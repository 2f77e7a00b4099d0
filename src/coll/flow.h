/* Long data between hosts, which flows through the trees of rotation.h a segment at a time.
 *
 * At each *step*, every segment that is under way moves on by one level. A rank first starts all of
 * the step's transfers, then works on its host while they go on, and then ends the step. So the
 * network and the hosts' memory are busy at once, and each level has other ranks at work. A segment
 * whose number is out of range is no work. */
#pragma once

#include "coll/rotation.h"

enum {
    WEFT_MOST_UNDER_WAY = 2 * WEFT_MOST_LEVELS + 2 * WEFT_RELAYS
};

/* An operand that could not be combined as it arrived. */
typedef struct {
    weft_buffer room;
    weft_buffer sum;
    weft_buffer mine;
    weft_side side;
} weft_late_operand;

typedef struct {
    weft_plan *plan;
    int rank;
    weft_buffer data;
    weft_buffer result; /* where sums are made, if this rank has one for the whole data */
    size_t segment;
    int64_t segments;
    weft_rotation tree;
    weft_level_range levels;
    bool rotates; /* Otherwise every segment has the first turn. */

    int under_way; /* Segments that are this far apart have the same place below. */
    bool is_summed[WEFT_MOST_UNDER_WAY]; /* The value is no longer the rank's own data. */
    weft_buffer rooms[WEFT_MOST_UNDER_WAY + 1];
    int late_count;
    weft_late_operand late[WEFT_MOST_LEVELS];
} weft_flow;

/* Prepares for a tree that has the first turn. A reduction's segments are whole elements. */
void weft_flow_start(weft_flow *flow, weft_plan *plan, weft_rotation tree, bool rotates,
                     weft_buffer data, weft_buffer result, size_t segment);

static inline bool weft_flow_has(const weft_flow *flow, int64_t index)
{
    return index >= 0 && index < flow->segments;
}

static inline weft_buffer weft_flow_segment(const weft_flow *flow, weft_buffer whole, int64_t index)
{
    return weft_slice(whole, index * flow->segment, flow->segment);
}

static inline weft_rotation weft_flow_tree(const weft_flow *flow, int64_t index)
{
    weft_rotation tree = flow->tree;
    tree.turn = flow->rotates ? index : 0;
    return tree;
}

/* Where this rank works on a segment. A segment stays there for up to twice the levels' steps. */
weft_buffer weft_flow_sum(weft_flow *flow, int64_t index);

/* Begins a step, whose transfers follow. */
static inline void weft_flow_begin_step(weft_flow *flow)
{
    weft_plan_overlap(flow->plan, true);
}

/* Starts each level's transfer up the tree: of segment `first` at the lowest, and of the earlier
 * ones above. After the step, segment first - levels + 1 is in the top's sum. */
void weft_flow_climb(weft_flow *flow, int64_t first);

/* Starts one level's transfer of a segment down a tree of hosts. The host of `source`, which may be
 * -1, has it already. */
void weft_flow_descend(weft_flow *flow, const weft_rotation *hosts, int level, weft_buffer segment,
                       int source);

/* The work on a host, which comes after the step's transfers have been started. */
void weft_flow_reduce_in_unit(weft_flow *flow, int64_t index);
void weft_flow_bcast_on_host(weft_flow *flow, const weft_rotation *hosts, weft_buffer segment);

void weft_flow_end_step(weft_flow *flow);
