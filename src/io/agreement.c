#include "io/agreement.h"

#include "core/error.h"
#include "p2p/p2p.h"

#include <string.h>

void weft_plan_greatest(weft_plan *plan, int64_t *values, size_t count)
{
    weft_datatype *type = weft_datatype_predefined(MPI_INT64_T);
    const weft_buffer all = weft_buffer_of(values, count * sizeof *values, type);
    weft_plan_fail(plan, weft_reduction_of(weft_op_predefined(MPI_MAX), type, &plan->reduction));
    weft_allreduce(plan, all, all);
}

void weft_verdict_vote(weft_plan *plan, weft_verdict *verdict, int error)
{
    verdict->error = error;
    verdict->culprit = error ? plan->rank : -1;
    weft_plan_greatest(plan, &verdict->culprit, 1);
}

void weft_verdict_hear(weft_plan *plan, weft_verdict *verdict)
{
    if (verdict->culprit == plan->rank) {
        verdict->testimony.error_class = weft_error_class(verdict->error);
        strncpy(verdict->testimony.message, weft_error_message(verdict->error),
                sizeof verdict->testimony.message - 1);
        verdict->testimony.message[sizeof verdict->testimony.message - 1] = '\0';
    }
    if (verdict->culprit >= 0) {
        weft_bcast(plan, weft_bytes(&verdict->testimony, sizeof verdict->testimony),
                   (int)verdict->culprit);
    }
}

int weft_verdict_error(const weft_verdict *verdict)
{
    if (verdict->error || verdict->culprit < 0) {
        return verdict->error;
    }
    return weft_fail(verdict->testimony.error_class, "on rank %d of the file: %s",
                     (int)verdict->culprit, verdict->testimony.message);
}

static bool is_idle(const void *file)
{
    return !((const weft_file *)file)->latest;
}

int weft_file_drain(weft_file *file)
{
    return weft_wait_for(is_idle, file,
                         &(weft_request){.kind = WEFT_REQUEST_PARENT, .comm = file->comm});
}

int weft_file_plan(weft_file *file, weft_plan *plan)
{
    WEFT_TRY(weft_file_drain(file));
    return weft_plan_begin(plan, file->comm);
}

int weft_file_greatest(weft_file *file, int64_t *values, size_t count)
{
    weft_plan plan;
    WEFT_TRY(weft_file_plan(file, &plan));
    weft_plan_greatest(&plan, values, count);
    return weft_plan_finish(&plan);
}

int weft_file_agree(weft_file *file, int error)
{
    weft_verdict verdict;
    weft_plan plan;
    WEFT_TRY(weft_file_plan(file, &plan));
    weft_verdict_vote(&plan, &verdict, error);
    WEFT_TRY(weft_plan_finish(&plan));
    WEFT_TRY(weft_file_plan(file, &plan));
    weft_verdict_hear(&plan, &verdict);
    WEFT_TRY(weft_plan_finish(&plan));
    return weft_verdict_error(&verdict);
}

int weft_file_agree_on(weft_file *file, int error, const char *name, int64_t value)
{
    int64_t greatest[] = {error != MPI_SUCCESS, value, ~value};
    WEFT_TRY(weft_file_greatest(file, greatest, weft_length_of(greatest)));
    if (error || greatest[0]) {
        const int shared = weft_file_agree(file, error);
        return error ? error : shared;
    }
    if (greatest[1] != ~greatest[2]) {
        return weft_fail(MPI_ERR_NOT_SAME,
                         "the ranks passed different values of %s for \"%.256s\". Pass the same on "
                         "every rank.",
                         name, file->disk.path);
    }
    return MPI_SUCCESS;
}
