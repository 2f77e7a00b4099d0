/* A short reduction on a device is done in host memory, since a kernel's launch costs more than the
 * two copies. The messages are the same either way, so each rank decides for itself. */
#pragma once

#include "coll/plan.h"

/* A reduction's buffers, either of which may be absent. */
typedef struct {
    weft_buffer data;
    weft_buffer result;
    weft_buffer destination; /* of the result, if that is staged; otherwise it has no type */
} weft_operands;

void weft_stage(weft_plan *plan, weft_operands *operands);

/* The buffers for the algorithm to work in. */
static inline weft_operands weft_operands_begin(weft_plan *plan, const weft_reduction *reduction,
                                                weft_buffer data, weft_buffer result)
{
    plan->reduction = *reduction;
    if (weft_likely(!data.device && !result.device)) {
        return (weft_operands){.data = data, .result = result};
    }
    weft_operands staged = {.data = data, .result = result};
    weft_stage(plan, &staged);
    return staged;
}

static inline void weft_operands_end(weft_plan *plan, const weft_operands *operands)
{
    if (weft_unlikely(operands->destination.type)) {
        weft_plan_wait(plan);
        weft_plan_copy(plan, operands->destination, operands->result);
    }
}
