#include "launcher/verdict.h"

#include "base/plain.h"
#include "launcher/quit.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

job_verdict verdict_new(int size)
{
    return (job_verdict){.phases = allocate(size, sizeof(rank_phase)), .absent_rank = -1};
}

/* Returns whether this is now the cause. */
__attribute__((format(printf, 4, 5))) static bool blame(job_verdict *verdict, failure_cause cause,
                                                        int status, const char *format, ...)
{
    if (cause <= verdict->cause) {
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    free(verdict->message);
    verdict->message = format_text("mpirun: %s%s\n", quit_context, text);
    free(text);
    verdict->cause = cause;
    verdict->status = status ? status : STATUS_FAILED;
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

static void judge_missing_finalize(job_verdict *verdict, int rank, int status)
{
    if (status <= STATUS_SIGNAL || status >= STATUS_SIGNAL + SIGRTMIN) {
        blame(verdict, CAUSE_LEFT, status,
              "rank %d exited with status %d without calling MPI_Finalize. Call it on "
              "every rank, or call MPI_Abort to end the job.",
              rank, status);
        return;
    }
    blame(verdict, CAUSE_KILLED, status,
          "rank %d exited with status %d without calling MPI_Finalize. That is how a "
          "shell reports a program killed by %s.",
          rank, status, describe_signal(status - STATUS_SIGNAL).text);
}

/* MPI_Init waits for every rank, so it does not matter which of the two came first. */
static void judge_missing_init(job_verdict *verdict)
{
    if (verdict->uses_mpi && verdict->absent_rank >= 0) {
        blame(verdict, CAUSE_LEFT, verdict->absent_status,
              "rank %d exited with status %d without calling MPI_Init, in which other "
              "ranks wait for it. Call it on every rank or on none.",
              verdict->absent_rank, verdict->absent_status);
    }
}

void verdict_rank_ended(job_verdict *verdict, int rank, int wait_status)
{
    const rank_phase phase = verdict->phases[rank];
    if (phase == PHASE_ABORTED) {
        return;
    }
    if (WIFSIGNALED(wait_status)) {
        const int number = WTERMSIG(wait_status);
        blame(verdict, CAUSE_KILLED, STATUS_SIGNAL + number, "rank %d was killed by %s.%s", rank,
              describe_signal(number).text, advice_on_signal(number));
        return;
    }
    const int status = WEXITSTATUS(wait_status);
    if (phase == PHASE_INITIALIZED) {
        judge_missing_finalize(verdict, rank, status);
        return;
    }
    if (status != 0 && phase == PHASE_FINALIZED) {
        blame(verdict, CAUSE_STATUS, status, "rank %d exited with status %d.", rank, status);
    } else if (status != 0) {
        blame(verdict, CAUSE_OUTSIDE_MPI, status,
              "rank %d exited with status %d, which ends the job.", rank, status);
    }
    if (phase == PHASE_OUTSIDE_MPI && verdict->absent_rank < 0) {
        verdict->absent_rank = rank;
        verdict->absent_status = status;
        judge_missing_init(verdict);
    }
}

static void judge_abort(job_verdict *verdict, int rank, int code)
{
    if (blame(verdict, CAUSE_LEFT, code & 0xff, "rank %d aborted the job with code %d.", rank,
              code) &&
        code == 0) {
        verdict->status = 0;
    }
}

void verdict_hear(job_verdict *verdict, job_event event)
{
    rank_phase *phase = &verdict->phases[event.rank];
    if (event.kind == EVENT_INITIALIZED) {
        *phase = PHASE_INITIALIZED;
        verdict->uses_mpi = true;
        judge_missing_init(verdict);
    } else if (event.kind == EVENT_FINALIZED) {
        *phase = PHASE_FINALIZED;
    } else if (event.kind == EVENT_ABORTED) {
        *phase = PHASE_ABORTED;
        judge_abort(verdict, event.rank, event.value);
    } else if (event.kind == EVENT_DISCONNECTED) {
        blame(verdict, CAUSE_DISCONNECTED, STATUS_FAILED,
              "the MPI program of rank %d ended without calling MPI_Finalize. To see "
              "its status, start it directly or with exec.",
              event.rank);
    } else if (event.kind == EVENT_SERVER_CRASHED) {
        blame(verdict, CAUSE_SERVER, STATUS_FAILED,
              "the PMIx server crashed. Look for a rank that died in MPI_Init.");
    }
}

void verdict_cannot_start(job_verdict *verdict, const char *program, int error)
{
    blame(verdict, CAUSE_NOT_STARTED, error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN,
          "cannot start \"%s\": %s. Check that it was built for this machine, or that "
          "its first line is #! and an interpreter that exists.",
          program, strerror(error));
}

void verdict_offspring_failed(job_verdict *verdict, int status)
{
    blame(verdict, CAUSE_STATUS, status, "a spawned job ended with status %d.", status);
}

void verdict_signalled(job_verdict *verdict, int signal_number)
{
    blame(verdict, CAUSE_STOPPED, STATUS_SIGNAL + signal_number, "the job was ended by %s.",
          describe_signal(signal_number).text);
}

/* Puts lines around the message that has just been made. */
static void surround(job_verdict *verdict, const char *before, const char *after)
{
    char *line = verdict->message;
    verdict->message = format_text("%s%s%s", before, line, after);
    free(line);
}

void verdict_timed_out(job_verdict *verdict, int seconds, const char *view)
{
    if (blame(verdict, CAUSE_STOPPED, STATUS_TIMED_OUT,
              "the job timed out after %d s. If it needs longer, raise --timeout.", seconds)) {
        surround(verdict, view, "");
    }
}

void verdict_deadlocked(job_verdict *verdict, const char *view)
{
    if (blame(verdict, CAUSE_DEADLOCK, STATUS_FAILED,
              "deadlock: every rank waits for something that no rank can supply.")) {
        surround(verdict, "", view);
    }
}
