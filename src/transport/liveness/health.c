#include "transport/liveness/health.h"

#include "base/clock.h"
#include "base/error.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/ucx/pinning.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    ROLL_CALL_INTERVAL = 500 * WEFT_MILLISECOND,
    /* For the launcher to end the job with the true status, and for the news to reach other hosts
     * before our own ranks begin to exit. */
    GRACE = WEFT_SECOND,
};

/* Whoever sets the cause goes on to set the mishap, so a mishap shows that the cause is there. */
static const char *_Atomic own_cause;
static _Atomic weft_failure_kind own_mishap;

/* A lock on one byte of the segment's file. A child does not inherit it. */
static struct flock lock_of(int local_rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = local_rank, .l_len = 1};
}

void weft_health_arrive(void)
{
    const struct flock lock = lock_of(weft_here.local_rank);
    weft_host.control->present[weft_here.local_rank] = fcntl(weft_host.file, F_SETLK, &lock) == 0;
}

void weft_health_excuse(void)
{
    weft_host.control->present[weft_here.local_rank] = false;
}

void weft_health_depart(void)
{
    own_mishap = 0;
    own_cause = NULL;
    weft_health_excuse();
    const struct flock all = {.l_type = F_RDLCK, .l_len = weft_here.local_size};
    fcntl(weft_host.file, F_SETLK, &(struct flock){.l_type = F_UNLCK});
    TEMP_FAILURE_RETRY(fcntl(weft_host.file, F_SETLKW, &all));
}

void weft_health_report(weft_failure failure)
{
    weft_failure none = 0;
    atomic_compare_exchange_strong(&weft_host.control->failure, &none, failure);
}

void weft_health_fail_here(weft_failure_kind mishap, const char *cause)
{
    const char *none = NULL;
    if (atomic_compare_exchange_strong(&own_cause, &none, cause)) {
        own_mishap = mishap;
    }
}

bool weft_health_has_failed_here(void)
{
    return own_cause != NULL;
}

static bool is_needed(int local_rank)
{
    return weft_host.control->present[local_rank] || weft_host.control->duties[local_rank] > 0;
}

bool weft_health_has_died(int local_rank)
{
    struct flock lock = lock_of(local_rank);
    /* A rank may arrive or depart while its lock is tested, so it must be needed on both sides. */
    return local_rank != weft_here.local_rank && is_needed(local_rank) &&
           fcntl(weft_host.file, F_GETLK, &lock) == 0 && lock.l_type != F_WRLCK &&
           is_needed(local_rank);
}

static void call_roll(void)
{
    for (int rank = 0; rank < weft_here.local_size; rank++) {
        if (weft_health_has_died(rank)) {
            const weft_failure_kind mishap =
                weft_host.control->present[rank] ? WEFT_DIED : WEFT_LEFT_EARLY;
            weft_health_report(weft_failure_of(weft_here.local_members[rank], mishap));
        }
    }
}

weft_failure weft_health_failure(void)
{
    weft_host_control *board = weft_host.control;
    if (own_mishap) {
        weft_health_report(weft_failure_of(weft_here.rank, own_mishap));
    }
    const int64_t now = weft_now();
    int64_t due = board->next_roll_call;
    if (now >= due &&
        atomic_compare_exchange_strong(&board->next_roll_call, &due, now + ROLL_CALL_INTERVAL)) {
        call_roll();
    }
    return board->failure;
}

int weft_health_own_failure(void)
{
    if (own_mishap == WEFT_OUT_OF_LOCKED_MEMORY) {
        return weft_pinning_failure();
    }
    return weft_fail(MPI_ERR_OTHER,
                     "UCX has failed in this process: %s. The job cannot go on. Look for UCX's own "
                     "message, and check this rank's buffers, its limits and its network card.",
                     own_cause);
}

int weft_health_check(void)
{
    static int64_t noticed;
    const weft_failure failure = weft_health_failure();
    if (own_mishap) {
        return weft_health_own_failure();
    }
    noticed = failure && !noticed ? weft_now() : noticed;
    if (!failure || weft_now() - noticed < GRACE) {
        return MPI_SUCCESS;
    }
    const int rank = (int)(uint32_t)failure;
    char host[MPI_MAX_PROCESSOR_NAME];
    weft_host_name_of(rank, host);
    if (failure == weft_failure_of(rank, WEFT_LEFT_EARLY)) {
        return weft_fail(MPI_ERR_PROC_ABORTED,
                         "rank %d on %s has closed its sessions and ended, but a collective call "
                         "still needs it. Look for the cause in its output and the launcher's.",
                         rank, host);
    }
    if (failure == weft_failure_of(rank, WEFT_DIED)) {
        return weft_fail(MPI_ERR_PROC_ABORTED,
                         "rank %d on %s has ended without calling MPI_Finalize, so the job cannot "
                         "go on. Look for the cause in its output and the launcher's.",
                         rank, host);
    }
    if (failure != weft_failure_of(rank, WEFT_UNREACHABLE)) {
        const bool limit = failure == weft_failure_of(rank, WEFT_OUT_OF_LOCKED_MEMORY);
        return weft_fail(MPI_ERR_PROC_ABORTED,
                         "UCX has failed in rank %d on %s, so the job cannot go on. %s", rank, host,
                         limit ? "Make `ulimit -l` unlimited there, or set UCX_TLS=tcp."
                               : "Look for the cause in its output.");
    }
    return weft_fail(MPI_ERR_PROC_ABORTED,
                     "rank %d on %s has died or cannot be reached, so the job cannot go on. Look "
                     "for the cause in its output, and check that host and the network.",
                     rank, host);
}
