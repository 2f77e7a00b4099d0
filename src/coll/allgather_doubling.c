#include "coll/algorithms.h"

/* Sends or receives `count` blocks from `first` on. Those that wrap round are a second message. */
static inline void transfer(weft_plan *plan, weft_transfer *verb, weft_blocks all, int first,
                            int count, int peer)
{
    const int end = first + count;
    verb(plan, weft_block_range(all, first, weft_min(end, plan->size)), peer);
    if (end > plan->size) {
        verb(plan, weft_block_range(all, 0, end - plan->size), peer);
    }
}

/* Doubling allgather, for any p: a rank that holds the d blocks from its own on gets the next d
 * from the rank d ahead. Best for short blocks.
 * Cost: log p * latency + (p - 1) * block / bandwidth. */
void weft_allgather_doubling(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    for (int held = 1; held < plan->size; held *= 2) {
        const int count = (int)weft_min(held, plan->size - held);
        const int ahead = weft_ring_rank(plan, held);
        if (held == 1) {
            weft_plan_send(plan, mine, weft_ring_rank(plan, -1));
            weft_plan_copy(plan, weft_block(all, plan->rank), mine);
        } else {
            transfer(plan, weft_plan_send, all, plan->rank, count, weft_ring_rank(plan, -held));
        }
        transfer(plan, weft_plan_recv, all, ahead, count, ahead);
        weft_plan_wait(plan);
    }
}
