#include "coll/algorithms.h"
#include "coll/shared.h"

weft_buffer weft_reduce_on_host(weft_plan *plan, weft_buffer mine, weft_buffer sum, int root)
{
    if (weft_uses_slots(plan) && weft_reduces_in_slots(plan, mine)) {
        weft_reduce_in_slots(plan, mine, sum, root);
        weft_plan_wait(plan);
        return sum;
    }
    return weft_reduce_segment(plan, mine, sum, root);
}

/* Reduce by hosts: each segment is reduced in each unit, and then climbs a binomial tree among the
 * units. Unless the operation is exact, all units but the last must be equal. Each unit but the
 * root's sends n bytes. Cost: a reduce among k, and log u * (latency + n / bandwidth). */
WEFT_NOINLINE void weft_reduce_hosts(weft_plan *plan, const weft_partition *units, weft_buffer data,
                                     weft_buffer result, int root, size_t segment)
{
    const weft_team unit = weft_team_within(units, plan->rank);
    const weft_team relays = weft_team_across(units, plan->rank, units->place_of[root]);
    const bool at_root = plan->rank == root;
    if (!at_root) {
        result = weft_plan_scratch(plan, weft_slice(data, 0, segment));
    }

    for (size_t offset = 0; offset < data.bytes; offset += segment) {
        const weft_buffer mine = weft_slice(data, offset, segment);
        const weft_buffer sum = weft_slice(result, at_root ? offset : 0, mine.bytes);
        weft_plan_narrow(plan, unit);
        const weft_buffer ours = weft_reduce_on_host(plan, mine, sum, relays.place % unit.size);
        if (relays.rank >= 0) {
            weft_plan_narrow(plan, relays);
            weft_reduce_segment(plan, ours, sum, units->part_of[root]);
        }
    }
    weft_plan_widen(plan);
}
