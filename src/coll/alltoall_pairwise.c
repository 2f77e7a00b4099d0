#include "coll/algorithms.h"

enum {
    EXCHANGES_AT_ONCE = 16
};

/* Pairwise alltoall: at step s, the ranks whose sum is s trade blocks. Best for few ranks or long
 * blocks.
 * Cost: (p - 1) * (latency + block / bandwidth). */
void weft_alltoall_pairwise(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming)
{
    const bool in_place = weft_same_place(&outgoing.whole, &incoming.whole);
    weft_buffer saved = weft_bytes(NULL, outgoing.unit);
    if (in_place) {
        saved = weft_plan_scratch(plan, saved);
    }

    for (int step = 0; step < plan->size; step++) {
        const int peer = step >= plan->rank ? step - plan->rank : step + plan->size - plan->rank;
        if (peer != plan->rank) {
            if (in_place) {
                weft_plan_copy(plan, saved, weft_block(outgoing, peer));
            }
            weft_plan_send(plan, in_place ? saved : weft_block(outgoing, peer), peer);
            weft_plan_recv(plan, weft_block(incoming, peer), peer);
        }
        if (in_place || (step + 1) % EXCHANGES_AT_ONCE == 0) {
            weft_plan_wait(plan);
        }
    }
    weft_plan_copy(plan, weft_block(incoming, plan->rank), weft_block(outgoing, plan->rank));
}
