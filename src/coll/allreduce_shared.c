#include "coll/algorithms.h"
#include "coll/doubling.h"

/* Allreduce in shared memory: at each level, every rank combines its subtree's value with those of
 * its siblings. Best for short data.
 * Cost: log p / log radix * (latency + radix * n / bandwidth). */
void weft_allreduce_shared(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    weft_plan_begin_stage(plan, data.bytes);
    for (weft_siblings level = {0}; weft_next_siblings(plan, &level); data = result) {
        weft_write_for_siblings(plan, &level, data);
        for (int sibling = level.first; sibling < level.end; sibling += level.width) {
            weft_plan_part(plan, sibling == level.own ? data : result,
                           weft_partner_in(plan, &level, sibling));
        }
        weft_plan_read_reduce(plan, result, 0);
    }
}
