/* The blocking and split forms of reading and writing. */
#include "api/files.h"
#include "api/status.h"
#include "io/agreement.h"

static int finish(weft_file *file, weft_started_access started, MPI_Status *status)
{
    const int error = weft_finish(started.request, status);
    if (error) {
        weft_access_rewind(file, &started);
    }
    return error;
}

int weft_file_access_at(int how, weft_file *file, int64_t offset, weft_buffer data,
                        MPI_Status *status, int refusal)
{
    weft_started_access started;
    refusal = weft_access_begin(how, file, offset, data, &started, refusal);
    if (!refusal) {
        return finish(file, started, status);
    }
    if (how & WEFT_ALL) {
        weft_file_drain(file);
    }
    weft_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    return refusal;
}

int weft_file_begin_at(int how, weft_file *file, int64_t offset, weft_buffer data, int refusal)
{
    if (file->split.request && !refusal) {
        refusal =
            weft_fail(MPI_ERR_OTHER,
                      "\"%.256s\" has a split collective under way. End that one first, or use "
                      "the nonblocking calls.",
                      file->disk.path);
    }
    WEFT_TRY(weft_access_begin(how | WEFT_NONBLOCKING, file, offset, data, &file->split, refusal));
    file->split_how = how;
    return MPI_SUCCESS;
}

int weft_file_end(int how, weft_file *file, MPI_Status *status)
{
    const weft_started_access started = file->split;
    if (!started.request || file->split_how != how) {
        return weft_fail(MPI_ERR_OTHER,
                         "\"%.256s\" has no such split collective under way. Call the matching "
                         "_begin function first.",
                         file->disk.path);
    }
    file->split.request = NULL;
    return finish(file, started, status);
}
