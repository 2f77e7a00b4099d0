#include "coll/algorithms.h"
#include "coll/coll.h"

/* Allreduce by units: each unit reduces to its leader, the leaders double, and each broadcasts in
 * its unit. Best for fairly short data if a host is one unit, and on two hosts.
 * Cost: about log u * (latency + n / bandwidth) between hosts, and 2 * log k steps on a host. */
WEFT_NOINLINE void weft_allreduce_units(weft_plan *plan, const weft_partition *units,
                                        weft_buffer data, weft_buffer result)
{
    const weft_team unit = weft_team_within(units, plan->rank);
    const weft_team leaders = weft_team_across(units, plan->rank, 0);

    weft_plan_narrow(plan, unit);
    if (unit.size > 1) {
        weft_reduce(plan, data, result, 0);
        weft_plan_wait(plan);
        data = result;
    }
    if (leaders.rank >= 0) {
        weft_plan_narrow(plan, leaders);
        weft_allreduce_doubling(plan, weft_plan_subtrees(plan), data, result);
    }
    weft_plan_narrow(plan, unit);
    weft_bcast(plan, result, 0);
    weft_plan_widen(plan);
}
