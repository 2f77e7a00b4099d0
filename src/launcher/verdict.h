/* Judges a job by what happens to it: whether it must end, its exit status, and the message that
 * says why. It starts and signals nothing. */
#pragma once

#include "launcher/event.h"

/* Why a job fails. A later cause in this list replaces an earlier one, which is likely to have
 * been its consequence; of two that are equal, the first to happen stands. */
typedef enum {
    CAUSE_NONE,
    CAUSE_STATUS,      /* that of a finalized rank or a spawned job; the others carry on */
    CAUSE_OUTSIDE_MPI, /* a rank's status, in a job that has not used MPI */
    CAUSE_DEADLOCK,
    CAUSE_SERVER,       /* the PMIx server crashed */
    CAUSE_DISCONNECTED, /* an MPI program has gone, and its status is not known */
    CAUSE_LEFT,         /* a rank aborted, or exited while others may need it */
    CAUSE_KILLED,
    CAUSE_NOT_STARTED,
    CAUSE_STOPPED, /* by a signal to mpirun, or by --timeout */
} failure_cause;

typedef enum {
    PHASE_OUTSIDE_MPI,
    PHASE_INITIALIZED,
    PHASE_FINALIZED,
    PHASE_ABORTED,
} rank_phase;

typedef struct {
    failure_cause cause;
    int status;
    char *message; /* whole lines, or NULL */

    rank_phase *phases;
    bool uses_mpi;
    int absent_rank; /* the first that exited without calling MPI_Init, or -1 */
    int absent_status;
} job_verdict;

job_verdict verdict_new(int size);

/* Takes news from the PMIx server. */
void verdict_hear(job_verdict *verdict, job_event event);

/* `wait_status` is from waitpid. The rank's events must have been heard first. */
void verdict_rank_ended(job_verdict *verdict, int rank, int wait_status);

void verdict_cannot_start(job_verdict *verdict, const char *program, int error);
void verdict_offspring_failed(job_verdict *verdict, int status);
void verdict_signalled(job_verdict *verdict, int signal_number);

/* `view` is whole lines that say where the ranks are. */
void verdict_timed_out(job_verdict *verdict, int seconds, const char *view);
void verdict_deadlocked(job_verdict *verdict, const char *view);
