#include "coll/algorithms.h"

/* Operand `rank` of `length` bytes, among slots that are each long enough for any. */
static weft_buffer slot(weft_blocks slots, int rank, size_t length)
{
    return weft_slice(weft_block(slots, rank), 0, length);
}

/* Combines all operands in tree order. A subtree's value replaces that of its last rank. */
static void combine(weft_plan *plan, weft_blocks slots, weft_buffer sum)
{
    for (int width = 1; width < plan->size; width *= 2) {
        for (int right = width; right < plan->size; right += 2 * width) {
            const int last = (int)weft_min(right + width, plan->size) - 1;
            const weft_buffer value = slot(slots, last, sum.bytes);
            weft_plan_reduce(plan, 2 * width >= plan->size ? sum : value,
                             slot(slots, right - 1, sum.bytes), value);
        }
    }
}

/* Direct allreduce: in each round of p segments, every rank sends each segment to its owner at
 * once, and each owner then sends its result to all. Best for long data when ranks share cores.
 * Cost: 2 * latency a round + 2 * n * (p - 1) / p / bandwidth, and p segments of memory. */
WEFT_NOINLINE void weft_allreduce_direct(weft_plan *plan, weft_buffer data, weft_buffer result,
                                         size_t segment)
{
    const size_t round = segment * plan->size;
    const size_t element = data.type->size;
    weft_buffer room = data;
    const size_t longest =
        weft_block(weft_cut_blocks(weft_slice(data, 0, round), element, plan->size), 0).bytes;
    room.bytes = longest * plan->size;
    const weft_blocks slots = weft_equal_blocks(weft_plan_scratch(plan, room), longest);

    for (size_t offset = 0; offset < data.bytes; offset += round) {
        const weft_blocks in =
            weft_cut_blocks(weft_slice(data, offset, round), element, plan->size);
        weft_blocks out = in;
        out.whole = weft_slice(result, offset, round);
        const weft_buffer sum = weft_block(out, plan->rank);

        for (int step = 1; step < plan->size; step++) {
            const int peer = weft_ring_rank(plan, step);
            weft_plan_send(plan, weft_block(in, peer), peer);
            weft_plan_recv(plan, slot(slots, peer, sum.bytes), peer);
        }
        weft_plan_copy(plan, slot(slots, plan->rank, sum.bytes), weft_block(in, plan->rank));
        weft_plan_wait(plan);
        combine(plan, slots, sum);
        for (int step = 1; step < plan->size; step++) {
            const int peer = weft_ring_rank(plan, step);
            weft_plan_send(plan, sum, peer);
            weft_plan_recv(plan, weft_block(out, peer), peer);
        }
    }
}
