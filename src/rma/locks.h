/* Passive-target epochs: locks, and flushes within them. Ranks may be MPI_PROC_NULL.
 *
 * Each target has a fair lock (rwlock.h). It is in shared memory if every rank maps the window
 * (shared_locks.h), and otherwise the target grants it (target_lock.h), unless the origin
 * finds it free (fast_lock.h). */
#pragma once

#include "rma/window.h"

int weft_window_lock(weft_window *window, int type, int rank, bool unchecked);
int weft_window_unlock(weft_window *window, int rank);
int weft_window_lock_all(weft_window *window, bool unchecked);
int weft_window_unlock_all(weft_window *window);

/* MPI_Win_lock_all takes a target's lock only when the first access is made. */
int weft_window_lock_late(weft_window *window, weft_target *target);

/* Waits until the accesses are done in this process, or `remotely` too. */
int weft_window_flush(weft_window *window, int rank, bool remotely);
int weft_window_flush_all(weft_window *window, bool remotely);

/* Orders this process's loads and stores, and now and then makes progress: a program may poll a
 * window with nothing but flushes. */
int weft_window_order(weft_window *window);

/* As weft_window_order, and it orders this thread's blocking copies to a device too. */
int weft_window_sync(weft_window *window);
