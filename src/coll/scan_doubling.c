#include "coll/algorithms.h"

/* Scratch for one segment each, made when it is first needed. */
typedef struct {
    weft_buffer total;  /* of this rank's subtree */
    weft_buffer theirs; /* of its sibling */
} rooms;

static weft_buffer room(weft_plan *plan, weft_buffer *kept, weft_buffer like)
{
    if (!kept->type) {
        *kept = weft_plan_scratch(plan, like);
    }
    return weft_slice(*kept, 0, like.bytes);
}

/* A subtree's total is needed only by the ranks above it, if there are any. */
static bool parent_is_needed(const weft_plan *plan, int width)
{
    return (plan->rank | (2 * width - 1)) + 1 < plan->size;
}

/* Sends this subtree's total, and makes its parent's in the room that is not being sent from. */
static weft_buffer climb_from_left(weft_plan *plan, rooms *r, weft_buffer total, int width)
{
    weft_plan_send(plan, total, plan->rank + width);
    if (!parent_is_needed(plan, width)) {
        return total;
    }
    const weft_buffer sum = room(plan, &r->theirs, total);
    weft_plan_recv_reduce(plan, sum, total, plan->rank + width, WEFT_RIGHT);
    *r = (rooms){r->theirs, r->total};
    return sum;
}

static void scan_segment(weft_plan *plan, rooms *r, weft_buffer data, weft_buffer result,
                         bool inclusive)
{
    weft_buffer total = data;
    weft_buffer prefix = data;
    bool has_prefix = inclusive;
    for (int width = 1; width < plan->size; width *= 2) {
        const int partner = plan->rank ^ width;
        if (partner >= plan->size) {
            continue;
        }
        if (partner > plan->rank) {
            total = climb_from_left(plan, r, total, width);
            continue;
        }
        weft_plan_wait(plan);
        if (parent_is_needed(plan, width)) {
            const weft_buffer theirs = room(plan, &r->theirs, data);
            weft_plan_send(plan, total, partner);
            weft_plan_recv(plan, theirs, partner);
            weft_plan_wait(plan);
            const weft_buffer sum = room(plan, &r->total, data);
            weft_plan_reduce(plan, sum, theirs, total);
            total = sum;
            if (has_prefix) {
                weft_plan_reduce(plan, result, theirs, prefix);
            } else {
                weft_plan_copy(plan, result, theirs);
            }
        } else if (has_prefix) {
            weft_plan_recv_reduce(plan, result, prefix, partner, WEFT_LEFT);
        } else {
            weft_plan_recv(plan, result, partner);
        }
        prefix = result;
        has_prefix = true;
    }
    if (has_prefix) {
        weft_plan_copy(plan, result, prefix);
    }
    weft_plan_wait(plan);
}

/* Recursive-doubling scan, a segment at a time: at each step two sibling subtrees exchange their
 * totals, and the ranks of the right one put the left's before their result. Best for short data.
 * Cost: log p * (latency + n / bandwidth). */
void weft_scan_doubling(weft_plan *plan, weft_buffer data, weft_buffer result, bool inclusive,
                        size_t segment)
{
    rooms r = {0};
    for (size_t offset = 0; offset < data.bytes; offset += segment) {
        scan_segment(plan, &r, weft_slice(data, offset, segment),
                     weft_segment(result, offset, segment), inclusive);
    }
}
