#include "coll/algorithms.h"
#include "coll/doubling.h"

/* Doubling allgather in shared memory: at each level, every rank gets the blocks of its subtree's
 * siblings. Best for short blocks among many ranks.
 * Cost: log p / log radix * latency + 4 / 3 * p * block / bandwidth. */
void weft_allgather_shared_doubling(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    weft_plan_begin_stage(plan, all.whole.bytes);
    weft_plan_copy(plan, weft_block(all, plan->rank), mine);
    for (weft_siblings level = {0}; weft_next_siblings(plan, &level);) {
        const int own_end = level.own + weft_sibling_size(&level, level.own);
        weft_write_for_siblings(plan, &level, weft_block_range(all, level.own, own_end));
        for (int sibling = level.first; sibling < level.end; sibling += level.width) {
            const int end = sibling + weft_sibling_size(&level, sibling);
            weft_plan_part(plan, weft_block_range(all, sibling, end),
                           weft_partner_in(plan, &level, sibling));
        }
        weft_plan_read(plan, 0);
    }
}
