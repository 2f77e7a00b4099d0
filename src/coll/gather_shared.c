#include "coll/algorithms.h"
#include "coll/slots.h"

/* Gather in shared memory: each rank writes its block, and the root reads them as they come.
 * Cost: latency + (p + 1) * block / bandwidth. */
WEFT_FLATTEN void weft_gather_shared(weft_plan *plan, weft_buffer mine, weft_blocks all, int root,
                                     size_t longest)
{
    weft_plan_begin_stage(plan, 0);
    weft_plan_limit_parts(plan, longest);
    if (plan->rank != root) {
        weft_plan_part(plan, mine, root);
        weft_plan_write_each(plan);
        return;
    }
    weft_plan_copy(plan, weft_block(all, root), mine);
    for (int rank = 0; rank < plan->size; rank++) {
        weft_plan_part(plan, weft_block(all, rank), rank);
    }
    weft_plan_read(plan, 0);
}
