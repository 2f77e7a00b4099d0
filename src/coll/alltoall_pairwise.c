#include "coll/algorithms.h"

/* Room for the longest block, in the memory that it is in. */
static weft_buffer room_for_any(weft_plan *plan, weft_blocks all)
{
    weft_buffer longest = weft_block(all, 0);
    for (int rank = 1; rank < plan->size; rank++) {
        const weft_buffer block = weft_block(all, rank);
        longest = block.bytes > longest.bytes ? block : longest;
    }
    return weft_plan_packed(plan, longest.bytes, longest);
}

/* An empty block takes no message, so a sparse exchange costs only what it moves. */
static inline void exchange(weft_plan *plan, weft_buffer out, weft_buffer in, int peer)
{
    if (out.bytes > 0) {
        weft_plan_send(plan, out, peer);
    }
    if (in.bytes > 0) {
        weft_plan_recv(plan, in, peer);
    }
}

/* Pairwise alltoall: at step s, the ranks whose sum is s exchange blocks. Best for few ranks or
 * long blocks, and the only way if no rank knows all their lengths. Cost: (p - 1) * (latency +
 * block / bandwidth). */
void weft_alltoall_pairwise(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming)
{
    const weft_peers peers = plan->inter ? weft_remote_group(plan) : weft_own_group(plan);
    const int steps = (int)weft_max(plan->size, peers.count);
    const bool in_place = !plan->inter && weft_same_blocks(&outgoing, &incoming);
    const weft_buffer saved = in_place ? room_for_any(plan, incoming) : (weft_buffer){0};

    for (int step = 0, started = 0; step < steps; step++) {
        const int other = step >= plan->rank ? step - plan->rank : step + steps - plan->rank;
        const int peer = peers.first + other;
        if (other >= peers.count || peer == plan->rank) {
            continue;
        }
        const weft_buffer out = weft_block(outgoing, other);
        const weft_buffer in = weft_block(incoming, other);
        if (in_place && in.bytes > 0) {
            weft_plan_copy(plan, saved, out);
            exchange(plan, weft_slice(saved, 0, out.bytes), in, peer);
            weft_plan_wait(plan);
        } else if (out.bytes > 0 || in.bytes > 0) {
            exchange(plan, out, in, peer);
            weft_wait_between_batches(plan, ++started);
        }
    }
    if (!plan->inter) {
        weft_plan_copy(plan, weft_block(incoming, plan->rank), weft_block(outgoing, plan->rank));
    }
}
