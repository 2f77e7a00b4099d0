/* The ranks that run with checks: those of this job. */
#include "check/parts.h"

weft_comm *weft_check_job;

int weft_job_tell_all(weft_comm *job, uint32_t topic)
{
    for (int rank = 1; rank < job->size; rank++) {
        WEFT_TRY(weft_control_send(NULL, job, rank, topic, NULL, 0));
    }
    return MPI_SUCCESS;
}

int weft_job_await(const weft_comm *job, int rank, uint32_t topic, weft_message **control)
{
    while (!(*control = weft_control_find(job, rank, topic))) {
        WEFT_TRY(weft_progress_once());
    }
    return MPI_SUCCESS;
}
