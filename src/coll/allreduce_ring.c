#include "coll/algorithms.h"
#include "coll/tree.h"

/* Segmented ring allreduce. In each round of p segments, every segment goes to the rank that owns
 * it, which combines in tree order. Meanwhile the last round's results go round the ring, while
 * they are still in the cache. Best for long data.
 * Cost: about n / segment * latency + 2 * n * (p - 1) / p / bandwidth. */
WEFT_NOINLINE void weft_allreduce_ring(weft_plan *plan, weft_buffer data, weft_buffer result,
                                       size_t segment)
{
    const size_t round = segment * plan->size;
    const size_t element = data.type->size;
    weft_tree tree;
    weft_tree_start(&tree, plan, weft_slice(data, 0, segment));

    weft_blocks reduced = {0};
    for (size_t offset = 0; offset < data.bytes; offset += round) {
        const weft_blocks in =
            weft_cut_blocks(weft_slice(data, offset, round), element, plan->size);
        weft_blocks out = in;
        out.whole = weft_slice(result, offset, round);

        weft_tree_begin(&tree, weft_block(in, plan->rank), weft_block(out, plan->rank));
        for (int step = 1; step < plan->size; step++) {
            if (offset > 0) {
                weft_allgather_ring_step(plan, weft_block(reduced, plan->rank), reduced, step);
            }
            weft_tree_ring_step(&tree, step, weft_block(in, weft_ring_rank(plan, step)));
        }
        reduced = out;
    }
    weft_allgather_ring(plan, weft_block(reduced, plan->rank), reduced);
}
