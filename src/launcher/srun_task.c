#include "launcher/srun_task.h"

#include "launcher/child.h"
#include "launcher/quit.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIGNAL_GAP_MILLISECONDS = 200 /* between Slurm's signal to the child and that to its parent */
};

/* Takes a SIGTERM that is pending, or that comes within that time. */
static bool is_asked_to_end(int milliseconds)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    const struct timespec patience = {.tv_nsec = milliseconds * 1000000L};
    return sigtimedwait(&wanted, NULL, &patience) == SIGTERM;
}

/* Slurm signals every process of a task, one after another, so nothing needs passing on. */
static _Noreturn void answer_for(pid_t rank)
{
    /* A request that came this early may have missed the child. */
    bool asked = is_asked_to_end(0);
    if (asked) {
        kill(rank, SIGTERM);
    }
    int ending = 0;
    require(waitpid(rank, &ending, 0), "wait for the program");
    const int status = child_exit_status(ending);
    const bool like_slurm = status == STATUS_SIGNAL + SIGTERM || status == STATUS_SIGNAL + SIGKILL;
    asked = asked || is_asked_to_end(like_slurm ? SIGNAL_GAP_MILLISECONDS : 0);
    if (asked && status != 0) {
        _exit(STATUS_FAILED);
    }
    if (WIFSIGNALED(ending)) {
        quit(status, "the program was killed by signal %d (%s).", WTERMSIG(ending),
             strsignal(WTERMSIG(ending)));
    }
    _exit(status);
}

void srun_task_start(void)
{
    child_catch_signals();
    const pid_t rank = require(child_fork(SIGKILL), "start a process");
    if (rank > 0) {
        /* `scancel --signal` can send any signal, and it is for the program. */
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        answer_for(rank);
    }
    child_reset_signals();
}
