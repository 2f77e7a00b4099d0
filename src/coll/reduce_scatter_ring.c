#include "coll/algorithms.h"
#include "coll/tree.h"

/* Ring reduce-scatter: a segment at a time, each block goes to the rank that owns it, which
 * combines in tree order. Cost: about n / segment * latency + n * (p - 1) / p / bandwidth. */
WEFT_NOINLINE void weft_reduce_scatter_ring(weft_plan *plan, weft_blocks data, weft_buffer result,
                                            size_t segment)
{
    const size_t longest = weft_longest_block(data, plan->size);
    weft_tree tree;
    weft_tree_start(&tree, plan, weft_slice(result, 0, segment));

    for (size_t offset = 0; offset < longest; offset += segment) {
        const weft_buffer own = weft_segment(weft_block(data, plan->rank), offset, segment);
        weft_tree_begin(&tree, own, weft_segment(result, offset, segment));
        for (int step = 1; step < plan->size; step++) {
            const int owner = weft_ring_rank(plan, step);
            const weft_buffer theirs = weft_segment(weft_block(data, owner), offset, segment);
            if (theirs.bytes > 0) {
                weft_plan_send(plan, theirs, owner);
            }
            if (own.bytes > 0) {
                weft_tree_receive(&tree, weft_ring_rank(plan, -step));
            } else if (theirs.bytes > 0) {
                weft_plan_wait(plan);
            }
        }
    }
}
