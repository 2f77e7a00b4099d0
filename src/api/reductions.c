/* The collectives that combine data. MPI_IN_PLACE comes here as a send buffer with no type, as does
 * a buffer that this rank has no use for. */
#include "api/work.h"
#include "coll/coll.h"
#include "coll/kinds.h"
#include "coll/staging.h"

static bool on_device(const weft_operands *operands)
{
    return operands->data.device || operands->result.device;
}

void weft_api_reduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                     const weft_reduction *reduction, int root)
{
    if (root == MPI_PROC_NULL) {
        return;
    }
    const bool in_place = !data.type && !plan->inter;
    const weft_operands operands =
        weft_operands_begin(plan, reduction, in_place ? result : data, result);
    WEFT_FOR_KIND_OF_MEMORY(plan, operands.data.bytes, on_device(&operands)) {
        if (plan->inter) {
            weft_inter_reduce(plan, operands.data, operands.result, root);
        } else {
            weft_reduce(plan, operands.data, operands.result, root);
        }
    }
    weft_operands_end(plan, &operands);
}

void weft_api_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                        const weft_reduction *reduction)
{
    const weft_operands operands =
        weft_operands_begin(plan, reduction, data.type ? data : result, result);
    WEFT_FOR_KIND_OF_MEMORY(plan, operands.data.bytes, on_device(&operands)) {
        if (plan->inter) {
            weft_inter_allreduce(plan, operands.data, operands.result);
        } else {
            weft_allreduce(plan, operands.data, operands.result);
        }
    }
    weft_operands_end(plan, &operands);
}

void weft_api_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result,
                             const weft_reduction *reduction)
{
    const weft_operands operands = weft_operands_begin(plan, reduction, data.whole, result);
    data.whole = operands.data;
    WEFT_FOR_KIND_OF_MEMORY(plan, operands.data.bytes, on_device(&operands)) {
        if (plan->inter) {
            weft_inter_reduce_scatter(plan, data, operands.result);
        } else {
            weft_reduce_scatter(plan, data, operands.result);
        }
    }
    weft_operands_end(plan, &operands);
}

void weft_api_reduce_scatter_block(weft_plan *plan, weft_buffer data, weft_buffer result,
                                   const weft_reduction *reduction)
{
    if (!data.type) {
        data = result;
        data.bytes *= plan->size;
    }
    weft_api_reduce_scatter(plan, weft_equal_blocks(data, result.bytes), result, reduction);
}

void weft_api_scan(weft_plan *plan, weft_buffer data, weft_buffer result,
                   const weft_reduction *reduction)
{
    const weft_operands operands =
        weft_operands_begin(plan, reduction, data.type ? data : result, result);
    WEFT_FOR_KIND_OF_MEMORY(plan, operands.data.bytes, on_device(&operands)) {
        weft_scan(plan, operands.data, operands.result, true);
    }
    weft_operands_end(plan, &operands);
}

void weft_api_exscan(weft_plan *plan, weft_buffer data, weft_buffer result,
                     const weft_reduction *reduction)
{
    const weft_operands operands = weft_operands_begin(plan, reduction, data.type ? data : result,
                                                       plan->rank > 0 ? result : (weft_buffer){0});
    WEFT_FOR_KIND_OF_MEMORY(plan, operands.data.bytes, on_device(&operands)) {
        weft_scan(plan, operands.data, operands.result, false);
    }
    weft_operands_end(plan, &operands);
}
