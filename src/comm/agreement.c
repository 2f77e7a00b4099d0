#include "comm/agreement.h"

#include "base/error.h"
#include "base/lock.h"
#include "coll/coll.h"

#include <stdio.h>

void weft_failure_vote(weft_plan *plan, int error, weft_failure *failure)
{
    *failure = (weft_failure){.rank = error ? plan->rank : -1};
    weft_allreduce_numbers(plan, MPI_MAX, &failure->rank, 1);
}

void weft_failure_explain(weft_plan *plan, int error, weft_failure *failure)
{
    if (failure->rank == plan->rank) {
        WEFT_HOLD_LASTING_LOCK(); /* which keeps the message from being written over */
        failure->reason.error_class = weft_error_class(error);
        snprintf(failure->reason.message, sizeof failure->reason.message, "%s",
                 weft_error_message(error));
    }
    if (failure->rank >= 0) {
        weft_bcast(plan, weft_bytes(&failure->reason, sizeof failure->reason), (int)failure->rank);
    }
}

int weft_failure_find(weft_comm *comm, int error, weft_failure *failure)
{
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    weft_failure_vote(&plan, error, failure);
    WEFT_TRY(weft_plan_finish(&plan));
    if (failure->rank < 0) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(weft_plan_begin(&plan, comm));
    weft_failure_explain(&plan, error, failure);
    return weft_plan_finish(&plan);
}

int weft_failure_error(const weft_failure *failure, const char *whose)
{
    if (failure->rank < 0) {
        return MPI_SUCCESS;
    }
    return weft_fail(failure->reason.error_class, "on rank %d of %s: %s", (int)failure->rank, whose,
                     failure->reason.message);
}

int weft_agree(weft_comm *comm, int error)
{
    weft_failure failure;
    WEFT_TRY(weft_failure_find(comm, error, &failure));
    return error ? error : weft_failure_error(&failure, weft_object_noun(weft_comm_known_as(comm)));
}
