#include "coll/algorithms.h"

/* The length of `count` blocks, from that of the rank `distance` ahead on. */
static size_t length_of_run(const weft_plan *plan, weft_blocks all, int distance, int count)
{
    size_t bytes = 0;
    for (int i = distance; i < distance + count; i++) {
        bytes += weft_block(all, weft_ring_rank(plan, i)).bytes;
    }
    return bytes;
}

/* Doubling allgather of unequal blocks, which are packed in scratch from this rank's own on. Best
 * for short data. Cost: log p * latency + n / bandwidth, and up to log p times the second term if
 * one block is most of the data. */
WEFT_NOINLINE void weft_allgatherv_doubling(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    const weft_buffer packed =
        weft_plan_scratch(plan, weft_bytes(NULL, weft_total_of_blocks(all, plan->size)));
    weft_plan_copy(plan, packed, mine);

    size_t filled = mine.bytes;
    for (int held = 1; held < plan->size; held *= 2) {
        const int count = (int)weft_min(held, plan->size - held);
        const weft_buffer next = weft_slice(packed, filled, length_of_run(plan, all, held, count));
        weft_plan_send(plan, weft_slice(packed, 0, length_of_run(plan, all, 0, count)),
                       weft_ring_rank(plan, -held));
        weft_plan_recv(plan, next, weft_ring_rank(plan, held));
        weft_plan_wait(plan);
        filled += next.bytes;
    }

    size_t offset = 0;
    for (int i = 0; i < plan->size; i++) {
        const weft_buffer block = weft_block(all, weft_ring_rank(plan, i));
        weft_plan_copy(plan, block, weft_slice(packed, offset, block.bytes));
        offset += block.bytes;
    }
}
