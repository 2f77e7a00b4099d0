#include "launcher/local/watchdog.h"

#include "launcher/child.h"
#include "launcher/descendants.h"
#include "launcher/quit.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void watch_supervisor(pid_t supervisor, int signals)
{
    int status = 0;
    while (waitpid(supervisor, &status, WNOHANG) == 0) {
        poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, -1);
        child_pass_on(supervisor, signals);
    }
    /* A supervisor that exits has left nothing, and any child here is one that a script started
     * before it ran `exec mpirun`. */
    if (WIFSIGNALED(status)) {
        descendants_kill();
        quit(STATUS_SIGNAL + WTERMSIG(status),
             "the job's supervisor was killed by signal %d (%s), so its ranks were ended.",
             WTERMSIG(status), strsignal(WTERMSIG(status)));
    }
    child_exit_alike(WEXITSTATUS(status));
}

job_watchdog watchdog_start(void)
{
    const job_watchdog watchdog = {getpid(), child_catch_signals()};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t supervisor = require(child_fork(SIGCHLD), "start a process");
    if (supervisor > 0) {
        watch_supervisor(supervisor, watchdog.signals);
    }
    /* With a name of its own, it survives `killall -9 mpirun` and cleans up. */
    prctl(PR_SET_NAME, "weft-supervisor");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    at_quick_exit(descendants_kill);
    return watchdog;
}
