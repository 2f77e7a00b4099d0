/* What MPI_IN_PLACE means in each collective. It comes here as a send buffer with no type. */
#include "api/work.h"
#include "coll/coll.h"

void weft_api_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all)
{
    if (!mine.type) {
        const size_t block = all.bytes / plan->size;
        mine = weft_slice(all, plan->rank * block, block);
    }
    weft_allgather(plan, mine, all);
}

void weft_api_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming)
{
    weft_alltoall(plan, outgoing.type ? outgoing : incoming, incoming);
}

void weft_api_reduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                     const weft_reduction *reduction, int root)
{
    plan->reduction = *reduction;
    weft_reduce(plan, data.type ? data : result, result, root);
}

void weft_api_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result,
                        const weft_reduction *reduction)
{
    plan->reduction = *reduction;
    weft_allreduce(plan, data.type ? data : result, result);
}

void weft_api_reduce_scatter_block(weft_plan *plan, weft_buffer data, weft_buffer result,
                                   const weft_reduction *reduction)
{
    if (!data.type) {
        data = result;
        data.bytes *= plan->size;
    }
    plan->reduction = *reduction;
    weft_reduce_scatter_block(plan, data, result);
}
