#include "coll/algorithms.h"

/* Reduce by hosts, for exact operations alone: each segment climbs a binomial tree on each host,
 * and then one among the hosts. Each host but the root's sends n bytes.
 * Cost: (log k + log h) * (latency + n / bandwidth). */
WEFT_NOINLINE void weft_reduce_hosts(weft_plan *plan, weft_buffer data, weft_buffer result,
                                     int root, size_t segment)
{
    const weft_partition *hosts = &plan->map->hosts;
    const weft_team host = weft_team_within(hosts, plan->rank);
    const weft_team relays = weft_team_across(hosts, plan->rank, hosts->place_of[root]);
    const bool at_root = plan->rank == root;
    if (!at_root) {
        result = weft_plan_scratch(plan, weft_slice(data, 0, segment));
    }

    for (size_t offset = 0; offset < data.bytes; offset += segment) {
        const weft_buffer mine = weft_slice(data, offset, segment);
        const weft_buffer sum = weft_slice(result, at_root ? offset : 0, mine.bytes);
        weft_plan_narrow(plan, host);
        const weft_buffer ours = weft_reduce_segment(plan, mine, sum, relays.place % host.size);
        if (relays.rank >= 0) {
            weft_plan_narrow(plan, relays);
            weft_reduce_segment(plan, ours, sum, hosts->part_of[root]);
        }
    }
    weft_plan_widen(plan);
}
