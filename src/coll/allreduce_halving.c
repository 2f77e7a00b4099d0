#include "coll/algorithms.h"
#include "coll/shares.h"

/* Allreduce by recursive halving and doubling: a round at a time, each level divides the reduction
 * further among the ranks, and the shares of the result then come back the same way. Best for all
 * but short data in shared memory, and for medium data in messages.
 * Cost: 2 * levels * latency a round + about 2 * n / bandwidth, or 3 in shared memory. */
WEFT_NOINLINE void weft_allreduce_halving(weft_plan *plan, const weft_levels *levels, int shared,
                                          weft_buffer data, weft_buffer result, size_t round)
{
    weft_shares shares;
    weft_shares_start(&shares, plan, levels, shared, data, round,
                      shared == levels->count ? WEFT_SHORT_SHARE : WEFT_USUAL_SHARE);
    for (size_t offset = 0; offset < data.bytes; offset += round) {
        const weft_buffer sum = weft_slice(result, offset, round);
        weft_shares_reduce(&shares, weft_slice(data, offset, round), sum);
        weft_shares_allgather(&shares, sum);
    }
}
