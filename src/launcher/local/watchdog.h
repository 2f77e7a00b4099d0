/* mpirun is two processes, so that either can end the job when the other is killed outright. The
 * watchdog is the one that the user started; its child, the supervisor, does all the work.
 *
 * Both, and the ranks, stay in the caller's process group. So rank 0 can read the terminal, and
 * Ctrl-C, Ctrl-Z, fg and bg act on the whole job. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct {
    pid_t process;
    int signals; /* a signalfd that does not block; SIGCHLD also comes when the watchdog dies */
} job_watchdog;

/* Forks, and returns only in the supervisor. The watchdog passes its signals to the supervisor, and
 * exits with its status. */
job_watchdog watchdog_start(void);
