/* When mpirun gives a job to srun or prterun, the PMIx server is theirs, and they do not tell
 * mpirun what a rank has done with it. So the rank also tells its monitor
 * (launcher/remote/monitor.h). A process that has no monitor tells nobody. */
#pragma once

#include "base/base.h"

/* Names the monitor's abstract socket. The name begins with the 16 hexadecimal digits of
 * the hash of the job's name, so that the ranks of another job, which may inherit it, pass it over.
 */
#define WEFT_MONITOR_VARIABLE "WEFT_MONITOR"

/* Under prterun, the path of mpirun, which with this flag and a program's words becomes the monitor
 * of a spawned process. */
#define WEFT_MPIRUN_VARIABLE "WEFT_MPIRUN"
#define WEFT_SPAWNED_FLAG "--as-spawned"

typedef enum {
    WEFT_MONITOR_JOINED,
    WEFT_MONITOR_LEFT,
    WEFT_MONITOR_ABORTED,

    /* These leave the rank's state as it is. */
    WEFT_MONITOR_AWAITS,
    WEFT_MONITOR_SPAWNED_FAILED,
} weft_monitor_news;

/* Each has a connection of its own. Once the monitor has passed it on, it answers with an int: the
 * number of this rank's program in `a : b`. */
typedef struct {
    weft_monitor_news news;
    int code; /* of an abort, the rank that is awaited, or a wait status */
} weft_monitor_message;

/* Says that this process has joined the PMIx job or PMI-1 connection of that name. Returns the
 * answer, or -1. */
int weft_monitor_join(const char *job);

/* Whether this process has joined a monitor that prterun runs. */
bool weft_monitor_is_under_prterun(void);

void weft_monitor_leave(void);

/* Returns whether there is a monitor, in which case mpirun ends the job. */
bool weft_monitor_abort(int code);

/* As weft_runtime_tell_awaited. Returns whether there is a monitor. */
bool weft_monitor_tell_awaited(int rank);

/* Under PMI-1 a rank's spawned jobs run under an mpirun of its own (runtime/launcher.h). This says
 * that it has failed, with that status from waitpid. */
void weft_monitor_tell_spawned_failure(int wait_status);
