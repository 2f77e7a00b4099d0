/* Chooses among the algorithms in shared memory, for coll.c. Each function returns false, having
 * done nothing, if messages serve better. It is called only where weft_uses_slots holds. */
#pragma once

#include "base/settings.h"
#include "coll/blocks.h"
#include "coll/plan.h"

enum {
    WEFT_LONGEST_ROUND = 256 * 1024
};

static inline bool weft_may_use_slots(const weft_plan *plan)
{
    return plan->has_slots && !plan->devices && weft_settings.collectives == WEFT_COLLECTIVES_AUTO;
}

static inline bool weft_uses_slots(const weft_plan *plan)
{
    return weft_may_use_slots(plan) && !plan->map && plan->size > 1;
}

/* Whether slots can hold the operands of the plan's reduction as they are. */
static inline bool weft_reduces_in_slots(const weft_plan *plan, weft_buffer data)
{
    return plan->reduction.kernel && data.type->dense;
}

bool weft_try_bcast(weft_plan *plan, weft_buffer data, int root);
bool weft_try_allgather(weft_plan *plan, weft_buffer mine, weft_blocks all);
bool weft_try_alltoall(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming);
bool weft_try_reduce(weft_plan *plan, weft_buffer data, weft_buffer result, int root);
bool weft_try_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result);

/* `result` may be this rank's own block of `data`. */
bool weft_try_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result);

/* How much of a reduction goes through the slots at a time. */
size_t weft_round_for(weft_buffer data);

/* Whether an alltoall of so many bytes in all would take several rounds. */
static inline bool weft_alltoall_is_cut(const weft_plan *plan, size_t bytes)
{
    return !plan->map && bytes > WEFT_LONGEST_ROUND;
}
