#include "coll/algorithms.h"
#include "coll/shared.h"

/* Barrier by hosts: ranks report to their host's leader, the leaders synchronise, and each lets its
 * host go. Cost: 2 * log h / log radix steps between hosts, and at most 2 * log k on a host. */
WEFT_NOINLINE void weft_barrier_hosts(weft_plan *plan)
{
    const weft_team host = weft_team_within(&plan->map->hosts, plan->rank);
    const weft_team leaders = weft_team_across(&plan->map->hosts, plan->rank, 0);
    const weft_buffer nothing = weft_bytes(NULL, 0);

    weft_plan_narrow(plan, host);
    const bool in_slots = weft_uses_slots(plan);
    if (in_slots) {
        weft_fan_in(plan, 0);
    } else {
        weft_gather_binomial(plan, nothing, weft_equal_blocks(nothing, 0), 0, WEFT_BINOMIAL);
    }
    if (leaders.rank >= 0) {
        weft_plan_narrow(plan, leaders);
        if (leaders.size == 2) {
            weft_barrier_dissemination(plan);
        } else {
            weft_allgather_tree(plan, nothing, weft_equal_blocks(nothing, 0));
        }
    }
    weft_plan_narrow(plan, host);
    if (in_slots) {
        weft_bcast_shared(plan, nothing, 0, 1);
    } else {
        weft_bcast_binomial(plan, nothing, 0, WEFT_BINOMIAL);
    }
    weft_plan_widen(plan);
}
