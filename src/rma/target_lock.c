/* The origins that have the fast lock are together one holder of the fair lock, for as long as any
 * other origin waits for them. One on this host tells the target when it leaves. For the others
 * that would be a further round trip in every unlock, so the target watches them instead. */
#include "rma/target_lock.h"

#include "base/error.h"
#include "rma/protocol.h"
#include "rma/rwlock.h"

#include <stdlib.h>

enum {
    FEWEST_CLAIMS = 8,
    NO_CLAIM = 0, /* stands for every holder that has never waited */

    /* The times between looks at the fast lock. Each is a quarter longer than the last. */
    SHORTEST_PAUSE = 2 * WEFT_MICROSECOND,
    LONGEST_PAUSE = WEFT_MILLISECOND,
};

struct weft_target_lock {
    weft_window *window;
    weft_rwlock *fair;
    int *claimants; /* the rank of each claim. An origin gets one when it first has to wait. */
    int claims;
    int capacity;
    weft_lock_holders fast_holders; /* as the fair lock counts them */
    int64_t pause;
    weft_timer timer;
};

static void grant(void *context, int claim)
{
    const struct weft_target_lock *lock = context;
    weft_rma_reply(lock->window, lock->claimants[claim], 0, NULL, NULL);
}

static weft_rwlock_caller caller_for(struct weft_target_lock *lock)
{
    return (weft_rwlock_caller){weft_now(), grant, lock};
}

static int make_room(struct weft_target_lock *lock, int capacity)
{
    const size_t used = lock->fair ? weft_rwlock_bytes(lock->capacity) : 0;
    const size_t bytes = weft_rwlock_bytes(capacity);
    int *claimants = realloc(lock->claimants, capacity * sizeof *claimants);
    lock->claimants = claimants ? claimants : lock->claimants;
    char *fair = claimants ? realloc(lock->fair, bytes) : NULL;
    if (!fair) {
        return weft_fail_memory(bytes);
    }
    memset(fair + used, 0, bytes - used);
    lock->fair = (weft_rwlock *)fair;
    lock->capacity = capacity;
    return MPI_SUCCESS;
}

static int claim_of(struct weft_target_lock *lock, int origin)
{
    weft_target *target = weft_target_of(lock->window, origin);
    if (target->claim == NO_CLAIM) {
        weft_insist(lock->claims < lock->capacity ? MPI_SUCCESS
                                                  : make_room(lock, 2 * lock->capacity));
        target->claim = lock->claims++;
        lock->claimants[target->claim] = origin;
    }
    return target->claim;
}

static void release(struct weft_target_lock *lock, int claim)
{
    if (!weft_rwlock_try_release(lock->fair)) {
        weft_insist(weft_rwlock_release(lock->fair, claim, caller_for(lock)));
    }
}

static weft_lock_holders announced(const weft_window *window)
{
    return weft_fast_lock_announced(window->own->fast_lock, weft_window_lock_flags(window), 0);
}

/* Keeps out of the fast lock whoever would conflict with a request, and counts those that are in.
 */
static void close_for(struct weft_target_lock *lock, bool exclusive)
{
    weft_fast_lock *fast = lock->window->own->fast_lock;
    const weft_lock_holders before = atomic_load(&fast->granted);
    if (weft_holders_of_kind(exclusive) <= before) {
        return;
    }
    atomic_store(&fast->granted, weft_holders_of_kind(exclusive));
    weft_lock_holders found = announced(lock->window);
    if (found == WEFT_HELD_BY_WRITER && before == WEFT_HELD_BY_READERS) {
        found = WEFT_HELD_BY_READERS; /* That writer is about to withdraw. */
    }
    if (found == WEFT_HELD_BY_WRITER || (found && exclusive)) {
        weft_rwlock_try(lock->fair, found == WEFT_HELD_BY_WRITER); /* `before` left room for it. */
        lock->fast_holders = found;
        lock->pause = SHORTEST_PAUSE;
    }
}

static void review_fast_holders(struct weft_target_lock *lock)
{
    const weft_lock_holders found = announced(lock->window);
    if (lock->fast_holders == WEFT_HELD_BY_WRITER && found == WEFT_HELD_BY_READERS) {
        /* The writer may have been one that withdrew, so these readers may have the lock. */
        lock->fast_holders = WEFT_HELD_BY_READERS;
        weft_insist(weft_rwlock_downgrade(lock->fair, caller_for(lock)));
    }
    if (found == WEFT_HELD_BY_NONE || weft_rwlock_keeps_out(lock->fair) < WEFT_HELD_BY_WRITER) {
        lock->fast_holders = WEFT_HELD_BY_NONE;
        release(lock, NO_CLAIM);
    }
}

static void set_timer(struct weft_target_lock *lock)
{
    int64_t due = lock->fair->deadline;
    if (lock->fast_holders && lock->window->locks_by != WEFT_RDMA_NOTHING) {
        const int64_t look = weft_now() + lock->pause;
        due = due && due < look ? due : look;
        lock->pause = (int64_t)weft_min(lock->pause + lock->pause / 4, LONGEST_PAUSE);
    }
    weft_timer_stop(&lock->timer);
    if (due) {
        weft_timer_start(&lock->timer, due);
    }
}

/* Follows every change. */
static void settle(struct weft_target_lock *lock)
{
    if (lock->fast_holders) {
        review_fast_holders(lock);
    }
    atomic_store(&lock->window->own->fast_lock->granted, weft_rwlock_keeps_out(lock->fair));
    set_timer(lock);
}

static void on_timer(weft_timer *timer)
{
    struct weft_target_lock *lock = weft_container_of(timer, struct weft_target_lock, timer);
    weft_insist(weft_rwlock_expire(lock->fair, caller_for(lock)));
    settle(lock);
}

void weft_target_lock_request(weft_window *window, int origin, bool exclusive)
{
    struct weft_target_lock *lock = window->own_lock;
    close_for(lock, exclusive);
    if (weft_rwlock_try(lock->fair, exclusive)) {
        weft_rma_reply(window, origin, 0, NULL, NULL);
    } else {
        const int claim = claim_of(lock, origin);
        weft_insist(weft_rwlock_request(lock->fair, claim, exclusive, caller_for(lock)));
    }
    settle(lock);
}

void weft_target_lock_release(weft_window *window, int origin)
{
    const weft_target *target = weft_target_find(window, origin);
    release(window->own_lock, target ? target->claim : NO_CLAIM);
    settle(window->own_lock);
}

void weft_target_lock_review(weft_window *window)
{
    if (window->own_lock->fast_holders) {
        settle(window->own_lock);
    }
}

int weft_target_lock_start(weft_window *window)
{
    WEFT_TRY(WEFT_ALLOCATE(window->own_lock, 1));
    window->own_lock->window = window;
    window->own_lock->claims = NO_CLAIM + 1;
    window->own_lock->timer.expire = on_timer;
    return make_room(window->own_lock, FEWEST_CLAIMS);
}

void weft_target_lock_stop(weft_window *window)
{
    struct weft_target_lock *lock = window->own_lock;
    if (lock) {
        weft_timer_stop(&lock->timer);
        free(lock->fair);
        free(lock->claimants);
        free(lock);
    }
}
