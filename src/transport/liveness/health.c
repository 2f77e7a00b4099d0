#include "transport/liveness/health.h"

#include "base/error.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/ucx/pinning.h"

#include <fcntl.h>

enum {
    CHECK_INTERVAL = 500 * WEFT_MILLISECOND,
    RANK_BITS = 30, /* as in weft_host_info */
    RANK_MASK = (1 << RANK_BITS) - 1,
};

/* A rank's entry in the control block's `states`. */
enum {
    NOT_STARTED,
    ACTIVE,
    QUIESCENT,
};

static struct {
    /* Whoever sets the cause goes on to set the kind, so a kind shows that the cause is there. */
    const char *_Atomic own_cause;
    _Atomic weft_failure_kind own_kind;
    int64_t noticed; /* when a wait first saw the host's failure */
} health;

weft_failure weft_failure_of(int rank, weft_failure_kind kind)
{
    return ((uint64_t)kind << RANK_BITS | (uint64_t)weft_here.rank) << RANK_BITS | (uint64_t)rank;
}

/* A lock on one byte of the segment's file. A child does not inherit it. */
static struct flock lock_of(int local_rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = local_rank, .l_len = 1};
}

int weft_health_start(void)
{
    if (weft_health_has_started(weft_here.local_rank)) {
        return weft_fail(MPI_ERR_OTHER, "an earlier program has been this rank, and other ranks "
                                        "still run it. Start each program with its own mpirun.");
    }
    weft_host.control->next_check = weft_now() + CHECK_INTERVAL;
    weft_health_set_quiescent(false);
    return MPI_SUCCESS;
}

void weft_health_stop(void)
{
    health.own_kind = 0;
    health.own_cause = NULL;
    weft_health_set_quiescent(true);
}

void weft_health_set_quiescent(bool quiescent)
{
    const struct flock lock = lock_of(weft_here.local_rank);
    const bool watched = !quiescent && fcntl(weft_host.file, F_SETLK, &lock) == 0;
    weft_host.control->states[weft_here.local_rank] = watched ? ACTIVE : QUIESCENT;
}

void weft_health_report(weft_failure failure)
{
    if (atomic_compare_exchange_strong(&weft_host.control->failure, &(weft_failure){0}, failure)) {
        weft_host_wake_all();
    }
}

void weft_health_fail_here(weft_failure_kind kind, const char *cause)
{
    if (atomic_compare_exchange_strong(&health.own_cause, &(const char *){NULL}, cause)) {
        health.own_kind = kind;
        if (weft_host.control && weft_host.control->mapped) {
            weft_health_report(weft_failure_of(weft_here.rank, kind));
        }
    }
}

bool weft_health_has_failed_here(void)
{
    return health.own_cause != NULL;
}

bool weft_health_has_started(int local_rank)
{
    return weft_host.control->states[local_rank] != NOT_STARTED;
}

static bool is_needed(int local_rank)
{
    const weft_host_control *control = weft_host.control;
    const int joined = control->joined;
    return control->states[local_rank] == ACTIVE || control->expected[local_rank] > 0 ||
           (joined > 0 && joined < weft_here.local_size);
}

/* A rank that has announced itself without coming to this segment had an earlier one, which ended
 * with it. A rank may start or stop while it is tested, so its state is read on both sides. */
bool weft_health_has_died(int local_rank)
{
    if (local_rank == weft_here.local_rank || !is_needed(local_rank)) {
        return false;
    }
    if (!weft_health_has_started(local_rank)) {
        return weft_runtime_has_announced(weft_here.local_members[local_rank]) &&
               !weft_health_has_started(local_rank);
    }
    struct flock lock = lock_of(local_rank);
    return fcntl(weft_host.file, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK &&
           is_needed(local_rank);
}

static void check_local_ranks(void)
{
    for (int rank = 0; rank < weft_here.local_size; rank++) {
        if (weft_health_has_died(rank)) {
            const bool active = weft_host.control->states[rank] == ACTIVE;
            weft_health_report(weft_failure_of(weft_here.local_members[rank],
                                               active ? WEFT_DIED : WEFT_LEFT_EARLY));
        }
    }
}

weft_failure weft_health_failure(void)
{
    weft_host_control *control = weft_host.control;
    if (health.own_kind) {
        weft_health_report(weft_failure_of(weft_here.rank, health.own_kind));
    }
    const int64_t now = weft_now();
    int64_t due = control->next_check;
    if (now >= due &&
        atomic_compare_exchange_strong(&control->next_check, &due, now + CHECK_INTERVAL)) {
        check_local_ranks();
    }
    return control->failure;
}

int weft_health_own_failure(void)
{
    if (health.own_kind == WEFT_OUT_OF_LOCKED_MEMORY) {
        return weft_pinning_failure();
    }
    return weft_fail(MPI_ERR_OTHER,
                     "UCX has failed in this process: %s. The job cannot go on. Look for UCX's own "
                     "message, and check this rank's buffers, its limits and its network card.",
                     health.own_cause);
}

int weft_health_check(void)
{
    const weft_failure failure = weft_health_failure();
    if (health.own_kind) {
        return weft_health_own_failure();
    }
    health.noticed = failure && !health.noticed ? weft_now() : health.noticed;
    if (!failure || weft_now() - health.noticed < WEFT_FAILURE_GRACE) {
        return MPI_SUCCESS;
    }
    const int rank = (int)(failure & RANK_MASK);
    const weft_failure_kind kind = failure >> 2 * RANK_BITS;
    char host[MPI_MAX_PROCESSOR_NAME];
    weft_host_name_of(rank, host);
    if (kind == WEFT_LEFT_EARLY) {
        return weft_fail(MPI_ERR_PROC_ABORTED,
                         "rank %d on %s has closed its sessions and ended, but a collective call "
                         "still needs it. Look for the cause in its output and the launcher's.",
                         rank, host);
    }
    if (kind == WEFT_DIED) {
        return weft_fail(MPI_ERR_PROC_ABORTED,
                         "rank %d on %s has ended without calling MPI_Finalize, so the job cannot "
                         "go on. Look for the cause in its output and the launcher's.",
                         rank, host);
    }
    if (kind != WEFT_UNREACHABLE) {
        const bool limit = kind == WEFT_OUT_OF_LOCKED_MEMORY;
        return weft_fail(MPI_ERR_PROC_ABORTED,
                         "UCX has failed in rank %d on %s, so the job cannot go on. %s", rank, host,
                         limit ? "Make `ulimit -l` unlimited there, or set UCX_TLS=tcp."
                               : "Look for the cause in its output.");
    }
    char witness[MPI_MAX_PROCESSOR_NAME];
    weft_host_name_of((int)(failure >> RANK_BITS & RANK_MASK), witness);
    return weft_fail(
        MPI_ERR_PROC_ABORTED,
        "rank %d on %s has died or cannot be reached from %s, so the job cannot go on. "
        "Look for the cause in its output, and check that host and the network.",
        rank, host, witness);
}
