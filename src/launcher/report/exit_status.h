/* Works out a job's outcome from what happens to it: whether it must end, its exit status, and the
 * message that says why. It starts and signals nothing. */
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

    int size;
    rank_phase *phases;
    bool *ended;   /* for each rank */
    int *statuses; /* of the ranks that have ended, as a shell would give them */
    bool uses_mpi;
    int failed_rank; /* the first that failed without having started MPI, or -1 */
    int failed_status;
    int64_t missed_since; /* when a rank first waited for one that had finished MPI and ended */
} job_exit_status;

job_exit_status exit_status_new(int size);

/* Takes an event from the PMIx server or from a rank's monitor. */
void exit_status_record_event(job_exit_status *outcome, job_event event);

/* `wait_status` is from waitpid. The rank's events must have been recorded first. */
void exit_status_record_rank_end(job_exit_status *outcome, int rank, int wait_status);

/* Returns a new line with each rank's status, or "-" for one that did not end by itself. */
char *exit_status_list(const job_exit_status *outcome);

void exit_status_record_start_failure(job_exit_status *outcome, const char *program, int error);
void exit_status_record_spawned_failure(job_exit_status *outcome, int status);
void exit_status_record_lost_reader(job_exit_status *outcome);
void exit_status_record_silence(job_exit_status *outcome, int rank, const char *host_name);
void exit_status_record_signal(job_exit_status *outcome, int signal_number);

/* `where` is whole lines that say where the ranks wait. */
void exit_status_record_timeout(job_exit_status *outcome, int seconds, const char *where);
void exit_status_record_deadlock(job_exit_status *outcome, const char *where);
