#include "coll/algorithms.h"
#include "coll/tree.h"

/* Star allreduce: rank 0 combines every operand, and sends each rank the result. Best for short
 * data when ranks share cores. Cost: 2 * latency, and 2 * (p - 1) messages at rank 0. */
WEFT_NOINLINE void weft_allreduce_star(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (plan->rank > 0) {
        weft_plan_send(plan, data, 0);
        weft_plan_wait(plan);
        weft_plan_recv(plan, result, 0);
        return;
    }
    weft_tree tree;
    weft_tree_start(&tree, plan, data);
    weft_tree_begin(&tree, data, result);
    for (int rank = 1; rank < plan->size; rank++) {
        weft_tree_receive(&tree, rank);
    }
    for (int rank = 1; rank < plan->size; rank++) {
        weft_plan_send(plan, result, rank);
    }
}
