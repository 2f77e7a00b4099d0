#include "coll/algorithms.h"

/* Turns each rank's operand into the tree over the ranks up to it: the last value of each left
 * subtree goes before every value of its sibling. */
static void make_prefixes(weft_plan *plan, weft_blocks slots)
{
    for (int width = 1; width < plan->size; width *= 2) {
        for (int rank = width; rank < plan->size; rank = (rank + 1) | width) {
            const weft_buffer value = weft_block(slots, rank);
            weft_plan_reduce(plan, value, weft_block(slots, (rank & -width) - 1), value);
        }
    }
}

/* Sends each rank its value from `slots`, which is `shift` places before its own operand's. */
static void hand_back(weft_plan *plan, weft_blocks slots, weft_blocks results, int shift)
{
    const bool has_result = plan->rank >= shift;
    for (int step = 1; step < plan->size; step++) {
        const int ahead = weft_ring_rank(plan, step);
        const int behind = weft_ring_rank(plan, -step);
        if (ahead >= shift) {
            weft_plan_send(plan, weft_block(slots, ahead - shift), ahead);
        }
        if (has_result) {
            weft_plan_recv(plan, weft_block(results, behind), behind);
        }
        if (step % WEFT_PEERS_AT_ONCE == 0) {
            weft_plan_wait(plan);
        }
    }
    if (has_result) {
        weft_plan_copy(plan, weft_block(results, plan->rank),
                       weft_block(slots, plan->rank - shift));
    }
    weft_plan_wait(plan);
}

/* Direct scan: in each round of p segments, every segment goes to the rank that owns it, which
 * works out that segment of every rank's result and hands it back. Best for long data. Cost: 2 * (n
 * / segment * latency + n * (p - 1) / p / bandwidth), and p segments of memory. */
WEFT_NOINLINE void weft_scan_direct(weft_plan *plan, weft_buffer data, weft_buffer result,
                                    bool inclusive, size_t segment)
{
    const size_t round = segment * plan->size;
    const size_t element = data.type->size;
    const weft_blocks first = weft_cut_blocks(weft_slice(data, 0, round), element, plan->size);
    weft_buffer room = data;
    room.bytes = weft_block(first, plan->rank).bytes * plan->size;
    room = weft_plan_scratch(plan, room);

    for (size_t offset = 0; offset < data.bytes; offset += round) {
        const weft_blocks in =
            weft_cut_blocks(weft_slice(data, offset, round), element, plan->size);
        weft_blocks out = in;
        out.whole = weft_segment(result, offset, round);
        const weft_blocks slots = weft_equal_blocks(room, weft_block(in, plan->rank).bytes);

        weft_alltoall_pairwise(plan, in, slots);
        weft_plan_wait(plan);
        make_prefixes(plan, slots);
        hand_back(plan, slots, out, inclusive ? 0 : 1);
    }
}
