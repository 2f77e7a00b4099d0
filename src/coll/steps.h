/* What plan.c, which runs steps, shares with replay.c, which keeps them for later. */
#pragma once

#include "coll/plan.h"

/* Each collective on a communicator has a tag of its own, so several can be under way. Tags go down
 * from the first, in ranges whose offsets are added. A persistent collective keeps its tag while
 * the others' come round again. */
enum {
    WEFT_FIRST_TAG = MPI_ANY_TAG - 1,
    WEFT_TAGS = 1 << 28,
    WEFT_TAGS_PERSISTENT = WEFT_TAGS,
    WEFT_TAGS_OWN_GROUP = 2 * WEFT_TAGS, /* an intercommunicator's, on its `local` */
    /* Those from 5 * WEFT_TAGS on are p2p/partitioned.c's and p2p/notes.c's. */
};

/* Blocking calls have the even numbers, and recorded ones the odd. So ranks may differ in how they
 * interleave the two, as they may in other libraries. */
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
