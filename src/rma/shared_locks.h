/* The locks of a window that every rank maps. An origin takes them itself, in shared memory. */
#pragma once

#include "rma/rwlock.h"
#include "rma/window.h"

static inline weft_rwlock *weft_shared_lock_of(const weft_window *window, int rank)
{
    return (weft_rwlock *)(window->rwlocks + rank * window->rwlock_bytes);
}

/* Takes the locks of the ranks from `first` up to `end` that are not `taken` yet, and marks them
 * so. They are shared if there are several. */
WEFT_NOINLINE int weft_shared_locks_await(weft_window *window, int first, int end, bool exclusive);

/* Releases a lock that others wait for. */
WEFT_NOINLINE int weft_shared_lock_hand_on(weft_window *window, int rank);

static inline int weft_shared_locks_take(weft_window *window, int first, int end, bool exclusive)
{
    for (int rank = first; rank < end; rank++) {
        if (weft_unlikely(!weft_rwlock_try(weft_shared_lock_of(window, rank), exclusive))) {
            return weft_shared_locks_await(window, first, end, exclusive);
        }
        window->targets[rank].taken = true;
    }
    return MPI_SUCCESS;
}

static inline int weft_shared_lock_release(weft_window *window, int rank)
{
    return weft_likely(weft_rwlock_try_release(weft_shared_lock_of(window, rank)))
               ? MPI_SUCCESS
               : weft_shared_lock_hand_on(window, rank);
}
