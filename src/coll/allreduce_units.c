#include "coll/algorithms.h"
#include "coll/coll.h"

weft_buffer weft_reduce_in_unit(weft_plan *plan, weft_team unit, weft_buffer data,
                                weft_buffer result)
{
    weft_plan_narrow(plan, unit);
    if (unit.size == 1) {
        return data;
    }
    weft_reduce(plan, data, result, 0);
    weft_plan_wait(plan);
    return result;
}

/* Allreduce by units: each unit reduces to its leader, the leaders double, and each broadcasts in
 * its unit. Best for short data.
 * Cost: about log u * (latency + n / bandwidth) between hosts, and 2 * log k steps on a host. */
WEFT_NOINLINE void weft_allreduce_units(weft_plan *plan, const weft_partition *units,
                                        weft_buffer data, weft_buffer result)
{
    const weft_team unit = weft_team_within(units, plan->rank);
    const weft_team leaders = weft_team_across(units, plan->rank, 0);

    const weft_buffer ours = weft_reduce_in_unit(plan, unit, data, result);
    if (leaders.rank >= 0) {
        weft_plan_narrow(plan, leaders);
        weft_allreduce_doubling(plan, weft_plan_subtrees(plan), ours, result);
    }
    weft_plan_narrow(plan, unit);
    weft_bcast(plan, result, 0);
    weft_plan_widen(plan);
}
