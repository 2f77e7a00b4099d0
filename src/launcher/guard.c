#include "launcher/guard.h"

#include "launcher/descendants.h"
#include "launcher/quit.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static bool under_nohup;

sigset_t guard_block_signals(void)
{
    static const int handled[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t index = 0; index < weft_length_of(handled); index++) {
        sigaddset(&set, handled[index]);
    }
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    under_nohup = hangup.sa_handler == SIG_IGN;
    if (!under_nohup) {
        sigaddset(&set, SIGHUP);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    return set;
}

void guard_reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        signal(number, number == SIGHUP && under_nohup ? SIG_IGN : SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void guard(pid_t supervisor, const sigset_t *signals)
{
    bool interrupted = false;
    int status = 0;
    while (waitpid(supervisor, &status, WNOHANG) == 0) {
        siginfo_t info;
        const int number = sigwaitinfo(signals, &info);
        if (number < 0 || number == SIGCHLD) {
            continue;
        }
        /* What is typed at the terminal has reached the whole process group already. */
        const bool typed = info.si_code == SI_KERNEL && number != SIGHUP;
        if (!typed) {
            kill(supervisor, number);
        }
        interrupted |= typed && number == SIGINT;
    }
    /* A supervisor that exits has left nothing, and any child here is one that a script started
     * before it ran `exec mpirun`. */
    if (WIFSIGNALED(status)) {
        descendants_kill();
        quit(STATUS_SIGNAL + WTERMSIG(status),
             "the job's supervisor was killed by signal %d (%s), so its ranks were ended.",
             WTERMSIG(status), strsignal(WTERMSIG(status)));
    }
    /* A shell stops its script or loop only if the command itself dies of the Ctrl-C. */
    if (interrupted) {
        guard_reset_signals();
        raise(SIGINT);
    }
    _exit(WEXITSTATUS(status));
}

job_guard guard_start(void)
{
    const sigset_t signals = guard_block_signals();
    const pid_t process = getpid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t supervisor = require(fork(), "start a process");
    if (supervisor > 0) {
        guard(supervisor, &signals);
    }
    /* With a name of its own, it survives `killall -9 mpirun` and cleans up. */
    prctl(PR_SET_NAME, "weft-supervisor");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    at_quick_exit(descendants_kill);
    const int descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return (job_guard){process, require(descriptor, "watch for signals")};
}
