#include "coll/staging.h"

#include "coll/kinds.h"

static weft_buffer on_host(weft_plan *plan, weft_buffer like)
{
    like.device = NULL;
    return weft_plan_scratch(plan, like);
}

WEFT_NOINLINE void weft_stage(weft_plan *plan, weft_operands *operands)
{
    const weft_buffer data = operands->data;
    const weft_buffer result = operands->result;
    if (!data.type || data.bytes > weft_longest_of_any_kind(plan)) {
        return;
    }
    if (data.device) {
        operands->data = on_host(plan, data);
        weft_plan_copy(plan, operands->data, data);
    }
    if (result.device) {
        operands->destination = result;
        operands->result = weft_same_place(&data, &result)
                               ? weft_slice(operands->data, 0, result.bytes)
                               : on_host(plan, result);
    }
}
