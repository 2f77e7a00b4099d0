#include "coll/algorithms.h"

/* Binomial gather to rank 0: each rank collects the blocks of its subtree, and passes them up.
 * Cost: log p * latency + (p - 1) * block / bandwidth. */
WEFT_APART void weft_gather_binomial(weft_plan *plan, weft_blocks all)
{
    const int rank = plan->rank;
    int width = 1;
    for (; width < plan->size && !(rank & width); width *= 2) {
        const int child = rank + width;
        if (child < plan->size) {
            const size_t end = weft_min(child + width, plan->size);
            weft_plan_recv(plan, weft_block_range(all, child, end), child);
        }
    }
    weft_plan_wait(plan);
    if (rank > 0) {
        const size_t end = weft_min(rank + width, plan->size);
        weft_plan_send(plan, weft_block_range(all, rank, end), rank - width);
        weft_plan_wait(plan);
    }
}
