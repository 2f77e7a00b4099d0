#include "io/agreement.h"

#include "base/error.h"
#include "comm/agreement.h"
#include "p2p/p2p.h"

static bool is_idle(const void *context)
{
    const weft_file *file = context;
    return !file->last_independent && !file->last_collective;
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
    weft_allreduce_numbers(&plan, MPI_MAX, values, count);
    return weft_plan_finish(&plan);
}

int weft_file_agree(weft_file *file, int error)
{
    WEFT_TRY(weft_file_drain(file));
    return weft_agree(file->comm, error);
}

int weft_file_agree_on(weft_file *file, int error, const char *name, int64_t value)
{
    int64_t greatest[] = {error != MPI_SUCCESS, value, ~value};
    WEFT_TRY(weft_file_greatest(file, greatest, weft_length_of(greatest)));
    if (error || greatest[0]) {
        weft_keep_first(&error, weft_file_agree(file, error));
        return error;
    }
    if (greatest[1] != ~greatest[2]) {
        return weft_fail(MPI_ERR_NOT_SAME,
                         "the ranks passed different values of %s for \"%.256s\". Pass the same on "
                         "every rank.",
                         name, file->disk.path);
    }
    return MPI_SUCCESS;
}
