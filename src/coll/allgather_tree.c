#include "coll/algorithms.h"

/* Allgather up a tree and down again. Best for short data between hosts.
 * Cost: 2 * log p / log radix * latency + radix * log p / log radix * n / bandwidth. */
void weft_allgather_tree(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    weft_gather_binomial(plan, mine, all, 0, WEFT_HOSTS_RADIX);
    weft_bcast_binomial(plan, all.whole, 0, WEFT_HOSTS_RADIX);
    weft_plan_wait(plan);
}
