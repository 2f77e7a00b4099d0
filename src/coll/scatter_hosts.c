#include "coll/algorithms.h"
#include "coll/coll.h"

/* The root's blocks in the order of hosts. */
static weft_buffer in_order_of_hosts(weft_plan *plan, weft_blocks all)
{
    if (weft_is_placed_in_blocks(plan->map)) {
        return all.whole;
    }
    const weft_blocks sorted = weft_scratch_blocks(plan, plan->size, all.unit);
    for (int position = 0; position < plan->size; position++) {
        weft_plan_copy(plan, weft_block(sorted, position),
                       weft_block(all, plan->map->hosts.members[position]));
    }
    return sorted.whole;
}

/* Scatter by hosts: each host's blocks go down a tree of hosts to one of its ranks, which scatters
 * them there. Best for all but long blocks. Cost: a scatter among h ranks, and then one among k. */
WEFT_NOINLINE void weft_scatter_hosts(weft_plan *plan, weft_buffer all, weft_buffer mine, int root,
                                      int radix)
{
    const weft_partition *hosts = &plan->map->hosts;
    const weft_team host = weft_team_within(hosts, plan->rank);
    const weft_team relays = weft_team_across(hosts, plan->rank, hosts->place_of[root]);
    const weft_blocks by_rank = weft_equal_blocks(all, mine.bytes);
    weft_blocks by_host = weft_blocks_of_parts(by_rank, hosts);

    weft_buffer ours = {0};
    if (plan->rank == root) {
        by_host.whole = in_order_of_hosts(plan, by_rank);
        ours = weft_block(by_host, host.part);
        if (!weft_is_placed_in_blocks(plan->map)) { /* In place, its block must not be written. */
            const weft_buffer own = weft_slice(ours, host.rank * mine.bytes, mine.bytes);
            weft_plan_copy(plan, mine, weft_block(by_rank, root));
            mine = own;
        }
    } else if (relays.rank >= 0) {
        ours = weft_plan_scratch(plan, weft_bytes(NULL, host.size * mine.bytes));
    }
    if (relays.rank >= 0) {
        weft_plan_narrow(plan, relays);
        weft_scatter_binomial(plan, by_host, ours, hosts->part_of[root], radix);
    }
    weft_plan_narrow(plan, host);
    weft_scatter(plan, ours, mine, relays.place % host.size);
    weft_plan_widen(plan);
}
