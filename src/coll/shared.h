/* Chooses among the algorithms in shared memory (rules.h). A function that *tries* returns false,
 * having done nothing, if messages serve better. */
#pragma once

#include "base/settings.h"
#include "coll/blocks.h"
#include "coll/plan.h"

enum {
    WEFT_LONGEST_ROUND = 256 * 1024,
    WEFT_LONGEST_IN_MESSAGES_FOR_A_PAIR = 4096,
};

static inline bool weft_may_use_slots(const weft_plan *plan)
{
    return plan->has_slots && !plan->devices && weft_settings.collectives == WEFT_COLLECTIVES_AUTO;
}

/* Between two ranks every slot has one reader, and messages do as well, unless both ranks have long
 * data for each other. */
static inline bool weft_uses_slots(const weft_plan *plan)
{
    return plan->size > 2 && weft_may_use_slots(plan) && !plan->map;
}

/* Whether slots can hold the operands of the plan's reduction as they are. */
static inline bool weft_reduces_in_slots(const weft_plan *plan, weft_buffer data)
{
    return plan->reduction.kernel && data.type->dense;
}

/* For a collective in which each rank has about `bytes` for each of the others. */
static inline bool weft_exchanges_in_slots(const weft_plan *plan, size_t bytes)
{
    return (plan->size > 2 || bytes > WEFT_LONGEST_IN_MESSAGES_FOR_A_PAIR) &&
           weft_may_use_slots(plan) && !plan->map;
}

/* For blocks that every rank knows to be equal. */
bool weft_gathers_in_slots(const weft_plan *plan, size_t block);
bool weft_scatters_in_slots(const weft_plan *plan, size_t block);

/* These are for where weft_uses_slots holds, and the reduction is one for slots. */
void weft_bcast_in_slots(weft_plan *plan, weft_buffer data, int root);
void weft_reduce_in_slots(weft_plan *plan, weft_buffer data, weft_buffer result, int root);

/* These are for where weft_exchanges_in_slots holds, likewise. The result of a reduce-scatter may
 * be this rank's own block of `data`. */
void weft_allgather_in_slots(weft_plan *plan, weft_buffer mine, weft_blocks all);
void weft_allreduce_in_slots(weft_plan *plan, weft_buffer data, weft_buffer result);
bool weft_try_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming);
bool weft_try_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result);

/* How much of a reduction goes through the slots at a time. */
size_t weft_round_for(weft_buffer data);

/* Whether an alltoall of so many bytes in all would take several rounds. */
static inline bool weft_alltoall_is_cut(const weft_plan *plan, size_t bytes)
{
    return !plan->map && bytes > WEFT_LONGEST_ROUND;
}

/* The longest block of a gather or a scatter that is written to a slot. A message is copied once,
 * or else in pieces that the reader takes while the next is written, if it has a core to do so. */
static inline size_t weft_longest_one_way(const weft_plan *plan)
{
    return plan->crowded ? WEFT_LONGEST_ROUND : 16 * 1024;
}
