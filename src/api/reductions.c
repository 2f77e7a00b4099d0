/* The collectives that combine data. MPI_IN_PLACE comes here as a send buffer with no type, as does
 * a buffer that this rank has no use for. */
#include "api/work.h"
#include "coll/coll.h"
#include "coll/staging.h"

void weft_api_reduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                     const weft_reduction *reduction, int root)
{
    if (root == MPI_PROC_NULL) {
        return;
    }
    const bool in_place = !data.type && !plan->inter;
    const weft_operands o = weft_operands_begin(plan, reduction, in_place ? result : data, result);
    if (plan->inter) {
        weft_inter_reduce(plan, o.data, o.result, root);
    } else {
        weft_reduce(plan, o.data, o.result, root);
    }
    weft_operands_end(plan, &o);
}

void weft_api_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                        const weft_reduction *reduction)
{
    const weft_operands o = weft_operands_begin(plan, reduction, data.type ? data : result, result);
    if (plan->inter) {
        weft_inter_allreduce(plan, o.data, o.result);
    } else {
        weft_allreduce(plan, o.data, o.result);
    }
    weft_operands_end(plan, &o);
}

void weft_api_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result,
                             const weft_reduction *reduction)
{
    const weft_operands o = weft_operands_begin(plan, reduction, data.whole, result);
    data.whole = o.data;
    if (plan->inter) {
        weft_inter_reduce_scatter(plan, data, o.result);
    } else {
        weft_reduce_scatter(plan, data, o.result);
    }
    weft_operands_end(plan, &o);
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
    const weft_operands o = weft_operands_begin(plan, reduction, data.type ? data : result, result);
    weft_scan(plan, o.data, o.result, true);
    weft_operands_end(plan, &o);
}

void weft_api_exscan(weft_plan *plan, weft_buffer data, weft_buffer result,
                     const weft_reduction *reduction)
{
    const weft_operands o = weft_operands_begin(plan, reduction, data.type ? data : result,
                                                plan->rank > 0 ? result : (weft_buffer){0});
    weft_scan(plan, o.data, o.result, false);
    weft_operands_end(plan, &o);
}
