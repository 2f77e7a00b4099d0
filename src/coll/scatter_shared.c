#include "coll/algorithms.h"
#include "coll/slots.h"

/* Scatter in shared memory: the root writes all blocks to one slot, and each rank reads its own.
 * Cost: latency + (p + 1) * block / bandwidth. */
WEFT_FLATTEN void weft_scatter_shared(weft_plan *plan, weft_blocks all, weft_buffer mine, int root,
                                      size_t longest)
{
    weft_plan_begin_stage(plan, 0);
    weft_plan_limit_parts(plan, longest);
    if (plan->rank != root) {
        weft_plan_part(plan, mine, root);
        weft_plan_read(plan, plan->rank);
        return;
    }
    for (int rank = 0; rank < plan->size; rank++) {
        weft_plan_part(plan, weft_block(all, rank), rank);
    }
    weft_plan_write_each(plan);
    weft_plan_copy(plan, mine, weft_block(all, root));
}
