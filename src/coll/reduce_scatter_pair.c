#include "coll/algorithms.h"

/* Reduce-scatter between two ranks, in one exchange. Best for short data.
 * Cost: latency + n / 2 / bandwidth. */
void weft_reduce_scatter_pair(weft_plan *plan, weft_blocks data, weft_buffer result)
{
    const int other = 1 - plan->rank;
    weft_plan_send(plan, weft_block(data, other), other);
    weft_plan_recv_reduce(plan, result, weft_block(data, plan->rank), other,
                          other == 0 ? WEFT_LEFT : WEFT_RIGHT);
}
