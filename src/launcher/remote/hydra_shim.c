#include "launcher/remote/hydra_shim.h"

#include "launcher/child.h"
#include "launcher/clock.h"
#include "launcher/descendants.h"
#include "launcher/quit.h"
#include "launcher/remote/heartbeat.h"
#include "launcher/remote/lifeline.h"
#include "launcher/remote/paced_input.h"
#include "launcher/remote/remote_rank.h"
#include "launcher/report/event_line.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_MILLISECONDS = 5000,  /* from SIGTERM to SIGKILL */
    ANSWER_MILLISECONDS = 5000, /* for the proxy to answer on PMI_FD */
};

typedef struct {
    int rank;
    pid_t monitor; /* It leads a process group, so that the proxy's signals reach only the shim. */
    bool has_ended;
    int signals;
    int64_t beat_time;
    int64_t kill_time; /* NEVER until mpirun has ended the job */
} hydra_shim;

/* MPICH's and Intel's Hydra both pass on only SIGINT, SIGQUIT, SIGTERM and SIGUSR1. */
int hydra_shim_carrier(int signal_number)
{
    if (signal_number == SIGUSR2) {
        return SIGQUIT;
    }
    return signal_number == SIGQUIT || signal_number == SIGHUP ? SIGTERM : signal_number;
}

/* A scheduler may signal each process by itself, so only the proxy's signals count. What a rank has
 * left running gets no signal, since it may be a filter that is still writing the rank's output. */
static void pass_signals_on(hydra_shim *self)
{
    struct signalfd_siginfo caught;
    while (read(self->signals, &caught, sizeof caught) == sizeof caught) {
        const int number = (int)caught.ssi_signo;
        if (number == SIGCHLD || (pid_t)caught.ssi_pid != getppid()) {
            continue;
        }
        if (!self->has_ended) {
            kill(-self->monitor, number == SIGQUIT ? SIGUSR2 : number);
        }
        if (number == SIGTERM || number == SIGINT) {
            self->kill_time = clock_earlier(self->kill_time, clock_now() + GRACE_MILLISECONDS);
        }
    }
}

/* Returns whether any child is left. */
static bool reap(hydra_shim *self)
{
    int ending;
    pid_t child;
    while ((child = waitpid(-1, &ending, WNOHANG)) > 0) {
        if (child != self->monitor) {
            continue;
        }
        self->has_ended = true;
        /* The monitor may have failed before it could report. If it has, its own report stands. */
        if (ending != 0) {
            event_line_send(EVENT_ENDED, self->rank, ending);
        }
        event_line_send(EVENT_MONITOR_GONE, self->rank, 0);
    }
    return child == 0;
}

static void wait_for_release(hydra_shim *self)
{
    while (reap(self) || self->kill_time == NEVER) {
        if (clock_now() >= self->kill_time) {
            descendants_kill();
            return;
        }
        if (clock_now() >= self->beat_time) {
            self->beat_time = heartbeat_send(self->rank);
        }
        poll(&(struct pollfd){.fd = self->signals, .events = POLLIN}, 1,
             clock_until(clock_earlier(self->beat_time, self->kill_time)));
        pass_signals_on(self);
    }
}

/* The proxy kills the host's ranks if a PMI connection that has been used is closed without this.
 * The write fails if the rank has sent it already. */
static void finalize_connection(void)
{
    static const char request[] = "cmd=finalize\n";
    const char *number = getenv("PMI_FD");
    struct pollfd connection = {.fd = number ? (int)strtol(number, NULL, 10) : -1,
                                .events = POLLIN};
    if (send(connection.fd, request, strlen(request), MSG_NOSIGNAL) < 0) {
        return;
    }
    /* Answers that the rank has left unread come first. */
    char answer[4096];
    ssize_t length = 0;
    while (!memmem(answer, length, "finalize", strlen("finalize")) &&
           poll(&connection, 1, ANSWER_MILLISECONDS) > 0) {
        length = read(connection.fd, answer, sizeof answer);
        if (length <= 0) {
            return;
        }
    }
}

/* Hydra gives the other ranks a stdin that never ends. Only rank 0's has a writer here. */
static void open_input(int rank, int ends[2])
{
    if (rank == 0) {
        require(pipe(ends), "make a pipe");
    } else {
        ends[0] = require(open("/dev/null", O_RDONLY), "open /dev/null");
        ends[1] = -1;
    }
}

static _Noreturn void serve(hydra_shim *self, int input)
{
    const group_lifeline lifeline = lifeline_tie(self->monitor);
    if (input >= 0) {
        paced_input_start_receiver(input);
    }
    wait_for_release(self);
    lifeline_untie(lifeline);
    finalize_connection();
    if (input >= 0) {
        paced_input_wait_for_end();
    }
    _exit(0);
}

void hydra_shim_start_if_asked(int *count, char ***words)
{
    if (*count < 3 || strcmp((*words)[1], HYDRA_SHIM_FLAG) != 0) {
        return;
    }
    *count -= 2;
    *words += 2;
    hydra_shim self = {
        .rank = remote_rank_number(MOST_RANKS_ON_HOSTS),
        .signals = child_catch_signals(),
        .kill_time = NEVER,
    };
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int input[2];
    open_input(self.rank, input);
    self.monitor = require(child_fork(SIGKILL), "start a process");
    setpgid(self.monitor, self.monitor);
    if (self.monitor != 0) {
        close(input[0]);
        serve(&self, input[1]);
    }
    dup2(input[0], STDIN_FILENO);
    close(input[0]);
    close(input[1]);
    close(self.signals);
}
