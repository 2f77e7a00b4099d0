#include "coll/algorithms.h"
#include "coll/coll.h"
#include "coll/shared.h"

/* Where a rank's block stands while the blocks are in the order of hosts. */
static int position_of(const weft_partition *hosts, int rank)
{
    return hosts->starts[hosts->part_of[rank]] + hosts->place_of[rank];
}

/* Moves the blocks from the order of hosts to the order of ranks, a cycle at a time. */
static void sort_blocks(weft_plan *plan, const weft_host_map *map, weft_blocks all)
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
            const int position = position_of(&map->hosts, rank);
            weft_plan_copy(plan, weft_block(all, rank), weft_block(all, position));
            rank = position;
        }
        weft_plan_copy(plan, weft_block(all, last), saved);
    }
}

/* Allgather by hosts: each leader gathers its host's blocks side by side, the leaders exchange
 * those, and each sorts the whole and broadcasts it on its host. Each byte enters each other host
 * once. Cost: a gather among k ranks, an allgather among h, and a broadcast among k. */
WEFT_NOINLINE void weft_allgather_hosts(weft_plan *plan, weft_buffer mine, weft_blocks all,
                                        weft_allgather_algorithm *between_hosts)
{
    const weft_host_map *map = plan->map;
    const weft_team host = weft_team_within(&map->hosts, plan->rank);
    const weft_team leaders = weft_team_across(&map->hosts, plan->rank, 0);
    weft_blocks by_host = all;
    by_host.starts = map->hosts.starts;
    const weft_buffer ours = weft_block(by_host, host.part);
    const weft_buffer own = weft_block(all, position_of(&map->hosts, plan->rank));

    weft_plan_copy(plan, own, mine);
    weft_plan_narrow(plan, host);
    (weft_gathers_in_slots(plan, own.bytes) ? weft_gather : weft_gather_binomial)(plan, own, ours,
                                                                                  0);
    weft_plan_wait(plan);
    if (leaders.rank >= 0) {
        weft_plan_narrow(plan, leaders);
        between_hosts(plan, ours, by_host);
        sort_blocks(plan, map, all);
    }
    weft_plan_narrow(plan, host);
    weft_bcast(plan, all.whole, 0);
    weft_plan_widen(plan);
}
