/* When mpirun next acts on a job. A job that must end is first left alone for a moment, then asked
 * to end, and then killed. */
#pragma once

#include "launcher/clock.h"

enum {
    LINGER_MILLISECONDS = 2000 /* for processes that no MPI rank is waiting for */
};

typedef struct {
    int64_t timeout_time; /* of --timeout */
    int64_t ask_time;
    int64_t kill_time; /* NEVER until the job has been asked to end */
    bool stopped;      /* by a signal to mpirun, or by --timeout */
} job_deadlines;

static inline job_deadlines deadlines_new(int timeout_seconds)
{
    return (job_deadlines){
        .timeout_time = clock_after_limit(timeout_seconds),
        .ask_time = NEVER,
        .kill_time = NEVER,
    };
}

/* Once mpirun has asked, how a rank ends is mpirun's doing and says nothing about the job. */
static inline bool has_asked_to_end(const job_deadlines *deadlines)
{
    return deadlines->kill_time != NEVER;
}
