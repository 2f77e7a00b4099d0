#include "coll/algorithms.h"
#include "coll/coll.h"
#include "coll/shared.h"

/* Allgather by hosts: each leader gathers its host's blocks side by side, the leaders exchange
 * those, and each sorts the whole and broadcasts it on its host. Each byte enters each other host
 * once. Cost: a gather among k ranks, an allgather among h, and a broadcast among k. */
WEFT_NOINLINE void weft_allgather_hosts(weft_plan *plan, weft_buffer mine, weft_blocks all,
                                        weft_allgather_algorithm *between_hosts)
{
    const weft_host_map *map = plan->map;
    const weft_team host = weft_team_within(&map->hosts, plan->rank);
    const weft_team leaders = weft_team_across(&map->hosts, plan->rank, 0);
    const weft_blocks by_host = weft_blocks_of_parts(all, &map->hosts);
    const weft_buffer ours = weft_block(by_host, host.part);
    const weft_buffer own = weft_block(all, weft_position_of(&map->hosts, plan->rank));

    weft_plan_copy(plan, own, mine);
    weft_plan_narrow(plan, host);
    if (weft_gathers_in_slots(plan, own.bytes)) {
        weft_gather(plan, own, ours, 0);
    } else {
        weft_gather_binomial(plan, own, weft_equal_blocks(ours, own.bytes), 0, WEFT_BINOMIAL);
    }
    weft_plan_wait(plan);
    if (leaders.rank >= 0) {
        weft_plan_narrow(plan, leaders);
        between_hosts(plan, ours, by_host);
        weft_sort_blocks(plan, map, all);
    }
    weft_plan_narrow(plan, host);
    weft_bcast(plan, all.whole, 0);
    weft_plan_widen(plan);
}
