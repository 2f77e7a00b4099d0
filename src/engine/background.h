/* Progress in the background: a thread that runs the progress loop while the program is outside
 * MPI.
 *
 * A call that returns with something under way sets a timer, unless one is set. When that expires,
 * the thread borrows the lock, makes what progress it can, and sleeps until a packet, a device or a
 * timer gives it more. If the program is inside MPI by then, or nothing is under way, the thread
 * goes back to sleep for good, and a later call sets the timer again.
 *
 * The timer is for a millisecond or more, so a program that soon waits pays next to nothing. But if
 * the program has lately left long work alone for a while, it is *overlapping*: the timer is then
 * for some microseconds, and calls leave their long transfers to the thread.
 *
 * The thread is made when the timer is first set. It never runs a callback of the program's. */
#pragma once

#include "base/lock.h"
#include "engine/worker.h"

enum {
    WEFT_LONG_WORK = 64 * 1024, /* Work on this many bytes is long. */
    WEFT_NOT_LEFT_YET = -1,     /* `left_at`, during the call that starts long work */
};

void weft_background_start(void);

/* Ends the thread, if there is one. It lets go of the lock meanwhile. */
void weft_background_stop(void);

/* The slow paths of this header's inline functions. */
WEFT_NOINLINE bool weft_background_expect_long(void);
WEFT_NOINLINE void weft_background_time_absence(void);
WEFT_NOINLINE void weft_background_hand_over(void);

/* For a nonblocking call that is about to start work on so many bytes. Returns whether the call
 * should leave its copies to a task (weft_request_schedule). */
static inline bool weft_background_expect(size_t bytes)
{
    return weft_unlikely(bytes >= WEFT_LONG_WORK) && weft_background_expect_long();
}

/* Whether weft_background_expect has returned true in this call. */
static inline bool weft_overlapping(void)
{
    return weft_worker.background.left_at == WEFT_NOT_LEFT_YET &&
           weft_worker.background.overlaps > 0;
}

/* For a call that completes or tests nonblocking work, whether or not that has ended already. */
static inline void weft_background_relieve(void)
{
    if (weft_unlikely(weft_worker.background.left_at)) {
        weft_background_time_absence();
    }
}

/* For whatever may leave work that nothing would wake the sleeping thread for: a new request, an
 * operation of a transport's, or a poll, which disarms the transports. */
static inline void weft_background_disarm(void)
{
    if (weft_unlikely(weft_worker.background.armed)) {
        weft_worker.background.armed = false;
        atomic_store_explicit(&weft_worker.background.will_come, false, memory_order_relaxed);
    }
}

/* Lets go of the lock as an MPI call returns.
 *
 * The thread clears `will_come` and then tries the lock, and this unlocks and then reads
 * `will_come`. The try makes both pairs sequentially consistent (base/lock.h), so either the thread
 * gets the lock or this call sets the timer. */
static inline void weft_unlock_and_return(void)
{
    const bool has_work = weft_worker.under_way > 0;
    weft_unlock();
    atomic_signal_fence(memory_order_seq_cst);
    if (weft_unlikely(has_work) && !atomic_load(&weft_worker.background.will_come)) {
        weft_background_hand_over();
    }
}
