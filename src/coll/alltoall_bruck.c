#include "coll/algorithms.h"

/* Copies the blocks whose index has the bit `distance` set to or from one message, and returns that
 * message. They stand in runs of `distance`. */
static weft_buffer exchange_runs(weft_plan *plan, weft_blocks work, weft_buffer message,
                                 int distance, bool to_message)
{
    size_t filled = 0;
    for (int first = distance; first < plan->size; first += 2 * distance) {
        const weft_buffer run =
            weft_block_range(work, first, weft_min(first + distance, plan->size));
        const weft_buffer part = weft_slice(message, filled, run.bytes);
        weft_plan_copy(plan, to_message ? part : run, to_message ? run : part);
        filled += run.bytes;
    }
    return weft_slice(message, 0, filled);
}

/* Bruck's alltoall: a block that has i ranks to go makes one hop for each bit of i. Best for short
 * blocks among many ranks.
 * Cost: log p * (latency + p / 2 * block / bandwidth). */
WEFT_NOINLINE void weft_alltoall_bruck(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming)
{
    const size_t block = outgoing.unit;
    const weft_buffer half = weft_bytes(NULL, plan->size / 2 * block);
    const weft_buffer sent = weft_plan_scratch(plan, half);
    const weft_buffer received = weft_plan_scratch(plan, half);
    const weft_blocks work =
        weft_equal_blocks(weft_plan_scratch(plan, weft_bytes(NULL, plan->size * block)), block);

    for (int i = 0; i < plan->size; i++) {
        weft_plan_copy(plan, weft_block(work, i), weft_block(outgoing, weft_ring_rank(plan, i)));
    }
    for (int distance = 1; distance < plan->size; distance *= 2) {
        const weft_buffer message = exchange_runs(plan, work, sent, distance, true);
        weft_plan_send(plan, message, weft_ring_rank(plan, distance));
        weft_plan_recv(plan, weft_slice(received, 0, message.bytes),
                       weft_ring_rank(plan, -distance));
        weft_plan_wait(plan);
        exchange_runs(plan, work, received, distance, false);
    }
    for (int i = 0; i < plan->size; i++) {
        weft_plan_copy(plan, weft_block(incoming, weft_ring_rank(plan, -i)), weft_block(work, i));
    }
}
