/* The collectives that combine data. MPI_IN_PLACE comes here as a send buffer with no type, as does
 * a buffer that this rank has no use for. */
#include "api/device_collectives.h"
#include "api/work.h"
#include "coll/coll.h"

/* Across hosts, long data and its result go in segments. */
static inline void begin(weft_plan *plan, const weft_reduction *reduction, const weft_buffer *data,
                         const weft_buffer *result)
{
    plan->reduction = *reduction;
    if (weft_unlikely(plan->map)) {
        weft_transport_expect_parts(data);
        weft_transport_expect_parts(result);
    }
}

void weft_api_reduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                     const weft_reduction *reduction, int root)
{
    if (root == MPI_PROC_NULL) {
        return;
    }
    begin(plan, reduction, &data, &result);
    data = !data.type && !plan->inter ? result : data;
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_reduce(plan, data, result, root);
    } else if (plan->inter) {
        weft_inter_reduce(plan, data, result, root);
    } else {
        weft_reduce(plan, data, result, root);
    }
}

void weft_api_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                        const weft_reduction *reduction)
{
    begin(plan, reduction, &data, &result);
    data = data.type ? data : result;
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_allreduce(plan, data, result);
    } else if (plan->inter) {
        weft_inter_allreduce(plan, data, result);
    } else {
        weft_allreduce(plan, data, result);
    }
}

void weft_api_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result,
                             const weft_reduction *reduction)
{
    begin(plan, reduction, &data.whole, &result);
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_reduce_scatter(plan, data, result);
    } else if (plan->inter) {
        weft_inter_reduce_scatter(plan, data, result);
    } else {
        weft_reduce_scatter(plan, data, result);
    }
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

static inline void scan(weft_plan *plan, weft_buffer data, weft_buffer result, bool inclusive)
{
    if (weft_unlikely(plan->minds_devices)) {
        weft_device_scan(plan, data, result, inclusive);
    } else {
        weft_scan(plan, data, result, inclusive);
    }
}

void weft_api_scan(weft_plan *plan, weft_buffer data, weft_buffer result,
                   const weft_reduction *reduction)
{
    begin(plan, reduction, &data, &result);
    scan(plan, data.type ? data : result, result, true);
}

void weft_api_exscan(weft_plan *plan, weft_buffer data, weft_buffer result,
                     const weft_reduction *reduction)
{
    begin(plan, reduction, &data, &result);
    scan(plan, data.type ? data : result, plan->rank > 0 ? result : (weft_buffer){0}, false);
}
