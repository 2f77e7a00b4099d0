#include "coll/algorithms.h"
#include "coll/slots.h"

/* Reduce-scatter in shared memory: each rank writes a chunk of all its blocks to one slot, and
 * combines its own part of every rank's, unless that is empty.
 * Cost: latency a chunk + 2 * n / bandwidth. */
void weft_reduce_scatter_shared(weft_plan *plan, weft_blocks data, weft_buffer result, size_t chunk)
{
    const size_t longest = weft_longest_block(data, plan->size);
    weft_plan_begin_stage(plan, data.whole.bytes);
    for (size_t offset = 0; offset < longest; offset += chunk) {
        weft_plan_list_chunks(plan, &data, offset, chunk);
        weft_plan_write_each(plan);
        const weft_buffer mine = weft_segment(weft_block(data, plan->rank), offset, chunk);
        const weft_buffer sum = weft_segment(result, offset, chunk);
        if (sum.bytes > 0) {
            for (int rank = 0; rank < plan->size; rank++) {
                weft_plan_part(plan, rank == plan->rank ? mine : sum, rank);
            }
            weft_plan_read_reduce(plan, sum, plan->rank);
        } else {
            weft_plan_wait(plan);
        }
        weft_plan_next_phase(plan);
    }
}
