/* What the supervisor hears from other threads, and from ranks that could not start. Events travel
 * through one pipe, so the job's state belongs to one thread and needs no lock. */
#pragma once

#include "base/base.h"

typedef enum {
    EVENT_CANNOT_START, /* value: errno */
    EVENT_INITIALIZED,
    EVENT_FINALIZED,
    EVENT_ABORTED,        /* value: the code */
    EVENT_AWAITS,         /* value: a rank that is to start MPI, or -1 if all are to join */
    EVENT_DISCONNECTED,   /* without having finalized */
    EVENT_SERVER_CRASHED, /* with no rank */
    EVENT_SPAWN,          /* with no rank; value: a request for spawned_jobs_start */
    EVENT_OUTPUT_ENDED,   /* with no rank; value: errno of a failed write, or 0 */
    EVENT_READER_LEFT,    /* with no rank: that of stdout, and the other launcher goes on writing */

    /* Kinds that come only from the monitors of remote ranks (report/event_line.h). */
    EVENT_ENDED,             /* value: the status from waitpid */
    EVENT_SPAWNED_STARTED,   /* value: a number for the spawned job, whose rank this is */
    EVENT_SPAWNED_SUCCEEDED, /* value: as for EVENT_SPAWNED_STARTED */
    EVENT_SPAWNED_FAILED,    /* value: the status from waitpid of the rank's own mpirun */

    /* Kinds that come only from the shims under Hydra (remote/hydra_shim.h). */
    EVENT_ALIVE,
    EVENT_MONITOR_GONE,
    EVENT_INPUT_TAKEN, /* value: how many bytes in all */
} event_kind;

typedef struct {
    event_kind kind;
    int rank;
    int value;
} job_event;

/* Makes the pipe. Returns a descriptor that is readable while an event is waiting. */
int event_open(void);

/* May be called from any thread, and between fork and exec. */
void event_post(event_kind kind, int rank, int value);

/* Takes the oldest event, if there is one. Never waits. */
bool event_take(job_event *event);
