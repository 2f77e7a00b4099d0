#include "launcher/child.h"

#include "launcher/quit.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static bool under_nohup;
static bool interrupted;

int child_catch_signals(void)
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
    return require(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals");
}

void child_reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        signal(number, number == SIGHUP && under_nohup ? SIG_IGN : SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

pid_t child_fork(int death_signal)
{
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, death_signal);
        if (getppid() != parent) {
            _exit(STATUS_FAILED);
        }
    }
    return child;
}

void child_start_thread(void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, argument);
    require(errno ? -1 : 0, "start a thread");
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int child_pass_on(pid_t child, int signals)
{
    struct signalfd_siginfo caught;
    if (read(signals, &caught, sizeof caught) != sizeof caught) {
        return 0;
    }
    /* What is typed at the terminal has reached the whole process group already. */
    const int number = (int)caught.ssi_signo;
    const bool typed = caught.ssi_code == SI_KERNEL && number != SIGHUP;
    if (child && !typed && number != SIGCHLD) {
        kill(child, number);
    }
    interrupted |= typed && number == SIGINT;
    return number;
}

void child_exit_alike(int status)
{
    /* A shell stops its script or loop only if the command itself dies of the Ctrl-C. */
    if (interrupted) {
        child_reset_signals();
        raise(SIGINT);
    }
    _exit(status);
}

int child_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}
