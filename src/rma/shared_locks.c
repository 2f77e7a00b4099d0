/* MPI_Win_lock_all joins every queue at once, and keeps each lock that it gets, or writers on
 * different ranks could keep it out for ever. But the writer in its way may be waiting for one of
 * those. So it gives way: it releases a lock that a writer wants, and asks for it again in a
 * further round, once it has the rest.
 *
 * It gives way at once to a nested writer, one that has another lock of the window. Writers nest
 * their locks in some order, so each round keeps the outermost that are left. A writer can also
 * depend on another through messages, so it gives way to any once its patience has run out. */
#include "rma/shared_locks.h"

#include "base/error.h"
#include "engine/timer.h"
#include "p2p/p2p.h"

typedef struct {
    weft_window *window;
    int first;
    int end;
    bool exclusive;
    int awaited; /* the first rank whose lock this one still waits for */
    int round;
    bool gave_way; /* in this round */
    int64_t patience;
    int64_t patient_since;
    bool lost_patience; /* in this round */
    weft_timer timer;
} lock_wait;

static void wake(void *context, int origin)
{
    const weft_window *window = context;
    weft_window_segment_wake(weft_group_member(window->comm->group, origin));
}

static weft_rwlock_caller caller_for(weft_window *window)
{
    return (weft_rwlock_caller){weft_now(), wake, window};
}

int weft_shared_lock_hand_on(weft_window *window, int rank)
{
    return weft_rwlock_release(weft_shared_lock_of(window, rank), window->comm->rank,
                               caller_for(window));
}

static bool waits_for(const weft_window *window, int rank)
{
    return weft_rwlock_waits(weft_shared_lock_of(window, rank), window->comm->rank);
}

/* When to give way at a rank's lock, or 0 if this rank is in no writer's way there. No nesting is
 * deeper than there are ranks. So a round after that many makes no haste, in case the writers only
 * seem nested, as independent threads do. */
static int64_t gives_way_at(const lock_wait *wait, int rank)
{
    const weft_window *window = wait->window;
    const weft_rwlock *lock = weft_shared_lock_of(window, rank);
    if (rank == wait->awaited || !window->targets[rank].taken || waits_for(window, rank) ||
        !weft_rwlock_writer_waits(lock)) {
        return 0;
    }
    const bool at_once = lock->nested_writers > 0 && wait->round % (window->comm->size + 1) != 0;
    return at_once ? wait->patient_since : wait->patient_since + wait->patience;
}

/* When time will next change anything, or 0 if it will not. Only then can the wait be a deadlock.
 */
static int64_t next_deadline(const lock_wait *wait)
{
    int64_t earliest = 0;
    for (int rank = wait->first; rank < wait->end; rank++) {
        int64_t due = gives_way_at(wait, rank);
        if (!wait->exclusive && waits_for(wait->window, rank)) {
            due = weft_shared_lock_of(wait->window, rank)->deadline;
        }
        earliest = due && (!earliest || due < earliest) ? due : earliest;
    }
    return earliest;
}

static bool has_news(const void *context)
{
    const lock_wait *wait = context;
    return !waits_for(wait->window, wait->awaited) || next_deadline(wait) != wait->timer.due;
}

static int meet_deadlines(lock_wait *wait)
{
    weft_window *window = wait->window;
    const weft_rwlock_caller caller = caller_for(window);
    bool lost_patience = false;
    for (int rank = wait->first; rank < wait->end; rank++) {
        const int64_t due = gives_way_at(wait, rank);
        if (due && caller.now >= due) {
            window->targets[rank].taken = false;
            wait->gave_way = true;
            lost_patience |= due > wait->patient_since;
            WEFT_TRY(weft_shared_lock_release(window, rank));
        } else if (waits_for(window, rank)) {
            WEFT_TRY(weft_rwlock_expire(weft_shared_lock_of(window, rank), caller));
        }
    }
    if (lost_patience) {
        wait->lost_patience = true;
        wait->patient_since = caller.now;
    }
    return MPI_SUCCESS;
}

static int await_one(lock_wait *wait)
{
    weft_window *window = wait->window;
    const weft_request described = {
        .kind = WEFT_REQUEST_LOCK, .comm = window->comm, .rank = wait->awaited};
    while (waits_for(window, wait->awaited)) {
        WEFT_TRY(meet_deadlines(wait));
        const int64_t due = next_deadline(wait);
        if (due) {
            weft_timer_start(&wait->timer, due);
        }
        const int error = weft_wait_for(has_news, wait, &described);
        weft_timer_stop(&wait->timer);
        WEFT_TRY(error);
    }
    return MPI_SUCCESS;
}

static int run_round(lock_wait *wait)
{
    weft_window *window = wait->window;
    const weft_rwlock_caller caller = caller_for(window);
    for (int rank = wait->first; rank < wait->end; rank++) {
        if (!window->targets[rank].taken) {
            WEFT_TRY(weft_rwlock_request(weft_shared_lock_of(window, rank), window->comm->rank,
                                         wait->exclusive, caller));
            window->targets[rank].taken = true;
        }
    }
    wait->round++;
    wait->gave_way = false;
    wait->lost_patience = false;
    wait->patient_since = caller.now;
    for (wait->awaited = wait->first; wait->awaited < wait->end; wait->awaited++) {
        WEFT_TRY(await_one(wait));
    }
    /* The writers may merely have been slow, so the next round allows for what they needed. */
    if (wait->lost_patience) {
        wait->patience += weft_now() - wait->patient_since + WEFT_RWLOCK_PATIENCE;
    }
    return MPI_SUCCESS;
}

int weft_shared_locks_await(weft_window *window, int first, int end, bool exclusive)
{
    lock_wait wait = {window, first, end, exclusive, .patience = WEFT_RWLOCK_PATIENCE};
    if (exclusive && window->locks > 1) {
        weft_rwlock *lock = weft_shared_lock_of(window, first);
        lock->nested_writers++;
        const int error = run_round(&wait);
        lock->nested_writers--;
        return error;
    }
    do {
        WEFT_TRY(run_round(&wait));
    } while (wait.gave_way);
    return MPI_SUCCESS;
}
