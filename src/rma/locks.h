/* Passive-target epochs: locks, and flushes within them. Ranks may be MPI_PROC_NULL.
 *
 * A lock is a word: in the target's guard if every rank maps that, and otherwise in its agent. It
 * is not fair, since making readers queue behind a writer could hang a correct program. */
#pragma once

#include "rma/window.h"

int weft_window_lock(weft_window *window, int type, int rank, bool unchecked);
int weft_window_unlock(weft_window *window, int rank);
int weft_window_lock_all(weft_window *window, bool unchecked);
int weft_window_unlock_all(weft_window *window);

/* MPI_Win_lock_all asks an agent for its lock only when the first access is made. */
int weft_window_lock_late(weft_window *window, int rank);

/* Waits until the accesses are done in this process, or `remotely` too. */
int weft_window_flush(weft_window *window, int rank, bool remotely);
int weft_window_flush_all(weft_window *window, bool remotely);

/* Orders this process's loads and stores, and now and then makes progress: a program may poll a
 * window with nothing but flushes. */
int weft_window_sync(weft_window *window);

/* The word counts its readers, or is this. */
enum {
    WEFT_WRITER = -1
};

static inline bool weft_lock_word_admits(int word, bool exclusive)
{
    return exclusive ? word == 0 : word != WEFT_WRITER;
}

/* These two order the accesses between them. */
static inline bool weft_lock_word_try(_Atomic int *word, bool exclusive)
{
    for (int seen = atomic_load(word); weft_lock_word_admits(seen, exclusive);) {
        if (atomic_compare_exchange_weak(word, &seen, exclusive ? WEFT_WRITER : seen + 1)) {
            return true;
        }
    }
    return false;
}

static inline void weft_lock_word_release(_Atomic int *word)
{
    atomic_fetch_add(word,
                     atomic_load_explicit(word, memory_order_relaxed) == WEFT_WRITER ? 1 : -1);
}
