#include "coll/kinds.h"

#include "base/hash.h"
#include "coll/coll.h"
#include "coll/steps.h"

typedef struct weft_answer {
    int32_t own;
    int32_t any;
    weft_plan *plan;
    weft_reduction reductions[2]; /* the question's, and then the call's */
} weft_answer;

static void use_reduction(void *argument, int which)
{
    weft_answer *answer = argument;
    answer->plan->reduction = answer->reductions[which];
}

/* A plan has one reduction, which a recorded plan must also change as it is played. */
static void change_reduction(weft_plan *plan, weft_answer *answer, int which)
{
    use_reduction(answer, which);
    if (plan->recording) {
        weft_plan_call(plan, use_reduction, answer, which);
    }
}

weft_kinds weft_kinds_ask(weft_plan *plan, bool on_device)
{
    weft_answer *answer = weft_plan_scratch(plan, weft_bytes(NULL, sizeof *answer)).base;
    if (plan->broken) {
        return (weft_kinds){0};
    }
    weft_datatype *type = weft_datatype_predefined(MPI_INT32_T);
    *answer = (weft_answer){.own = on_device, .plan = plan};
    answer->reductions[1] = plan->reduction;
    weft_plan_fail(plan, weft_reduction_of(weft_op_predefined(MPI_MAX), type, answer->reductions));
    change_reduction(plan, answer, 0);
    weft_allreduce(plan, weft_buffer_of(&answer->own, sizeof answer->own, type),
                   weft_buffer_of(&answer->any, sizeof answer->any, type));
    weft_plan_wait(plan);
    change_reduction(plan, answer, 1);

    /* Not every rank goes through the run for host data, so its stages are numbered apart. */
    weft_kinds kinds = {.left = plan->recording && !on_device ? 2 : 1, .answer = answer};
    for (int scope = 0; scope < WEFT_SCOPES; scope++) {
        kinds.stages[scope] = ++plan->stages[scope];
        plan->stages[scope] = weft_mix(plan->stages[scope]);
    }
    return kinds;
}

/* A rank's error reaches all others with the answer, and then none runs the body. */
bool weft_kinds_branch(weft_plan *plan, weft_kinds *kinds)
{
    if (kinds->branch) {
        weft_plan_wait(plan);
        weft_plan_end_branch(plan, kinds->branch);
    }
    if (kinds->left == 0 || (!plan->recording && plan->request->error)) {
        memcpy(plan->stages, kinds->stages, sizeof plan->stages);
        plan->devices = false;
        return false;
    }
    plan->devices = plan->recording ? kinds->left == 1 : kinds->answer->any;
    kinds->branch =
        plan->recording ? weft_plan_branch(plan, &kinds->answer->any, plan->devices) : 0;
    kinds->left--;
    return true;
}
