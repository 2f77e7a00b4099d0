#include "coll/algorithms.h"
#include "coll/slots.h"

/* Allgather in shared memory, for blocks of any lengths: a chunk at a time, each rank writes its
 * block once and reads all the others.
 * Cost: latency a chunk + (p + 1) * block / bandwidth. */
void weft_allgather_shared(weft_plan *plan, weft_buffer mine, weft_blocks all, size_t longest,
                           size_t chunk)
{
    const weft_buffer own = weft_block(all, plan->rank);
    weft_plan_begin_stage(plan, longest > chunk ? longest : 0);
    for (size_t offset = 0; offset < longest; offset += chunk) {
        const weft_buffer part = weft_segment(mine, offset, chunk);
        if (part.bytes > 0) {
            for (int rank = 0; rank < plan->size; rank++) {
                weft_plan_part(plan, part, rank);
            }
            weft_plan_write_once(plan);
            weft_plan_copy(plan, weft_segment(own, offset, chunk), part);
        }
        weft_plan_list_chunks(plan, &all, offset, chunk);
        weft_plan_read(plan, 0);
        weft_plan_next_phase(plan);
    }
}
