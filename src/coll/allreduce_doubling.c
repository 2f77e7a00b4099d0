#include "coll/algorithms.h"

/* In a left subtree of `width` ranks, only the first `partners` had a partner. They pass on their
 * result to the rest, doubling. `place` is this rank's in that subtree. */
static void spread(weft_plan *plan, weft_buffer sum, int place, int partners, int width)
{
    for (int having = partners; having < width; having *= 2) {
        if (place < having && place + having < width) {
            weft_plan_send(plan, sum, plan->rank + having);
        } else if (place >= having && place < 2 * having) {
            weft_plan_recv(plan, sum, plan->rank - having);
            weft_plan_wait(plan);
        }
    }
}

/* Recursive-doubling allreduce: at each step two sibling subtrees trade their values, and both
 * combine them. Best for short data.
 * Cost: log p * (latency + n / bandwidth), and at most twice that if p is not a power of two. */
void weft_allreduce_doubling(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    /* A value is being sent while the next is being made, so two buffers take turns. */
    const bool needs_other = plan->size > 2 || weft_same_place(&data, &result);
    const weft_buffer other = needs_other ? weft_plan_scratch(plan, data) : result;

    weft_buffer mine = data;
    for (int width = 1; width < plan->size; width *= 2) {
        const int right = (plan->rank & -width) | width; /* the right sibling's first rank */
        if (right >= plan->size) {
            continue;
        }
        const int partners = (int)weft_min(plan->size - right, width);
        const int place = plan->rank & (width - 1);
        const bool on_left = plan->rank < right;
        const weft_buffer sum = weft_same_place(&mine, &result) ? other : result;
        if (place < partners) {
            weft_plan_send(plan, mine, plan->rank ^ width);
            weft_plan_recv_reduce(plan, sum, mine, plan->rank ^ width,
                                  on_left ? WEFT_RIGHT : WEFT_LEFT);
        }
        if (on_left) {
            spread(plan, sum, place, partners, width);
        }
        mine = sum;
    }
    weft_plan_copy(plan, result, mine);
}
