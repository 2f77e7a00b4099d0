#include "coll/algorithms.h"
#include "coll/coll.h"

/* Broadcast by hosts: the data goes to one rank of each host, which passes it on there. Each byte
 * enters each other host once. Best for short data. Cost: a broadcast among h ranks, and then one
 * among k. */
WEFT_NOINLINE void weft_bcast_hosts(weft_plan *plan, weft_buffer data, int root, int radix)
{
    const weft_partition *hosts = &plan->map->hosts;
    const weft_team host = weft_team_within(hosts, plan->rank);
    const weft_team relays = weft_team_across(hosts, plan->rank, hosts->place_of[root]);

    if (relays.rank >= 0) {
        weft_plan_narrow(plan, relays);
        weft_bcast_binomial(plan, data, hosts->part_of[root], radix);
        weft_plan_wait(plan);
    }
    weft_plan_narrow(plan, host);
    weft_bcast(plan, data, relays.place % host.size);
    weft_plan_widen(plan);
}
