#include "coll/algorithms.h"

/* Of the `count` ranks in a subtree, only the first `partners` had a partner. They pass on their
 * result to the rest, doubling. `place` is this rank's in that subtree. */
static void spread(weft_plan *plan, weft_buffer sum, int place, int partners, int count)
{
    for (int having = partners; having < count; having *= 2) {
        if (place < having && place + having < count) {
            weft_plan_send(plan, sum, plan->rank + having);
        } else if (place >= having && place < 2 * having) {
            weft_plan_recv(plan, sum, plan->rank - having);
            weft_plan_wait(plan);
        }
    }
}

/* The rank whose operand takes in this leaf of the tree, or p if there is no such leaf. */
static int rank_with(const weft_plan *plan, const weft_partition *subtrees, int leaf)
{
    if (leaf >= weft_first_leaf(subtrees, plan->size)) {
        return plan->size;
    }
    return subtrees ? subtrees->part_of[leaf] : leaf;
}

/* Recursive-doubling allreduce: at each step two sibling subtrees exchange their values, and both
 * combine them. Best for short data.
 * Cost: log p * (latency + n / bandwidth), and about twice that if siblings differ in size. */
void weft_allreduce_doubling(weft_plan *plan, const weft_partition *subtrees, weft_buffer data,
                             weft_buffer result)
{
    /* A value is being sent while the next is being made, so two buffers take turns. */
    const bool needs_other = plan->size > 2 || weft_same_place(&data, &result);
    const weft_buffer other = needs_other ? weft_plan_scratch(plan, data) : result;
    const int leaves = weft_first_leaf(subtrees, plan->size);

    weft_buffer mine = data;
    for (int width = 1; width < leaves; width *= 2) {
        const int parent = weft_first_leaf(subtrees, plan->rank) & -width & ~width;
        const int left = rank_with(plan, subtrees, parent);
        const int right = rank_with(plan, subtrees, parent + width);
        const int end = rank_with(plan, subtrees, parent + 2 * width);
        if (left == right || right == end) {
            continue;
        }
        const int partners = (int)weft_min(right - left, end - right);
        const bool on_left = plan->rank < right;
        const int place = plan->rank - (on_left ? left : right);
        const weft_buffer sum = weft_same_place(&mine, &result) ? other : result;
        if (place < partners) {
            const int partner = (on_left ? right : left) + place;
            weft_plan_send(plan, mine, partner);
            weft_plan_recv_reduce(plan, sum, mine, partner, on_left ? WEFT_RIGHT : WEFT_LEFT);
        }
        spread(plan, sum, place, partners, on_left ? right - left : end - right);
        mine = sum;
    }
    weft_plan_copy(plan, result, mine);
}
