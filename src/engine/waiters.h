/* The threads that wait at one time, for this folder's own files.
 *
 * One of them, the *watcher*, makes progress for as long as it waits, and is the only one that
 * sleeps in the transport. The others help for a moment and then park, at no cost to anybody, until
 * their wait is over or the watcher's is. Every function is called with the lock. */
#pragma once

#include "engine/wait.h"

/* One thread's wait. */
typedef struct weft_waiter {
    weft_condition *over;
    const void *context;
    const weft_request *awaited;
    unsigned polls;           /* since anything moved */
    int64_t idle_since;       /* when it ceased to spin, or 0 */
    struct weft_idler *idler; /* set once it has been idle for long enough to say so */
    bool counted;             /* in weft_worker.activity */
    bool has_slept;
    unsigned turns;   /* that moved something */
    int64_t enrolled; /* when, or 0 */
} weft_waiter;

/* Counts a waiter in, if it is not yet. Returns whether it is the watcher. */
bool weft_waiters_enrol(weft_waiter *waiter);
WEFT_NOINLINE void weft_waiters_leave(const weft_waiter *waiter);

/* Wakes the parked threads whose wait is over. */
void weft_waiters_release(void);

/* For a waiter that is not the watcher. It lasts at most `nanoseconds`. */
void weft_waiters_park(const weft_waiter *waiter, int64_t nanoseconds);
