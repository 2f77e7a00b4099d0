#include "coll/algorithms.h"
#include "coll/tree.h"

/* Ring reduce: in each round of p segments, every rank reduces one and sends it to the root. Best
 * for long data.
 * Cost: about n / segment * latency + 2 * n / bandwidth. */
WEFT_NOINLINE void weft_reduce_ring(weft_plan *plan, weft_buffer data, weft_buffer result, int root,
                                    size_t segment)
{
    const size_t round = segment * plan->size;
    const size_t element = data.type->size;
    const bool at_root = plan->rank == root;
    weft_tree tree;
    weft_tree_start(&tree, plan, weft_slice(data, 0, segment));
    if (!at_root) {
        result = weft_plan_scratch(plan, tree.largest);
    }

    for (size_t offset = 0; offset < data.bytes; offset += round) {
        const weft_blocks in =
            weft_cut_blocks(weft_slice(data, offset, round), element, plan->size);
        const weft_buffer own = weft_block(in, plan->rank);
        weft_blocks out = in;
        out.whole = weft_slice(result, at_root ? offset : 0, round);
        const weft_buffer sum = at_root ? weft_block(out, root) : weft_slice(result, 0, own.bytes);

        weft_tree_begin(&tree, own, sum);
        for (int step = 1; step < plan->size; step++) {
            weft_tree_ring_step(&tree, step, weft_block(in, weft_ring_rank(plan, step)));
        }
        if (!at_root) {
            weft_plan_send(plan, sum, root);
        }
        for (int rank = 0; at_root && rank < plan->size; rank++) {
            if (rank != root) {
                weft_plan_recv(plan, weft_block(out, rank), rank);
            }
        }
        weft_plan_wait(plan);
    }
}
