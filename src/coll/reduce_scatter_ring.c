#include "coll/algorithms.h"
#include "coll/tree.h"

/* Ring reduce-scatter: a segment at a time, each block goes to the rank that owns it, which
 * combines in tree order. Cost: about n / segment * latency + n * (p - 1) / p / bandwidth. */
WEFT_APART void weft_reduce_scatter_ring(weft_plan *plan, weft_blocks data, weft_buffer result,
                                         size_t segment)
{
    weft_tree tree;
    weft_tree_start(&tree, plan, weft_slice(result, 0, segment));

    for (size_t offset = 0; offset < result.bytes; offset += segment) {
        weft_tree_begin(&tree, weft_slice(weft_block(data, plan->rank), offset, segment),
                        weft_slice(result, offset, segment));
        for (int step = 1; step < plan->size; step++) {
            const weft_buffer theirs = weft_block(data, weft_ring_rank(plan, step));
            weft_tree_ring_step(&tree, step, weft_slice(theirs, offset, segment));
        }
    }
}
