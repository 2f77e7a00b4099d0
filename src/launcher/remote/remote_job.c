#include "launcher/remote/remote_job.h"

#include "diag/wait_state.h"
#include "launcher/child.h"
#include "launcher/deadlines.h"
#include "launcher/descendants.h"
#include "launcher/event.h"
#include "launcher/quit.h"
#include "launcher/remote/hydra_watch.h"
#include "launcher/remote/paced_input.h"
#include "launcher/report/exit_status.h"
#include "launcher/report/streams.h"

#include <errno.h>
#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The other launcher normally ends a failed job by itself. After losing a host it may never, and
 * it does not know of every failure. So it is first left alone, then asked, and then killed. */
enum {
    SETTLE_MILLISECONDS = 5000,
    GRACE_MILLISECONDS = 10000,
    ANSWER_SECONDS = 1, /* for the ranks to say where they are */
};

typedef struct {
    const char *launcher;
    const job_layout *layout;
    const job_description *job;
    pid_t process; /* the launcher's, or 0 once it has ended */
    int ending;    /* its wait status */
    int signals;
    int events;
    job_streams streams;

    job_exit_status outcome;
    bool *has_ended; /* for each rank */
    int ended_count;
    void *spawned; /* a search tree of the spawned processes that have not yet succeeded */

    job_deadlines deadlines;
    hydra_watch *hydra; /* NULL under the other launchers */
} remote_job;

static void start_launcher(remote_job *self, const command_line *command, output_format format)
{
    int descriptors[3];
    streams_start_for_launcher(&self->streams, &self->job->output, format, descriptors);
    if (!format.from_srun) {
        close(descriptors[STDIN_FILENO]);
        descriptors[STDIN_FILENO] =
            self->hydra ? paced_input_start_sender() : paced_input_start_packets();
    }
    self->process = require(child_fork(SIGTERM), "start a process");
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (self->process == 0) {
            dup2(descriptors[stream], stream);
        }
        close(descriptors[stream]);
    }
    if (self->process == 0) {
        /* Hydra is to get only the signals that mpirun has chosen, and none from the terminal. */
        if (self->hydra) {
            setpgid(0, 0);
        }
        child_reset_signals();
        execv(command->words[0], command->words);
        quit(STATUS_CANNOT_RUN, "cannot start %s: %s. Check that it runs on this machine.",
             command->words[0], strerror(errno));
    }
}

static bool must_end(const remote_job *self)
{
    return self->outcome.cause >= CAUSE_OUTSIDE_MPI;
}

static int compare_keys(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void count_spawned(remote_job *self, job_event event)
{
    const void *key = (void *)((uintptr_t)event.value << 32 | (uint32_t)event.rank);
    if (event.kind == EVENT_SPAWNED_STARTED) {
        require_memory(tsearch(key, &self->spawned, compare_keys));
    } else {
        tdelete(key, &self->spawned, compare_keys);
    }
}

static void record_rank_event(remote_job *self, job_event event)
{
    if ((self->hydra && hydra_watch_take_event(self->hydra, event)) ||
        has_asked_to_end(&self->deadlines)) {
        return;
    }
    if (event.kind == EVENT_SPAWNED_FAILED) {
        exit_status_record_spawned_failure(&self->outcome, child_exit_status(event.value));
        return;
    }
    if (event.kind != EVENT_ENDED) {
        exit_status_record_event(&self->outcome, event);
        return;
    }
    if (self->has_ended[event.rank]) {
        return;
    }
    self->has_ended[event.rank] = true;
    self->ended_count++;
    /* A monitor can report the launcher's signal to its rank just before it gets its own. */
    const int number = child_exit_status(event.value) - STATUS_SIGNAL;
    if (!must_end(self) || (number != SIGKILL && number != SIGTERM)) {
        exit_status_record_rank_end(&self->outcome, event.rank, event.value);
    }
}

/* Ranks that have all ended have been spared SIGPIPE, as they would have been on one machine. */
static void end_for_lost_reader(remote_job *self)
{
    if (!must_end(self) && self->ended_count < self->layout->size) {
        exit_status_record_lost_reader(&self->outcome);
        self->deadlines.ask_time = clock_now();
    }
}

static void read_events(remote_job *self)
{
    job_event event;
    while (event_take(&event)) {
        if (event.kind == EVENT_OUTPUT_ENDED) {
            streams_relay_ended(&self->streams, event.value);
        } else if (event.kind == EVENT_READER_LEFT) {
            end_for_lost_reader(self);
        } else if (event.kind == EVENT_SPAWNED_STARTED || event.kind == EVENT_SPAWNED_SUCCEEDED) {
            count_spawned(self, event);
        } else if (event.rank >= 0 && event.rank < self->layout->size) {
            record_rank_event(self, event);
        }
    }
}

static void signal_launcher(remote_job *self, int number)
{
    if (self->process && self->hydra) {
        hydra_watch_signal(self->hydra, self->process, number);
    } else if (self->process) {
        kill(self->process, number);
    }
}

static void pass_signals_on(remote_job *self)
{
    for (int number; (number = child_pass_on(self->hydra ? 0 : self->process, self->signals));) {
        if (self->hydra && number != SIGCHLD) {
            signal_launcher(self, number);
        }
        if (number == SIGCHLD || number == SIGUSR1 || number == SIGUSR2) {
            continue;
        }
        if (!has_asked_to_end(&self->deadlines)) {
            exit_status_record_signal(&self->outcome, number);
            self->deadlines.kill_time = clock_now() + GRACE_MILLISECONDS;
        }
        self->deadlines.stopped = true;
    }
}

static void ask_to_end(remote_job *self)
{
    signal_launcher(self, SIGTERM);
    self->deadlines.kill_time = clock_now() + GRACE_MILLISECONDS;
}

static void time_out(remote_job *self)
{
    self->deadlines.timeout_time = NEVER;
    self->deadlines.stopped = true;
    if (has_asked_to_end(&self->deadlines)) {
        return;
    }
    /* The ranks' wait states are on other hosts, so each rank is asked to print its own. */
    if (self->process && weft_where_signal()) {
        signal_launcher(self, weft_where_signal());
        sleep(ANSWER_SECONDS);
    }
    exit_status_record_timeout(&self->outcome, self->job->timeout_seconds, "");
    ask_to_end(self);
}

/* Waits until something happens or the deadline passes, and takes note of it. */
static void observe(remote_job *self, int64_t deadline)
{
    struct pollfd watched[] = {
        {.fd = self->signals, .events = POLLIN},
        {.fd = self->events, .events = POLLIN},
    };
    poll(watched, weft_length_of(watched),
         clock_until(clock_earlier(deadline, self->deadlines.timeout_time)));
    pass_signals_on(self);
    read_events(self);
    if (self->process && waitpid(self->process, &self->ending, WNOHANG) > 0) {
        self->process = 0;
    }
    if (clock_now() >= self->deadlines.timeout_time) {
        time_out(self);
    }
}

static bool is_reader_behind(int stream)
{
    return poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, 0) == 0;
}

/* Returns when this is next due. */
static int64_t tend_hydra(remote_job *self)
{
    const bool is_held_up = is_reader_behind(STDOUT_FILENO) || is_reader_behind(STDERR_FILENO);
    const int silent = hydra_watch_find_silent(self->hydra, is_held_up);
    if (silent >= 0) {
        exit_status_record_silence(&self->outcome, silent,
                                   layout_host_of(self->layout, silent)->name);
    }
    hydra_watch_release_if_due(self->hydra, self->process, must_end(self));
    return hydra_watch_deadline(self->hydra);
}

static void wait_for_launcher(remote_job *self)
{
    while (self->process) {
        const int64_t hydra_time = self->hydra ? tend_hydra(self) : NEVER;
        const int64_t now = clock_now();
        if (now >= self->deadlines.kill_time) {
            kill(self->process, SIGKILL);
            self->deadlines.kill_time = now + GRACE_MILLISECONDS;
        } else if (must_end(self) && !has_asked_to_end(&self->deadlines)) {
            /* A launcher that waits for a slow reader, such as `less`, still holds output. */
            if (self->deadlines.ask_time == NEVER || is_reader_behind(STDOUT_FILENO)) {
                self->deadlines.ask_time = now + SETTLE_MILLISECONDS;
            } else if (now >= self->deadlines.ask_time) {
                ask_to_end(self);
            }
        }
        const int64_t end_time = has_asked_to_end(&self->deadlines) ? self->deadlines.kill_time
                                                                    : self->deadlines.ask_time;
        observe(self, clock_earlier(end_time, hydra_time));
    }
}

/* The monitors' last events may still be in the other launcher's output. */
static void wait_for_output(remote_job *self)
{
    streams_finish(&self->streams, NULL);
    while (streams_are_draining(&self->streams, self->deadlines.stopped)) {
        observe(self, self->streams.deadline);
    }
}

static void require_every_end(const remote_job *self)
{
    static const char advice[] = "A host or a link has probably been lost: look for an earlier "
                                 "message, and do not trust the job's results.";
    int first = -1;
    int count = 0;
    for (int rank = self->layout->size - 1; rank >= 0; rank--) {
        first = self->has_ended[rank] ? first : rank;
        count += !self->has_ended[rank];
    }
    if (count > 0) {
        quit(STATUS_FAILED,
             "%s has ended, but %d of %d ranks were not seen to end, such as rank %d on %s. %s",
             self->launcher, count, self->layout->size, first,
             layout_host_of(self->layout, first)->name, advice);
    }
    if (self->spawned) {
        quit(STATUS_FAILED, "%s has ended, but a spawned process was not seen to end well. %s",
             self->launcher, advice);
    }
}

static _Noreturn void conclude(const remote_job *self)
{
    const job_exit_status *outcome = &self->outcome;
    /* A job with a message has status 0 only after MPI_Abort with code 0. */
    const int status = outcome->message ? outcome->status : child_exit_status(self->ending);
    const bool is_stalled = self->deadlines.stopped && is_reader_behind(STDERR_FILENO);
    if (self->job->report_statuses && !is_stalled) {
        fputs(exit_status_list(outcome), stderr);
    }
    if (outcome->message && !is_stalled) {
        fputs(outcome->message, stderr);
    }
    streams_quit_if_lost(&self->streams, status);
    if (outcome->message) {
        child_exit_alike(status);
    }
    if (WIFSIGNALED(self->ending)) {
        quit(status, "%s was killed by signal %d (%s). Check that no rank is left running.",
             self->launcher, WTERMSIG(self->ending), strsignal(WTERMSIG(self->ending)));
    }
    if (status == 0) {
        require_every_end(self);
    }
    _exit(status);
}

void remote_job_run(launcher_kind kind, const command_line *command, output_format format,
                    const job_layout *layout, const job_description *job)
{
    remote_job self = {
        .launcher = basename(command->words[0]),
        .layout = layout,
        .job = job,
        .signals = child_catch_signals(),
        .events = event_open(),
        .outcome = exit_status_new(layout->size),
        .has_ended = allocate(layout->size, sizeof(bool)),
        .deadlines = deadlines_new(job->timeout_seconds),
        .hydra = kind == LAUNCHER_HYDRA ? hydra_watch_new(layout->size) : NULL,
    };
    /* Hydra leaves its remote shells running when it fails. */
    prctl(PR_SET_CHILD_SUBREAPER, kind == LAUNCHER_HYDRA);
    start_launcher(&self, command, format);
    wait_for_launcher(&self);
    if (self.hydra && self.ending != 0) {
        descendants_kill();
    }
    wait_for_output(&self);
    conclude(&self);
}
