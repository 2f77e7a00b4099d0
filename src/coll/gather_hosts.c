#include "coll/algorithms.h"
#include "coll/coll.h"

void weft_sort_blocks(weft_plan *plan, const weft_host_map *map, weft_blocks all)
{
    if (map->cycle_count == 0) {
        return;
    }
    const weft_buffer saved = weft_plan_scratch(plan, weft_bytes(NULL, all.unit));
    for (int cycle = 0; cycle < map->cycle_count; cycle++) {
        const int last = map->hosts.members[map->cycles[cycle]];
        int rank = map->cycles[cycle];
        weft_plan_copy(plan, saved, weft_block(all, rank));
        while (rank != last) {
            const int position = weft_position_of(&map->hosts, rank);
            weft_plan_copy(plan, weft_block(all, rank), weft_block(all, position));
            rank = position;
        }
        weft_plan_copy(plan, weft_block(all, last), saved);
    }
}

/* Gather by hosts: one rank of each host gathers its blocks, and those climb a tree of hosts. Best
 * for all but long blocks. Cost: a gather among k ranks, and then one among h. */
WEFT_NOINLINE void weft_gather_hosts(weft_plan *plan, weft_buffer mine, weft_buffer all, int root,
                                     int radix)
{
    const weft_host_map *map = plan->map;
    const weft_team host = weft_team_within(&map->hosts, plan->rank);
    const weft_team relays = weft_team_across(&map->hosts, plan->rank, map->hosts.place_of[root]);
    const weft_blocks by_rank = weft_equal_blocks(all, mine.bytes);
    const weft_blocks by_host = weft_blocks_of_parts(by_rank, &map->hosts);
    const bool at_root = plan->rank == root;

    weft_buffer ours = {0};
    if (at_root) {
        const weft_buffer own = weft_block(by_rank, weft_position_of(&map->hosts, root));
        weft_plan_copy(plan, own, mine);
        mine = own;
        ours = weft_block(by_host, host.part);
    } else if (relays.rank >= 0) {
        ours = weft_plan_scratch(plan, weft_bytes(NULL, host.size * mine.bytes));
    }
    weft_plan_narrow(plan, host);
    weft_gather(plan, mine, ours, relays.place % host.size);
    weft_plan_wait(plan);
    if (relays.rank >= 0) {
        weft_plan_narrow(plan, relays);
        weft_gather_binomial(plan, ours, by_host, map->hosts.part_of[root], radix);
    }
    weft_plan_widen(plan);
    if (at_root) {
        weft_sort_blocks(plan, map, by_rank);
    }
}
