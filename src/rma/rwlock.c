#include "rma/rwlock.h"

#include "base/error.h"
#include "rma/update.h"

/* A change, between the setting of WEFT_RWLOCK_BUSY and its clearing. */
typedef struct {
    weft_rwlock *lock;
    weft_rwlock_caller caller;
    int holders; /* as in the word */
    weft_rwlock_queue granted;
} change;

static void append(weft_rwlock *lock, weft_rwlock_queue *queue, int origin)
{
    lock->claims[origin].next = 0;
    *(queue->first ? &lock->claims[queue->last - 1].next : &queue->first) = origin + 1;
    queue->last = origin + 1;
}

static int take_first(const weft_rwlock *lock, weft_rwlock_queue *queue)
{
    const int origin = queue->first - 1;
    queue->first = lock->claims[origin].next;
    return origin;
}

static int begin(weft_rwlock *lock, weft_rwlock_caller caller, change *begun)
{
    unsigned turns = 0;
    int word;
    while (atomic_load_explicit(&lock->word, memory_order_relaxed) & WEFT_RWLOCK_BUSY ||
           (word = atomic_fetch_or(&lock->word, WEFT_RWLOCK_BUSY)) & WEFT_RWLOCK_BUSY) {
        WEFT_TRY(weft_back_off(&turns));
    }
    *begun = (change){lock, caller, .holders = word & ~WEFT_RWLOCK_QUEUED};
    return MPI_SUCCESS;
}

static void grant_readers(change *work, bool passing)
{
    weft_rwlock *lock = work->lock;
    while (lock->readers.first) {
        const int origin = take_first(lock, &lock->readers);
        append(lock, &work->granted, origin);
        lock->claims[origin].passed = passing;
        lock->passers += passing;
        work->holders++;
    }
}

static void grant_writer(change *work)
{
    weft_rwlock *lock = work->lock;
    append(lock, &work->granted, take_first(lock, &lock->writers));
    work->holders = WEFT_RWLOCK_WRITER;
    lock->deadline = 0;
    lock->passing_since = 0;
    lock->added_patience = 0;
}

/* Only readers that have passed the writer are left, so now they are the ones that keep it out. */
static void stop_passing(weft_rwlock *lock, int64_t now)
{
    const int64_t passed_for = now - lock->passing_since;
    lock->added_patience +=
        (int64_t)weft_min(passed_for, lock->added_patience) + WEFT_RWLOCK_PATIENCE;
    lock->passing_since = 0;
    for (weft_rwlock_claim *claim = lock->claims; lock->passers > 0; claim++) {
        lock->passers -= claim->passed;
        claim->passed = false;
    }
}

/* While readers hold the lock and a writer waits. */
static void consider_passing(change *work)
{
    weft_rwlock *lock = work->lock;
    const int64_t now = work->caller.now;
    if (lock->passing_since && work->holders == lock->passers) {
        stop_passing(lock, now);
    }
    if (!lock->passing_since && !lock->deadline) {
        lock->deadline = now + WEFT_RWLOCK_PATIENCE + lock->added_patience;
    } else if (lock->deadline && now >= lock->deadline) {
        lock->deadline = 0;
        lock->passing_since = now;
    }
    if (lock->passing_since) {
        grant_readers(work, true);
    }
}

static void grant(change *work)
{
    if (work->holders == WEFT_RWLOCK_WRITER) {
        return;
    }
    if (!work->lock->writers.first) {
        grant_readers(work, false);
    } else if (work->holders == 0) {
        grant_writer(work);
    } else {
        consider_passing(work);
    }
}

/* Waking comes last, since a rank that is woken may take this one's core. A claim is its origin's
 * again once it no longer waits. */
static void finish(change *work)
{
    weft_rwlock *lock = work->lock;
    grant(work);
    const bool queued = lock->writers.first || lock->readers.first;
    atomic_store(&lock->word, work->holders | (queued ? WEFT_RWLOCK_QUEUED : 0));
    while (work->granted.first) {
        const int origin = take_first(lock, &work->granted);
        atomic_store(&lock->claims[origin].waits, false); /* before the look at whether it sleeps */
        work->caller.wake(work->caller.context, origin);
    }
}

int weft_rwlock_request(weft_rwlock *lock, int origin, bool exclusive, weft_rwlock_caller caller)
{
    change work;
    WEFT_TRY(begin(lock, caller, &work));
    atomic_store(&lock->claims[origin].waits, true);
    append(lock, exclusive ? &lock->writers : &lock->readers, origin);
    finish(&work);
    return MPI_SUCCESS;
}

int weft_rwlock_release(weft_rwlock *lock, int origin, weft_rwlock_caller caller)
{
    change work;
    WEFT_TRY(begin(lock, caller, &work));
    const bool wrote = work.holders == WEFT_RWLOCK_WRITER;
    work.holders = weft_rwlock_less_one(work.holders);
    lock->passers -= lock->claims[origin].passed;
    lock->claims[origin].passed = false;
    if (wrote) {
        grant_readers(&work, false);
    }
    finish(&work);
    return MPI_SUCCESS;
}

int weft_rwlock_downgrade(weft_rwlock *lock, weft_rwlock_caller caller)
{
    change work;
    WEFT_TRY(begin(lock, caller, &work));
    work.holders = 1;
    grant_readers(&work, false);
    finish(&work);
    return MPI_SUCCESS;
}

int weft_rwlock_expire(weft_rwlock *lock, weft_rwlock_caller caller)
{
    const int64_t deadline = lock->deadline;
    if (!deadline || caller.now < deadline) {
        return MPI_SUCCESS;
    }
    change work;
    WEFT_TRY(begin(lock, caller, &work));
    finish(&work);
    return MPI_SUCCESS;
}
