/* The fair lock on one rank's part of a window. It holds no pointer, so ranks can share it.
 *
 * Writers have it in the order in which they ask. A reader that finds a writer there or waiting
 * waits until one writer has left, and then all waiting readers have it together. So neither side
 * can keep the other out.
 *
 * That alone would deadlock a correct program in which a reader keeps the lock until another reader
 * has had it. So when readers have kept a writer waiting for too long, others may pass it for as
 * long as any of those stays. That costs the writer nothing, unless the newcomers stay long too. So
 * each time it happens to one writer, "too long" grows by what the last readers needed, but at most
 * doubles, since one that stayed for an hour says nothing of the next.
 *
 * An origin is a small number, and has at most one claim on a lock. */
#pragma once

#include "base/clock.h"
#include "rma/fast_lock.h"

#include <stdatomic.h>

/* How long readers may keep a writer waiting at first. It is longer than a time slice. */
enum {
    WEFT_RWLOCK_PATIENCE = 10 * WEFT_MILLISECOND
};

/* The word counts the readers that hold the lock, below these flags. */
enum {
    WEFT_RWLOCK_WRITER = 1 << 28,
    WEFT_RWLOCK_QUEUED = 1 << 29, /* some origin waits, so every change must look at the queues */
    WEFT_RWLOCK_BUSY = 1 << 30,   /* a process is changing the lock, and no other may */
};

/* Origins, counted from 1 and linked through their claims. */
typedef struct {
    int first;
    int last;
} weft_rwlock_queue;

typedef struct {
    int next;
    _Atomic bool waits;
    bool passed; /* it holds the lock by passing a writer, and readers from before that remain */
} weft_rwlock_claim;

/* All zeros is a free one. */
typedef struct weft_rwlock {
    _Atomic int word;
    int passers; /* claims that have `passed` */
    weft_rwlock_queue writers;
    weft_rwlock_queue readers;
    _Atomic int64_t deadline; /* when readers will be let past the first writer, or 0 */
    int64_t passing_since;    /* or 0 if they are not let past */
    int64_t added_patience;
    _Atomic int nested_writers; /* among those that wait: a hint that shared_locks.c keeps */
    weft_rwlock_claim claims[]; /* by origin */
} weft_rwlock;

static inline size_t weft_rwlock_bytes(int origins)
{
    return weft_round_up(sizeof(weft_rwlock) + origins * sizeof(weft_rwlock_claim),
                         WEFT_CACHE_LINE);
}

/* Takes the lock if that needs no wait and passes nobody. Taking and releasing it, in any way,
 * orders the accesses in between. */
static inline bool weft_rwlock_try(weft_rwlock *lock, bool exclusive)
{
    const int most = exclusive ? 0 : WEFT_RWLOCK_WRITER - 1;
    for (int seen = atomic_load(&lock->word); seen <= most;) {
        if (atomic_compare_exchange_weak(&lock->word, &seen,
                                         exclusive ? WEFT_RWLOCK_WRITER : seen + 1)) {
            return true;
        }
    }
    return false;
}

static inline int weft_rwlock_less_one(int holders)
{
    return holders == WEFT_RWLOCK_WRITER ? 0 : holders - 1;
}

/* Releases the lock if nobody waits for it. */
static inline bool weft_rwlock_try_release(weft_rwlock *lock)
{
    for (int seen = atomic_load(&lock->word); seen <= WEFT_RWLOCK_WRITER;) {
        if (atomic_compare_exchange_weak(&lock->word, &seen, weft_rwlock_less_one(seen))) {
            return true;
        }
    }
    return false;
}

/* What a change to a lock needs to know. `wake` is told of each origin that the change has given
 * the lock to. A change fails only when a rank has been lost. */
typedef struct {
    int64_t now;
    void (*wake)(void *context, int origin);
    void *context;
} weft_rwlock_caller;

/* The origin then waits until it has the lock, which may be at once. */
int weft_rwlock_request(weft_rwlock *lock, int origin, bool exclusive, weft_rwlock_caller caller);
int weft_rwlock_release(weft_rwlock *lock, int origin, weft_rwlock_caller caller);

/* Makes the writer that holds the lock a reader. */
int weft_rwlock_downgrade(weft_rwlock *lock, weft_rwlock_caller caller);

/* For someone to call at the lock's deadline, if a reader waits. It does nothing before that. */
int weft_rwlock_expire(weft_rwlock *lock, weft_rwlock_caller caller);

static inline bool weft_rwlock_waits(const weft_rwlock *lock, int origin)
{
    return atomic_load(&lock->claims[origin].waits);
}

/* Whom a newcomer would find in its way. A writer that only waits counts too. */
static inline weft_lock_holders weft_rwlock_keeps_out(const weft_rwlock *lock)
{
    const int word = atomic_load(&lock->word);
    return word ? weft_holders_of_kind(word >= WEFT_RWLOCK_WRITER) : WEFT_HELD_BY_NONE;
}

/* For a reader that holds the lock. */
static inline bool weft_rwlock_writer_waits(const weft_rwlock *lock)
{
    return atomic_load(&lock->word) & WEFT_RWLOCK_QUEUED;
}
