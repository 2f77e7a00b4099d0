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

/* Each returns whether the body is to run. */
WEFT_NOINLINE bool weft_kinds_ask(weft_plan *plan, bool on_device);
WEFT_NOINLINE bool weft_kinds_next(weft_plan *plan);

/* `bytes` must be the same on every rank of the own group, which is all that asks. */
#define WEFT_FOR_KIND_OF_MEMORY(plan, bytes, on_device)                                            \
    for (bool runs = !(weft_unlikely((plan)->gpus) && (bytes) > weft_longest_of_any_kind(plan)) || \
                     weft_kinds_ask(plan, on_device);                                              \
         runs; runs = weft_unlikely((plan)->kinds) && weft_kinds_next(plan))
