#include "coll/algorithms.h"

weft_buffer weft_reduce_segment(weft_plan *plan, weft_buffer mine, weft_buffer sum, int root)
{
    for (int width = 1; width < plan->size; width *= 2) {
        const int sibling = (plan->rank & -width) ^ width;
        const int parent = weft_holder(plan->rank, 2 * width, root);
        if (parent != plan->rank) {
            weft_plan_send(plan, mine, parent);
            weft_plan_wait(plan);
            break;
        }
        if (sibling < plan->size) {
            weft_plan_recv_reduce(plan, sum, mine, weft_holder(sibling, width, root),
                                  sibling < plan->rank ? WEFT_LEFT : WEFT_RIGHT);
            mine = sum;
        }
    }
    return mine;
}

/* Binomial reduce: partial results climb the tree itself, a segment at a time. Best for short data.
 * Cost: log p * (latency + n / bandwidth). */
void weft_reduce_binomial(weft_plan *plan, weft_buffer data, weft_buffer result, int root,
                          size_t segment)
{
    const bool at_root = plan->rank == root;
    const bool is_leaf = weft_holder(plan->rank, 2, root) != plan->rank;
    if (!at_root) {
        result = is_leaf ? data : weft_plan_scratch(plan, weft_slice(data, 0, segment));
    }
    for (size_t offset = 0; offset < data.bytes; offset += segment) {
        const weft_buffer mine = weft_slice(data, offset, segment);
        weft_reduce_segment(plan, mine, weft_slice(result, at_root ? offset : 0, mine.bytes), root);
    }
}
