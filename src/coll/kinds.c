#include "coll/kinds.h"

#include "base/hash.h"
#include "coll/coll.h"
#include "coll/steps.h"

/* It lasts as long as the plan. */
typedef struct weft_kinds {
    int32_t own; /* whether this rank has device data */
    int32_t any;
    weft_plan *plan;
    weft_reduction reductions[2]; /* the question's, and then the call's */

    int left;                     /* runs of the body */
    size_t branch;                /* of the latest run, or 0 */
    uint64_t stages[WEFT_SCOPES]; /* the plan's, to go on with */
} weft_kinds;

static void use_reduction(void *argument, int which)
{
    weft_kinds *kinds = argument;
    kinds->plan->reduction = kinds->reductions[which];
}

/* A plan has one reduction, which a recorded plan must also change as it is played. */
static void change_reduction(weft_plan *plan, int which)
{
    use_reduction(plan->kinds, which);
    if (plan->recording) {
        weft_plan_call(plan, use_reduction, plan->kinds, which);
    }
}

bool weft_kinds_ask(weft_plan *plan, bool on_device)
{
    weft_kinds *kinds = weft_plan_scratch(plan, weft_bytes(NULL, sizeof *kinds)).base;
    if (plan->broken) {
        return false;
    }
    weft_datatype *type = weft_datatype_predefined(MPI_INT32_T);
    *kinds =
        (weft_kinds){.own = on_device, .plan = plan, .left = plan->recording && !on_device ? 2 : 1};
    plan->kinds = kinds;
    kinds->reductions[1] = plan->reduction;
    weft_plan_fail(plan, weft_reduction_of(weft_op_predefined(MPI_MAX), type, kinds->reductions));
    change_reduction(plan, 0);
    weft_allreduce(plan, weft_buffer_of(&kinds->own, sizeof kinds->own, type),
                   weft_buffer_of(&kinds->any, sizeof kinds->any, type));
    weft_plan_wait(plan);
    change_reduction(plan, 1);

    /* Not every rank goes through the run for host data, so its stages are numbered apart. */
    for (int scope = 0; scope < WEFT_SCOPES; scope++) {
        kinds->stages[scope] = ++plan->stages[scope];
        plan->stages[scope] = weft_mix(plan->stages[scope]);
    }
    return weft_kinds_next(plan);
}

/* A rank's error reaches all others with the answer, and then none runs the body. */
bool weft_kinds_next(weft_plan *plan)
{
    weft_kinds *kinds = plan->kinds;
    if (kinds->branch) {
        weft_plan_wait(plan);
        weft_plan_end_branch(plan, kinds->branch);
    }
    if (kinds->left == 0 || (!plan->recording && plan->request->error)) {
        memcpy(plan->stages, kinds->stages, sizeof plan->stages);
        plan->devices = false;
        plan->kinds = NULL;
        return false;
    }
    plan->devices = plan->recording ? kinds->left == 1 : kinds->any;
    kinds->branch = plan->recording ? weft_plan_branch(plan, &kinds->any, plan->devices) : 0;
    kinds->left--;
    return true;
}
