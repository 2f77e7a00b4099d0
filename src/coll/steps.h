/* What plan.c, which runs steps, shares with replay.c, which keeps them for later. */
#pragma once

#include "coll/plan.h"
#include "engine/tags.h"

/* Each collective on a communicator has a number, which gives its tag. Blocking calls have the even
 * numbers, and recorded ones the odd. So ranks may differ in how they interleave the two, as they
 * may in other libraries. */
int weft_plan_begin_recording(weft_plan *plan, weft_comm *comm);

/* Does any step but a wait. */
void weft_plan_run(weft_plan *plan, const weft_step *step);
/* To record a step, fill in the next and then keep it. There is none if memory has run out. */
weft_step *weft_plan_next_step(weft_plan *plan);
void weft_plan_keep_step(weft_plan *plan);

/* For a plan that has run out of memory, and so can do no more. */
WEFT_COLD void weft_plan_break_off(weft_plan *plan, int error);

static inline bool weft_plan_has_transfers(const weft_plan *plan)
{
    return plan->request->pending > 1;
}
