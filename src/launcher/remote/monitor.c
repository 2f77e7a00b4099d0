#include "launcher/remote/monitor.h"

#include "base/hash.h"
#include "base/random.h"
#include "launcher/child.h"
#include "launcher/deadlines.h"
#include "launcher/quit.h"
#include "launcher/remote/lifeline.h"
#include "launcher/remote/monitor_output.h"
#include "launcher/report/event_line.h"
#include "launcher/report/shared_input.h"
#include "runtime/monitor.h"
#include "runtime/pmi/variables.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FAILURE_LINGER_MILLISECONDS = 100, /* It is short, so that the cause is reported first. */
    SIGNAL_GAP_MILLISECONDS = 200, /* between Slurm's signal to the child and that to its parent */
};

typedef struct {
    int rank;
    int program;
    pid_t process;
    int signals;
    int listener;
    group_lifeline lifeline;
    bool signals_come_to_group;
    bool spawned; /* Its rank is not one of mpirun's job. */
    bool asked_to_end;
    bool has_reported;
    weft_monitor_news latest; /* what the rank has last reported, if it has */
} rank_monitor;

static uint64_t job_number(void)
{
    const char *name = getenv("PMIX_NAMESPACE");
    return weft_hash_text(name ? name : weft_pmi_connection_name().text);
}

/* Other users cannot guess the name, and so cannot take it first. */
static int listen_for_rank(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *name = address.sun_path + 1;
    sprintf(name, "%016" PRIx64 ".weft.%016" PRIx64, job_number(), weft_random());
    const int listener =
        require(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "make a socket");
    require(bind(listener, (struct sockaddr *)&address, sizeof address), "name a socket");
    require(listen(listener, SOMAXCONN), "listen on a socket");
    setenv(WEFT_MONITOR_VARIABLE, name, true);
    return listener;
}

static bool is_own_user(int connection)
{
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

static void read_rank_message(rank_monitor *self)
{
    static const event_kind events[] = {
        [WEFT_MONITOR_JOINED] = EVENT_INITIALIZED,
        [WEFT_MONITOR_LEFT] = EVENT_FINALIZED,
        [WEFT_MONITOR_ABORTED] = EVENT_ABORTED,
        [WEFT_MONITOR_AWAITS] = EVENT_AWAITS,
        [WEFT_MONITOR_SPAWNED_FAILED] = EVENT_SPAWNED_FAILED,
    };
    const int connection = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
    weft_monitor_message message;
    if (is_own_user(connection) && read(connection, &message, sizeof message) == sizeof message &&
        message.news < weft_length_of(events)) {
        self->has_reported = true;
        self->latest = message.news <= WEFT_MONITOR_ABORTED ? message.news : self->latest;
        if (message.news == WEFT_MONITOR_ABORTED) {
            monitor_output_catch_up(); /* The launcher is about to kill this process too. */
        }
        if (!self->spawned) {
            event_line_send(events[message.news], self->rank, message.code);
        }
        send(connection, &self->program, sizeof self->program, MSG_NOSIGNAL);
    }
    close(connection);
}

/* prterun's daemon and Hydra's shim signal the monitor's process group, which the program may have
 * left, as timeout(1) does. Slurm signals each process. */
static void pass_on(const rank_monitor *self, const struct signalfd_siginfo *caught)
{
    const pid_t group = getpgid(self->process);
    if (self->signals_come_to_group && (pid_t)caught->ssi_pid == getppid() && group > 1 &&
        group != getpgrp()) {
        kill(-group, (int)caught->ssi_signo);
    }
}

static void read_signals(rank_monitor *self)
{
    struct signalfd_siginfo caught;
    while (read(self->signals, &caught, sizeof caught) == sizeof caught) {
        self->asked_to_end |= caught.ssi_signo == SIGTERM;
        pass_on(self, &caught);
    }
}

/* Forks, and returns whether this is the monitor. It outlives whatever signal is meant for the
 * program. */
static bool fork_rank(rank_monitor *self)
{
    self->signals = child_catch_signals();
    self->process = require(child_fork(SIGKILL), "start a process");
    if (self->process == 0) {
        child_reset_signals();
        return false;
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    require(signalfd(self->signals, &all, 0), "watch for signals");
    self->lifeline = lifeline_tie(self->process);
    /* A request that came this early may have missed the child. */
    read_signals(self);
    if (self->asked_to_end) {
        kill(self->process, SIGTERM);
    }
    return true;
}

/* Returns the rank's wait status. */
static int wait_for_rank(rank_monitor *self)
{
    struct pollfd watched[] = {
        {.fd = self->signals, .events = POLLIN},
        {.fd = self->listener, .events = POLLIN},
    };
    int ending = 0;
    while (require(waitpid(self->process, &ending, WNOHANG), "wait for the program") == 0) {
        poll(watched, weft_length_of(watched), -1);
        read_signals(self);
        if (watched[1].revents) {
            read_rank_message(self);
        }
    }
    read_signals(self);
    if (!self->asked_to_end && child_exit_status(ending) == STATUS_SIGNAL + SIGTERM) {
        poll(watched, 1, SIGNAL_GAP_MILLISECONDS);
        read_signals(self);
    }
    if (!self->asked_to_end) {
        lifeline_untie(self->lifeline);
    }
    const bool is_needed = self->has_reported && self->latest != WEFT_MONITOR_LEFT;
    const bool is_urgent = is_needed || self->asked_to_end;
    monitor_output_await_end(clock_now() +
                             (is_urgent ? FAILURE_LINGER_MILLISECONDS : LINGER_MILLISECONDS));
    const int lost = monitor_output_catch_up();
    if (lost) {
        dprintf(STDERR_FILENO, "mpirun: %ssome output was lost: %s. Send it somewhere else.\n",
                quit_context, strerror(lost));
        ending = ending ? ending : W_EXITCODE(STATUS_FAILED, 0);
    }
    if (WIFSIGNALED(ending) && !self->asked_to_end) {
        dprintf(STDERR_FILENO, "mpirun: %sthe program was killed by signal %d (%s).\n",
                quit_context, WTERMSIG(ending), strsignal(WTERMSIG(ending)));
    }
    return ending;
}

static int status_of(const rank_monitor *self, int ending)
{
    const bool is_in_mpi = self->has_reported && self->latest == WEFT_MONITOR_JOINED;
    return ending == 0 && is_in_mpi ? STATUS_FAILED : child_exit_status(ending);
}

/* The other launcher ends the whole job if the monitor fails. */
static _Noreturn void conclude(const rank_monitor *self, int ending)
{
    const bool has_finalized = self->has_reported && self->latest == WEFT_MONITOR_LEFT;
    const int status = status_of(self, ending);
    /* A rank that the other launcher has ended is no cause of the job's failure. */
    if (status != 0 && self->asked_to_end) {
        _exit(status);
    }
    event_line_send(EVENT_ENDED, self->rank, ending);
    /* After MPI_Finalize the others need nothing of this rank, and may be saving their results. */
    _exit(has_finalized && WIFEXITED(ending) ? 0 : status);
}

void monitor_start(int rank, int program, bool signals_come_to_group)
{
    rank_monitor self = {
        .rank = rank,
        .program = program,
        .listener = listen_for_rank(),
        .signals_come_to_group = signals_come_to_group,
    };
    if (fork_rank(&self)) {
        /* Threads start only now, so that the child cannot inherit a lock that one of them holds.
         */
        monitor_output_start();
        shared_input_start();
        conclude(&self, wait_for_rank(&self));
    }
}

void monitor_start_spawned(int rank)
{
    rank_monitor self = {
        .rank = rank,
        .program = -1,
        .listener = listen_for_rank(),
        .signals_come_to_group = true,
        .spawned = true,
    };
    const int job = (int)(job_number() & INT32_MAX);
    event_line_send(EVENT_SPAWNED_STARTED, rank, job);
    if (fork_rank(&self)) {
        const int status = status_of(&self, wait_for_rank(&self));
        if (status == 0) {
            event_line_send(EVENT_SPAWNED_SUCCEEDED, rank, job);
        }
        _exit(status);
    }
}
