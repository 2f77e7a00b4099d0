/* Long data is best moved in other ways if it is on a device, and ranks may mix kinds of memory in
 * one call. So where a host has GPUs, the ranks first learn whether any has device data:
 *
 *     WEFT_FOR_KIND_OF_MEMORY (plan, data.bytes, data.device) {
 *         weft_bcast(plan, data, root);
 *     }
 *
 * The body runs with the plan's `devices` set to the answer. A recorded plan learns that only when
 * it is played, so it records the body for both answers. */
#pragma once

#include "coll/plan.h"

/* Up to here every rank treats data as if it were on the host. */
static inline size_t weft_longest_of_any_kind(const weft_plan *plan)
{
    return plan->map ? 256 * 1024 : 64 * 1024;
}

typedef struct {
    int left;                     /* runs of the body */
    struct weft_answer *answer;   /* if the ranks have asked each other */
    size_t branch;                /* 1 + the step that may skip the latest run, or 0 */
    uint64_t stages[WEFT_SCOPES]; /* the plan's, to go on with */
} weft_kinds;

WEFT_NOINLINE weft_kinds weft_kinds_ask(weft_plan *plan, bool on_device);
WEFT_NOINLINE bool weft_kinds_branch(weft_plan *plan, weft_kinds *kinds);

/* `bytes` must be the same on every rank of the own group, which is all that asks. */
static inline weft_kinds weft_kinds_learn(weft_plan *plan, size_t bytes, bool on_device)
{
    if (weft_unlikely(plan->gpus) && bytes > weft_longest_of_any_kind(plan)) {
        return weft_kinds_ask(plan, on_device);
    }
    return (weft_kinds){.left = 1};
}

static inline bool weft_kinds_next(weft_plan *plan, weft_kinds *kinds)
{
    return weft_unlikely(kinds->answer) ? weft_kinds_branch(plan, kinds) : kinds->left-- > 0;
}

#define WEFT_FOR_KIND_OF_MEMORY(plan, bytes, on_device)               \
    for (weft_kinds kinds = weft_kinds_learn(plan, bytes, on_device); \
         weft_kinds_next(plan, &kinds);)
