#include "coll/algorithms.h"

/* A place in the blocks of the ranks ever further behind this one. */
typedef struct {
    int behind;
    size_t offset;
} cursor;

/* The next segment of `block`. An empty block has one, so that a rank always has a segment in hand
 * before it must pass that on. */
static weft_buffer take(cursor *at, weft_buffer block, size_t segment)
{
    const weft_buffer part = weft_slice(block, at->offset, segment);
    at->offset += part.bytes;
    if (at->offset == block.bytes) {
        *at = (cursor){at->behind + 1, 0};
    }
    return part;
}

/* Pipelined ring allgather of unequal blocks: at each step a rank passes on one segment and gets
 * another, so a long block keeps every link busy. Best for long data.
 * Cost: (n / segment + p) * latency + at most (n + p * segment) / bandwidth. */
void weft_allgatherv_ring(weft_plan *plan, weft_buffer mine, weft_blocks all, size_t segment)
{
    cursor sent = {0, 0};
    cursor received = {1, 0};
    while (sent.behind < plan->size - 1 || received.behind < plan->size) {
        if (sent.behind < plan->size - 1) {
            const weft_buffer block =
                sent.behind == 0 ? mine : weft_block(all, weft_ring_rank(plan, -sent.behind));
            weft_plan_send(plan, take(&sent, block, segment), weft_ring_rank(plan, 1));
        }
        if (received.behind < plan->size) {
            const weft_buffer block = weft_block(all, weft_ring_rank(plan, -received.behind));
            weft_plan_recv(plan, take(&received, block, segment), weft_ring_rank(plan, -1));
        }
        weft_plan_wait(plan);
    }
    weft_plan_copy(plan, weft_block(all, plan->rank), mine);
}
