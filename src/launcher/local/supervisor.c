#include "launcher/local/supervisor.h"

#include "launcher/deadlines.h"
#include "launcher/descendants.h"
#include "launcher/local/process.h"
#include "launcher/local/server.h"
#include "launcher/local/singleton.h"
#include "launcher/local/spawned_jobs.h"
#include "launcher/local/watchdog.h"
#include "launcher/placement.h"
#include "launcher/quit.h"
#include "launcher/report/deadlock.h"
#include "launcher/report/exit_status.h"
#include "launcher/report/shared_input.h"
#include "launcher/report/streams.h"
#include "launcher/report/where.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long each stage of ending a job lasts (deadlines.h). */
enum {
    SETTLE_MILLISECONDS = 100, /* for the other ranks to say what they know of a failure */
    GRACE_MILLISECONDS = 1000,
    TERMINATE_GRACE_MILLISECONDS = 5000, /* SIGTERM is often the cue for a checkpoint */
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
    job_watchdog watchdog;
    int events;
    int lifeline; /* to a singleton while it runs, and otherwise -1 */
    job_streams streams;
    job_exit_status outcome;
    deadlock_watch deadlock;

    int running_ranks;
    bool has_processes;

    job_deadlines deadlines;
} supervisor;

static void read_events(supervisor *self)
{
    job_event event;
    while (event_take(&event)) {
        if (event.kind == EVENT_OUTPUT_ENDED) {
            streams_relay_ended(&self->streams, event.value);
        } else if (event.kind == EVENT_SPAWN) {
            spawned_jobs_start(event.value, &self->job->output);
        } else if (event.kind == EVENT_CANNOT_START) {
            exit_status_record_start_failure(
                &self->outcome, self->ranks[event.rank].program->words[0], event.value);
        } else if (event.rank < self->size && !has_asked_to_end(&self->deadlines)) {
            exit_status_record_event(&self->outcome, event);
        }
    }
}

static void read_signals(supervisor *self)
{
    struct signalfd_siginfo info;
    while (read(self->watchdog.signals, &info, sizeof info) == sizeof info) {
        const int number = (int)info.ssi_signo;
        if (number == SIGCHLD) {
            continue;
        }
        /* A signal that is not from the watchdog was sent to the process group, ranks included. */
        if ((pid_t)info.ssi_pid == self->watchdog.process) {
            descendants_signal(number);
        }
        if (number == SIGUSR1 || number == SIGUSR2) {
            continue;
        }
        if (!has_asked_to_end(&self->deadlines)) {
            exit_status_record_signal(&self->outcome, number);
        }
        const int grace = number == SIGTERM ? TERMINATE_GRACE_MILLISECONDS : GRACE_MILLISECONDS;
        self->deadlines.kill_time = clock_earlier(self->deadlines.kill_time, clock_now() + grace);
        self->deadlines.stopped = true;
    }
}

static void record_end(supervisor *self, int rank, int wait_status)
{
    self->ranks[rank].process = 0;
    self->running_ranks--;
    if (!has_asked_to_end(&self->deadlines)) {
        exit_status_record_rank_end(&self->outcome, rank, wait_status);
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
                record_end(self, rank, status);
            }
        }
        const int failure = spawned_jobs_reap(process, status);
        if (failure && !has_asked_to_end(&self->deadlines)) {
            exit_status_record_spawned_failure(&self->outcome, failure);
        }
    }
    self->has_processes = process == 0 || self->lifeline >= 0;
}

/* Waits until something happens or the deadline passes, and takes note of it. */
static void observe(supervisor *self, int64_t deadline)
{
    /* The watchdog's death raises SIGCHLD. If that signal has already been read, getppid shows the
     * death, and otherwise the signal ends the poll. */
    if (getppid() != self->watchdog.process) {
        descendants_kill();
        _exit(STATUS_FAILED);
    }
    struct pollfd watched[] = {
        {.fd = self->watchdog.signals, .events = POLLIN},
        {.fd = self->events, .events = POLLIN},
        {.fd = self->lifeline, .events = POLLIN},
    };
    poll(watched, weft_length_of(watched),
         clock_until(clock_earlier(deadline, self->deadlines.timeout_time)));
    read_events(self);
    read_signals(self);
    if (watched[2].revents) {
        self->lifeline = -1;
        record_end(self, 0, 0);
    }
    reap(self);
    if (clock_now() >= self->deadlines.timeout_time) {
        if (!has_asked_to_end(&self->deadlines)) {
            char *where = where_text(getpid());
            exit_status_record_timeout(&self->outcome, self->job->timeout_seconds, where);
            free(where);
        }
        self->deadlines.timeout_time = NEVER;
        self->deadlines.stopped = true;
    }
}

static bool must_end(const supervisor *self)
{
    return self->outcome.cause > CAUSE_OUTSIDE_MPI;
}

static void start_ranks(supervisor *self)
{
    for (int rank = 0; rank < self->size && !must_end(self); rank++) {
        rank_request request = {
            .rank = rank,
            .size = self->size,
            .program = self->ranks[rank].program,
            .topology = self->topology,
            .processors = self->processors[rank],
        };
        streams_connect(&self->streams, rank, request.descriptors);
        self->ranks[rank].process = process_start_rank(&request);
        self->running_ranks++;
        observe(self, 0);
    }
}

static void serve_singleton(supervisor *self)
{
    self->lifeline = singleton_connect();
    self->running_ranks++;
    observe(self, 0);
}

static void wait_for_processes(supervisor *self)
{
    while (self->has_processes && clock_now() < self->deadlines.kill_time) {
        if (must_end(self)) {
            self->deadlines.ask_time =
                clock_earlier(self->deadlines.ask_time, clock_now() + SETTLE_MILLISECONDS);
        } else if (self->outcome.cause == CAUSE_OUTSIDE_MPI ||
                   (self->running_ranks == 0 && !spawned_jobs_are_running())) {
            self->deadlines.ask_time =
                clock_earlier(self->deadlines.ask_time, clock_now() + LINGER_MILLISECONDS);
        }
        if (!has_asked_to_end(&self->deadlines) && clock_now() >= self->deadlines.ask_time) {
            descendants_signal(SIGTERM);
            self->deadlines.kill_time = clock_now() + GRACE_MILLISECONDS;
        }
        if (has_asked_to_end(&self->deadlines)) {
            observe(self, self->deadlines.kill_time);
        } else if (must_end(self) || self->job->origin == ORIGIN_SINGLETON) {
            observe(self, self->deadlines.ask_time);
        } else {
            observe(self, clock_earlier(self->deadlines.ask_time, self->deadlock.next_round));
            deadlock_check(&self->deadlock, &self->outcome);
        }
    }
    descendants_kill();
}

/* A singleton prints its own errors, and whoever stops a spawned job stops its parents too. */
static const char *last_line(const supervisor *self)
{
    const job_origin origin = self->job->origin;
    const bool is_silent = origin == ORIGIN_SINGLETON ||
                           (origin == ORIGIN_SPAWNED && self->outcome.cause == CAUSE_STOPPED);
    const char *message = is_silent ? NULL : self->outcome.message;
    if (self->job->report_statuses) {
        return format_text("%s%s", exit_status_list(&self->outcome), message ? message : "");
    }
    return message;
}

static void wait_for_output(supervisor *self)
{
    streams_finish(&self->streams, last_line(self));
    while (streams_are_draining(&self->streams, self->deadlines.stopped)) {
        observe(self, self->streams.deadline);
    }
    if (self->streams.running_relays > 0 && self->outcome.status == 0) {
        self->outcome.status = STATUS_FAILED;
    }
    streams_quit_if_lost(&self->streams, self->outcome.status);
}

static void report_plan(const supervisor *self, int slots)
{
    const job_description *job = self->job;
    struct utsname machine;
    uname(&machine);
    if (job->report_hosts && !job->slots) {
        placement_report_slots(machine.nodename, slots);
    }
    if (job->report_map) {
        char *ranks = self->size > 1 ? format_text("0-%d", self->size - 1) : format_text("0");
        placement_report_ranks(machine.nodename, ranks);
        free(ranks);
    }
    for (int rank = 0; job->report_bindings && rank < self->size; rank++) {
        char *who = format_text("rank %d", rank);
        placement_report(self->topology, self->processors[rank], who);
        free(who);
    }
    placement_warn_of_sharing(self->topology, &job->policy, self->size);
}

/* Does all that can be refused, before anything is started. */
static void plan(supervisor *self, job_description *job)
{
    /* Programs come first: they copy the environment, which hwloc's and PMIx's set-up change. */
    rank_program *programs = allocate(job->part_count, sizeof *programs);
    for (int part = 0; part < job->part_count && job->origin != ORIGIN_SINGLETON; part++) {
        programs[part] = program_prepare(job, &job->parts[part]);
    }
    self->topology = placement_load_topology(&job->policy);
    if (job->policy.cpu_set) {
        /* Spawned processes inherit it. */
        hwloc_set_cpubind(self->topology, hwloc_topology_get_topology_cpuset(self->topology),
                          HWLOC_CPUBIND_THREAD);
    }
    const int slots = job->ranks_per_host ? job->ranks_per_host
                                          : placement_capacity(self->topology, &job->policy);
    const long size = count_ranks(job->parts, job->part_count, slots);
    placement_check_slots(&job->policy, size, job->slots ? job->slots : slots);
    process_reserve_descriptors(size, rank_output_count_files(&job->output) +
                                          shared_input_has_several(job));
    self->size = (int)size;
    shared_input_check(job, self->size);

    self->ranks = allocate(size, sizeof *self->ranks);
    rank_record *record = self->ranks;
    for (int part = 0; part < job->part_count; part++) {
        program_check_gpus(&programs[part], self->size);
        for (int index = 0; index < job->parts[part].ranks; index++) {
            record++->program = &programs[part];
        }
    }
    self->processors = placement_assign(self->topology, &job->policy, self->size);
    report_plan(self, slots);
}

/* From a spawned job, statuses 126 and 127 mean that it could not be started, which fails only
 * MPI_Comm_spawn. So a job that has run must not give them. */
static int final_status(const supervisor *self)
{
    const int status = self->outcome.status;
    const bool is_reserved = status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND;
    const bool has_run = self->job->origin == ORIGIN_SPAWNED && self->outcome.uses_mpi;
    return is_reserved && has_run && self->outcome.cause != CAUSE_NOT_STARTED ? STATUS_FAILED
                                                                              : status;
}

void supervise(job_description *job)
{
    supervisor self = {
        .job = job,
        .lifeline = -1,
        .deadlines = deadlines_new(job->timeout_seconds),
    };
    if (job->tag_output) {
        job->output.prefix = PATTERN_TAG;
    }
    plan(&self, job);
    if (job->only_reports) {
        _exit(EXIT_SUCCESS);
    }
    self.outcome = exit_status_new(self.size);
    self.watchdog = watchdog_start();
    self.events = event_open();
    server_start(job, self.size, self.topology);
    self.deadlock = deadlock_watch_new(weft_hash_text(server_job_name()), self.size);
    streams_start(&self.streams, job, self.size);

    if (job->origin == ORIGIN_SINGLETON) {
        serve_singleton(&self);
    } else {
        start_ranks(&self);
    }
    wait_for_processes(&self);
    wait_for_output(&self);
    _exit(final_status(&self));
}
