#include "coll/algorithms.h"
#include "coll/slots.h"

/* Alltoall in shared memory: each rank writes a chunk of all its blocks to one slot, and reads its
 * part of every other rank's. If no rank knows the `longest` block, that is 0, and `chunk`
 * SIZE_MAX. Cost: latency a chunk + 2 * p * block / bandwidth. */
WEFT_FLATTEN void weft_alltoall_shared(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming,
                                       size_t longest, size_t chunk)
{
    weft_plan_begin_stage(plan, longest > chunk ? longest : 0);
    for (size_t offset = 0; offset == 0 || offset < longest; offset += chunk) {
        weft_plan_list_chunks(plan, &outgoing, offset, chunk);
        weft_plan_write_each(plan);
        weft_plan_copy(plan, weft_segment(weft_block(incoming, plan->rank), offset, chunk),
                       weft_segment(weft_block(outgoing, plan->rank), offset, chunk));
        weft_plan_list_chunks(plan, &incoming, offset, chunk);
        weft_plan_read(plan, plan->rank);
        weft_plan_next_phase(plan);
    }
}
