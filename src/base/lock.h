/* The one lock. It is held for the length of each MPI call, except while the call is idle or in
 * a callback of the program's. It is not recursive.
 *
 * Any thread may open a session at any time, so the thread level does not tell whether the lock is
 * needed. Instead it is biased to the first thread that takes it, which pays two plain stores and
 * no fence. Any other thread takes a mutex, and revokes the bias. If that is the background thread,
 * the first gets the bias back at its next call. If it is the program's, the lock stays a mutex. */
#pragma once

#include "base/base.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#define WEFT_QUICK_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The MPI function that this thread is in. */
extern WEFT_QUICK_THREAD_LOCAL const char *weft_call;

/* Whether this is the library's background thread (engine/background.h). */
extern WEFT_QUICK_THREAD_LOCAL bool weft_in_background;

/* Whether this thread holds the lock without the mutex, whenever it holds it. */
extern WEFT_QUICK_THREAD_LOCAL bool weft_has_bias;

/* Clearing `weft_bias_held` publishes what the biased thread has done under the lock.
 * `weft_bias_revoked` and `weft_lock_shared` change only under the mutex, and order nothing. */
extern atomic_bool weft_bias_held;
extern atomic_bool weft_bias_revoked;
extern atomic_bool weft_lock_shared;
extern pthread_mutex_t weft_mutex;
WEFT_NOINLINE void weft_lock_mutex(void);
WEFT_NOINLINE void weft_unlock_mutex(void);

/* Whether a second thread of the program's has asked for the lock. A wait must then let go of it
 * now and again. */
static inline bool weft_threaded(void)
{
    return weft_unlikely(atomic_load_explicit(&weft_lock_shared, memory_order_relaxed));
}

static inline void weft_lock(void)
{
    if (weft_likely(weft_has_bias)) {
        atomic_store_explicit(&weft_bias_held, true, memory_order_relaxed);
        /* The thread that revokes the bias makes this a full fence, with membarrier. */
        atomic_signal_fence(memory_order_seq_cst);
        if (weft_likely(!atomic_load_explicit(&weft_bias_revoked, memory_order_relaxed))) {
            return;
        }
    }
    weft_lock_mutex();
}

static inline void weft_unlock(void)
{
    if (weft_likely(weft_has_bias)) {
        atomic_store_explicit(&weft_bias_held, false, memory_order_release);
    } else {
        weft_unlock_mutex();
    }
}

/* Takes the lock for the background thread, unless it is held. If it is, then what this thread has
 * stored before is seen by the holder's sequentially consistent loads after it unlocks. */
bool weft_lock_try(void);

/* Whether a thread is blocked until the background thread lets go. */
bool weft_lock_is_wanted(void);

/* Wakes the thread that is in weft_unlock_to_sleep, if there is one. */
void weft_disturb(void);

/* Between weft_callback_begin and weft_callback_end, a callback of the program's runs without the
 * lock, so that it may block. */
static inline const char *weft_callback_begin(void)
{
    assert(!weft_in_background);
    weft_unlock();
    return weft_call;
}

static inline void weft_callback_end(const char *call)
{
    weft_call = call;
    weft_lock();
}

/* Lets go of the lock without waking a sleeper. With a `wake`, this thread is the one sleeper:
 * another's call may end its wait, or leave it work, so the next thread to unlock calls that.
 * weft_lock_after_sleep returns whether one did. */
void weft_unlock_to_sleep(void (*wake)(void));
bool weft_lock_after_sleep(void);

/* Guards what any thread may use at any time, whatever the thread level: info objects, error
 * handlers, added error codes, settings and the tools interface. It is recursive, and is never held
 * across a wait or a callback. */
void weft_lasting_lock(void);
void weft_lasting_unlock(void);

static inline void weft_lasting_unlock_at_end(const bool *held)
{
    (void)held;
    weft_lasting_unlock();
}

/* Takes that lock until the enclosing block is left. */
#define WEFT_HOLD_LASTING_LOCK()                                                                   \
    weft_lasting_lock();                                                                           \
    __attribute__((cleanup(weft_lasting_unlock_at_end), unused)) const bool lasting_lock_is_held = \
        true
