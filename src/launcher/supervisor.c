#include "launcher/supervisor.h"

#include "launcher/adoption.h"
#include "launcher/clock.h"
#include "launcher/deadlock.h"
#include "launcher/descendants.h"
#include "launcher/guard.h"
#include "launcher/offspring.h"
#include "launcher/placement.h"
#include "launcher/quit.h"
#include "launcher/server.h"
#include "launcher/spawn.h"
#include "launcher/streams.h"
#include "launcher/verdict.h"
#include "launcher/view.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* A job that must end is first left alone for a moment, then asked to end, and then killed. */
enum {
    SETTLE_MILLISECONDS = 100,  /* for the other ranks to say what they know of a failure */
    LINGER_MILLISECONDS = 2000, /* for processes that no MPI rank is waiting for */
    GRACE_MILLISECONDS = 1000,
    TERMINATE_GRACE_MILLISECONDS = 5000, /* SIGTERM is often the cue for a checkpoint */
    OUTPUT_MILLISECONDS = 1000,          /* for a slow reader, once the job has been stopped */
};

typedef struct {
    pid_t process; /* 0 unless it is running */
    rank_program *program;
} rank_record;

typedef struct {
    const job_description *job;
    int size;
    rank_record *ranks;
    hwloc_topology_t topology;
    hwloc_cpuset_t *processors;
    job_guard guard;
    int events;
    int lifeline; /* to an adopted rank while it runs, and otherwise -1 */
    job_streams streams;
    job_verdict verdict;
    deadlock_watch deadlock;

    int running_ranks;
    bool has_processes;
    int running_relays;
    int output_error;

    int64_t timeout_time;
    int64_t ask_time;
    int64_t kill_time; /* NEVER until the processes have been asked to end */
    bool stopped;      /* by a signal or the time-out */
} supervisor;

/* From then on, how a rank ends is mpirun's doing and says nothing about the job. */
static bool has_asked_to_end(const supervisor *self)
{
    return self->kill_time != NEVER;
}

static void read_events(supervisor *self)
{
    job_event event;
    while (event_take(&event)) {
        if (event.kind == EVENT_OUTPUT_ENDED) {
            self->running_relays--;
            if (event.value != 0 && event.value != EPIPE) {
                self->output_error = event.value;
            }
        } else if (event.kind == EVENT_SPAWN) {
            offspring_start(event.value, self->job->tag_output);
        } else if (event.kind == EVENT_CANNOT_START) {
            verdict_cannot_start(&self->verdict, self->ranks[event.rank].program->words[0],
                                 event.value);
        } else if (event.rank < self->size && !has_asked_to_end(self)) {
            verdict_hear(&self->verdict, event);
        }
    }
}

static void read_signals(supervisor *self)
{
    struct signalfd_siginfo info;
    while (read(self->guard.signals, &info, sizeof info) == sizeof info) {
        const int number = (int)info.ssi_signo;
        if (number == SIGCHLD) {
            continue;
        }
        /* One that is not from the guard was sent to the process group, ranks included. */
        if ((pid_t)info.ssi_pid == self->guard.process) {
            descendants_signal(number);
        }
        if (number == SIGUSR1 || number == SIGUSR2) {
            continue;
        }
        if (!has_asked_to_end(self)) {
            verdict_signalled(&self->verdict, number);
        }
        const int grace = number == SIGTERM ? TERMINATE_GRACE_MILLISECONDS : GRACE_MILLISECONDS;
        self->kill_time = clock_earlier(self->kill_time, clock_now() + grace);
        self->stopped = true;
    }
}

static void note_end(supervisor *self, int rank, int wait_status)
{
    self->ranks[rank].process = 0;
    self->running_ranks--;
    if (!has_asked_to_end(self)) {
        verdict_rank_ended(&self->verdict, rank, wait_status);
    }
}

static void reap(supervisor *self)
{
    int status;
    pid_t process;
    while ((process = waitpid(-1, &status, WNOHANG)) > 0) {
        /* Whatever explains this exit was sent before it, but perhaps after the last look. */
        read_events(self);
        read_signals(self);
        for (int rank = 0; rank < self->size; rank++) {
            if (self->ranks[rank].process == process) {
                note_end(self, rank, status);
            }
        }
        const int failure = offspring_reap(process, status);
        if (failure && !has_asked_to_end(self)) {
            verdict_offspring_failed(&self->verdict, failure);
        }
    }
    self->has_processes = process == 0 || self->lifeline >= 0;
}

/* Waits until something happens or the deadline passes, and takes note of it. */
static void observe(supervisor *self, int64_t deadline)
{
    /* The guard's death is a SIGCHLD: if that has been read, this sees it, and if not, poll does.
     */
    if (getppid() != self->guard.process) {
        descendants_kill();
        _exit(STATUS_FAILED);
    }
    struct pollfd watched[] = {
        {.fd = self->guard.signals, .events = POLLIN},
        {.fd = self->events, .events = POLLIN},
        {.fd = self->lifeline, .events = POLLIN},
    };
    poll(watched, weft_length_of(watched),
         clock_until(clock_earlier(deadline, self->timeout_time)));
    read_events(self);
    read_signals(self);
    if (watched[2].revents) {
        self->lifeline = -1;
        note_end(self, 0, 0);
    }
    reap(self);
    if (clock_now() >= self->timeout_time) {
        if (!has_asked_to_end(self)) {
            char *view = view_text(getpid());
            verdict_timed_out(&self->verdict, self->job->timeout_seconds, view);
            free(view);
        }
        self->timeout_time = NEVER;
        self->stopped = true;
    }
}

static bool must_end(const supervisor *self)
{
    return self->verdict.cause > CAUSE_OUTSIDE_MPI;
}

static void start_ranks(supervisor *self)
{
    for (int rank = 0; rank < self->size && !must_end(self); rank++) {
        spawn_request request = {
            .rank = rank,
            .size = self->size,
            .program = self->ranks[rank].program,
            .topology = self->topology,
            .processors = self->processors[rank],
        };
        streams_connect(&self->streams, rank, request.descriptors);
        self->ranks[rank].process = spawn_rank(&request);
        self->running_ranks++;
        observe(self, 0);
    }
}

static void adopt_rank(supervisor *self)
{
    self->lifeline = adoption_begin();
    self->running_ranks++;
    observe(self, 0);
}

static void wait_for_processes(supervisor *self)
{
    while (self->has_processes && clock_now() < self->kill_time) {
        if (must_end(self)) {
            self->ask_time = clock_earlier(self->ask_time, clock_now() + SETTLE_MILLISECONDS);
        } else if (self->verdict.cause == CAUSE_OUTSIDE_MPI ||
                   (self->running_ranks == 0 && !offspring_are_running())) {
            self->ask_time = clock_earlier(self->ask_time, clock_now() + LINGER_MILLISECONDS);
        }
        if (!has_asked_to_end(self) && clock_now() >= self->ask_time) {
            descendants_signal(SIGTERM);
            self->kill_time = clock_now() + GRACE_MILLISECONDS;
        }
        if (has_asked_to_end(self)) {
            observe(self, self->kill_time);
        } else if (must_end(self) || self->job->origin == ORIGIN_ADOPTED) {
            observe(self, self->ask_time);
        } else {
            observe(self, clock_earlier(self->ask_time, self->deadlock.next_round));
            deadlock_look(&self->deadlock, &self->verdict);
        }
    }
    descendants_kill();
}

/* An adopted program speaks for itself, and whoever stops a spawned job stops its parents too. */
static const char *last_line(const supervisor *self)
{
    const job_origin origin = self->job->origin;
    const bool is_silent = origin == ORIGIN_ADOPTED ||
                           (origin == ORIGIN_SPAWNED && self->verdict.cause == CAUSE_STOPPED);
    return is_silent ? NULL : self->verdict.message;
}

/* A slow reader is waited for, as `less` needs, unless somebody wants the job stopped. */
static void wait_for_output(supervisor *self)
{
    self->running_relays = streams_finish(&self->streams, last_line(self));
    int64_t deadline = NEVER;
    while (self->running_relays > 0 && clock_now() < deadline) {
        if (self->stopped) {
            deadline = clock_earlier(deadline, clock_now() + OUTPUT_MILLISECONDS);
        }
        observe(self, deadline);
    }
    if (self->running_relays > 0 && self->verdict.status == 0) {
        self->verdict.status = STATUS_FAILED;
    }
    if (self->output_error) {
        quit(self->verdict.status ? self->verdict.status : STATUS_FAILED,
             "some of the ranks' output was lost: %s. Send it somewhere else.",
             strerror(self->output_error));
    }
}

/* Does all that can be refused, before anything is started. */
static void plan(supervisor *self, job_description *job)
{
    /* Programs come first: they copy the environment, which hwloc's and PMIx's set-up change. */
    rank_program *programs = allocate(job->part_count, sizeof *programs);
    for (int part = 0; part < job->part_count && job->origin != ORIGIN_ADOPTED; part++) {
        programs[part] = program_prepare(job, &job->parts[part]);
    }
    self->topology = placement_load_topology();
    const int capacity = placement_capacity(self->topology, &job->policy);
    const long size = job_count_ranks(job, job->ranks_per_host ? job->ranks_per_host : capacity);
    spawn_reserve_descriptors(size);
    self->size = (int)size;

    self->ranks = allocate(size, sizeof *self->ranks);
    rank_record *record = self->ranks;
    for (int part = 0; part < job->part_count; part++) {
        for (int index = 0; index < job->parts[part].ranks; index++) {
            record++->program = &programs[part];
        }
    }
    self->processors = placement_assign(self->topology, &job->policy, self->size);
    for (int rank = 0; job->report_bindings && rank < self->size; rank++) {
        char *who = format_text("rank %d", rank);
        placement_report(self->topology, self->processors[rank], who);
        free(who);
    }
}

/* From a spawned job, two statuses mean that it could not be started, which fails only the call. */
static int exit_status(const supervisor *self)
{
    const int status = self->verdict.status;
    const bool is_reserved = status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND;
    const bool has_run = self->job->origin == ORIGIN_SPAWNED && self->verdict.uses_mpi;
    return is_reserved && has_run && self->verdict.cause != CAUSE_NOT_STARTED ? STATUS_FAILED
                                                                              : status;
}

void supervise(job_description *job)
{
    supervisor self = {
        .job = job,
        .lifeline = -1,
        .timeout_time = clock_after_limit(job->timeout_seconds),
        .ask_time = NEVER,
        .kill_time = NEVER,
    };
    plan(&self, job);
    self.verdict = verdict_new(self.size);
    self.guard = guard_start();
    self.events = event_open();
    server_start(job, self.size, self.topology);
    self.deadlock = deadlock_watch_new(weft_hash_text(server_job_name()), self.size);
    streams_start(&self.streams, self.size, job->tag_output);

    if (job->origin == ORIGIN_ADOPTED) {
        adopt_rank(&self);
    } else {
        start_ranks(&self);
    }
    wait_for_processes(&self);
    wait_for_output(&self);
    _exit(exit_status(&self));
}
