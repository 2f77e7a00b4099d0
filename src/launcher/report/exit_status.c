#include "launcher/report/exit_status.h"

#include "base/plain.h"
#include "launcher/child.h"
#include "launcher/clock.h"
#include "launcher/quit.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    MISSED_MILLISECONDS = 2500
};

job_exit_status exit_status_new(int size)
{
    return (job_exit_status){
        .size = size,
        .phases = allocate(size, sizeof(rank_phase)),
        .ended = allocate(size, sizeof(bool)),
        .statuses = allocate(size, sizeof(int)),
        .failed_rank = -1,
        .missed_since = NEVER,
    };
}

/* Returns whether this is now the cause. */
__attribute__((format(printf, 4, 5))) static bool
set_cause(job_exit_status *outcome, failure_cause cause, int status, const char *format, ...)
{
    if (cause <= outcome->cause) {
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    free(outcome->message);
    outcome->message = format_text("mpirun: %s%s\n", quit_context, text);
    free(text);
    outcome->cause = cause;
    outcome->status = status ? status : STATUS_FAILED;
    return true;
}

/* Such as "signal 9 (SIGKILL, Killed)". */
static weft_phrase describe_signal(int number)
{
    const char *name = sigabbrev_np(number);
    return name ? weft_phrase_of("signal %d (SIG%s, %s)", number, name, strsignal(number))
                : weft_phrase_of("signal %d (%s)", number, strsignal(number));
}

static const char *advice_on_signal(int number)
{
    switch (number) {
    case SIGKILL:
        return " If nobody killed it, check whether memory ran out.";
    case SIGPIPE:
        return " The reader of its output has gone.";
    case SIGSEGV:
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
        return " To find where, run it under valgrind or a debugger.";
    default:
        return "";
    }
}

static void check_missing_finalize(job_exit_status *outcome, int rank, int status)
{
    if (status <= STATUS_SIGNAL || status >= STATUS_SIGNAL + SIGRTMIN) {
        set_cause(outcome, CAUSE_LEFT, status,
                  "rank %d exited with status %d without calling MPI_Finalize. Call it on "
                  "every rank, or call MPI_Abort to end the job.",
                  rank, status);
        return;
    }
    set_cause(outcome, CAUSE_KILLED, status,
              "rank %d exited with status %d without calling MPI_Finalize. That is how a "
              "shell reports a program killed by %s.",
              rank, status, describe_signal(status - STATUS_SIGNAL).text);
}

/* It does not matter which came first, the failure or another rank's start. */
static void check_early_failure(job_exit_status *outcome)
{
    if (outcome->uses_mpi && outcome->failed_rank >= 0) {
        set_cause(outcome, CAUSE_LEFT, outcome->failed_status,
                  "rank %d exited with status %d without calling MPI_Init, which ends the job.",
                  outcome->failed_rank, outcome->failed_status);
    }
}

/* A rank says every second that it still waits. One such event may be older than the end of a rank
 * that has done its part since, so a rank that has used MPI is blamed only after several. By then
 * the ranks of its own host have had the time to return errors. */
static void check_awaited(job_exit_status *outcome, int waiter, int rank)
{
    if (!outcome->ended[rank]) {
        return;
    }
    if (outcome->phases[rank] == PHASE_OUTSIDE_MPI) {
        set_cause(outcome, CAUSE_LEFT, 0,
                  "rank %d exited with status 0 without calling MPI_Init or MPI_Session_init, and "
                  "rank %d waits for it. Start MPI on every rank that a collective call needs.",
                  rank, waiter);
        return;
    }
    outcome->missed_since = clock_earlier(outcome->missed_since, clock_now());
    if (clock_now() - outcome->missed_since > MISSED_MILLISECONDS) {
        set_cause(outcome, CAUSE_LEFT, 0,
                  "rank %d has finished MPI and ended, but rank %d waits for it in a collective "
                  "call. Make that call on every rank that it needs.",
                  rank, waiter);
    }
}

/* Where UCX has its assertions on, as in Debian, it fails one if a peer ends while they connect
 * over TCP. So SIGABRT replaces no earlier exit or abort, except one that reports a lost rank. */
static bool may_be_consequence(const job_exit_status *outcome, int wait_status)
{
    return child_exit_status(wait_status) == STATUS_SIGNAL + SIGABRT &&
           outcome->cause == CAUSE_LEFT && outcome->status != MPI_ERR_PROC_ABORTED;
}

void exit_status_record_rank_end(job_exit_status *outcome, int rank, int wait_status)
{
    outcome->ended[rank] = true;
    outcome->statuses[rank] = child_exit_status(wait_status);
    const rank_phase phase = outcome->phases[rank];
    if (phase == PHASE_ABORTED || may_be_consequence(outcome, wait_status)) {
        return;
    }
    if (WIFSIGNALED(wait_status)) {
        const int number = WTERMSIG(wait_status);
        set_cause(outcome, CAUSE_KILLED, STATUS_SIGNAL + number, "rank %d was killed by %s.%s",
                  rank, describe_signal(number).text, advice_on_signal(number));
        return;
    }
    const int status = WEXITSTATUS(wait_status);
    if (phase == PHASE_INITIALIZED) {
        check_missing_finalize(outcome, rank, status);
        return;
    }
    if (status != 0 && phase == PHASE_FINALIZED) {
        set_cause(outcome, CAUSE_STATUS, status, "rank %d exited with status %d.", rank, status);
    } else if (status != 0) {
        set_cause(outcome, CAUSE_OUTSIDE_MPI, status,
                  "rank %d exited with status %d, which ends the job.", rank, status);
    }
    if (status != 0 && phase == PHASE_OUTSIDE_MPI && outcome->failed_rank < 0) {
        outcome->failed_rank = rank;
        outcome->failed_status = status;
        check_early_failure(outcome);
    }
}

char *exit_status_list(const job_exit_status *outcome)
{
    char *text;
    FILE *out = open_text(&text);
    fputs("mpirun: the ranks' exit statuses are", out);
    for (int rank = 0; rank < outcome->size; rank++) {
        if (outcome->ended[rank]) {
            fprintf(out, " %d", outcome->statuses[rank]);
        } else {
            fputs(" -", out);
        }
    }
    fputc('\n', out);
    fclose(out);
    return text;
}

static void check_abort(job_exit_status *outcome, int rank, int code)
{
    if (set_cause(outcome, CAUSE_LEFT, code & 0xff, "rank %d aborted the job with code %d.", rank,
                  code) &&
        code == 0) {
        outcome->status = 0;
    }
}

void exit_status_record_event(job_exit_status *outcome, job_event event)
{
    rank_phase *phase = &outcome->phases[event.rank];
    if (event.kind == EVENT_INITIALIZED) {
        *phase = PHASE_INITIALIZED;
        outcome->uses_mpi = true;
        check_early_failure(outcome);
    } else if (event.kind == EVENT_AWAITS) {
        for (int rank = 0; rank < outcome->size; rank++) {
            if (event.value < 0 || event.value == rank) {
                check_awaited(outcome, event.rank, rank);
            }
        }
    } else if (event.kind == EVENT_FINALIZED) {
        *phase = PHASE_FINALIZED;
    } else if (event.kind == EVENT_ABORTED) {
        *phase = PHASE_ABORTED;
        check_abort(outcome, event.rank, event.value);
    } else if (event.kind == EVENT_DISCONNECTED) {
        set_cause(outcome, CAUSE_DISCONNECTED, STATUS_FAILED,
                  "the MPI program of rank %d ended without calling MPI_Finalize. To see "
                  "its status, start it directly or with exec.",
                  event.rank);
    } else if (event.kind == EVENT_SERVER_CRASHED) {
        set_cause(outcome, CAUSE_SERVER, STATUS_FAILED,
                  "the PMIx server crashed. Look for a rank that died in MPI_Init.");
    }
}

void exit_status_record_start_failure(job_exit_status *outcome, const char *program, int error)
{
    set_cause(outcome, CAUSE_NOT_STARTED, error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN,
              "cannot start \"%s\": %s. Check that it was built for this machine, or that "
              "its first line is #! and an interpreter that exists.",
              program, strerror(error));
}

void exit_status_record_spawned_failure(job_exit_status *outcome, int status)
{
    set_cause(outcome, CAUSE_STATUS, status, "a spawned job ended with status %d.", status);
}

void exit_status_record_lost_reader(job_exit_status *outcome)
{
    set_cause(outcome, CAUSE_KILLED, STATUS_SIGNAL + SIGPIPE,
              "the job was ended, since the reader of its output has gone.");
}

void exit_status_record_silence(job_exit_status *outcome, int rank, const char *host_name)
{
    set_cause(outcome, CAUSE_DISCONNECTED, STATUS_FAILED,
              "nothing has been heard of rank %d on %s for a minute. Check that host and the link "
              "to it, and do not trust the job's results.",
              rank, host_name);
}

void exit_status_record_signal(job_exit_status *outcome, int signal_number)
{
    set_cause(outcome, CAUSE_STOPPED, STATUS_SIGNAL + signal_number, "the job was ended by %s.",
              describe_signal(signal_number).text);
}

/* Puts lines around the message that has just been made. */
static void surround(job_exit_status *outcome, const char *before, const char *after)
{
    char *line = outcome->message;
    outcome->message = format_text("%s%s%s", before, line, after);
    free(line);
}

void exit_status_record_timeout(job_exit_status *outcome, int seconds, const char *where)
{
    if (set_cause(outcome, CAUSE_STOPPED, STATUS_TIMED_OUT,
                  "the job timed out after %d s. If it needs longer, raise --timeout.", seconds)) {
        surround(outcome, where, "");
    }
}

void exit_status_record_deadlock(job_exit_status *outcome, const char *where)
{
    if (set_cause(outcome, CAUSE_DEADLOCK, STATUS_FAILED,
                  "deadlock: every rank waits for something that no rank can supply.")) {
        surround(outcome, "", where);
    }
}
