#include "coll/plan.h"

void weft_plan_narrow(weft_plan *plan, weft_team team)
{
    if (!plan->narrowed) {
        plan->whole_map = plan->map;
        plan->whole_rank = plan->rank;
    }
    plan->plain = false;
    plan->narrowed = true;
    plan->team = team;
    plan->map = NULL;
    plan->rank = team.rank;
    plan->size = team.size;
}

void weft_plan_widen(weft_plan *plan)
{
    plan->narrowed = false;
    plan->map = plan->whole_map;
    plan->rank = plan->whole_rank;
    plan->size = plan->map->size;
}
