#include "coll/algorithms.h"
#include "coll/shares.h"

/* Reduce by recursive halving, in shared memory: a round at a time, each level divides the
 * reduction further among the ranks, and the root then reads the shares of the result. Best for
 * long data. Cost: (levels + 1) * latency a round + about 3 * n / bandwidth. */
WEFT_NOINLINE void weft_reduce_halving(weft_plan *plan, const weft_levels *levels, weft_buffer data,
                                       weft_buffer result, int root, size_t round)
{
    const bool at_root = plan->rank == root;
    if (!result.type) {
        result = weft_plan_scratch(plan, weft_slice(data, 0, round));
    }
    /* The root reads every share. */
    const size_t shortest =
        data.bytes <= (size_t)16 * WEFT_SHORT_SHARE ? WEFT_SHORT_SHARE : WEFT_USUAL_SHARE;
    weft_shares shares;
    weft_shares_start(&shares, plan, levels, levels->count, data, round, shortest);
    for (size_t offset = 0; offset < data.bytes; offset += round) {
        const weft_buffer mine = weft_slice(data, offset, round);
        const weft_buffer sum = weft_slice(result, at_root ? offset : 0, mine.bytes);
        weft_shares_reduce(&shares, mine, sum);
        weft_shares_gather(&shares, sum, root);
    }
}
