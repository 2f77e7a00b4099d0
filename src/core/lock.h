/* The one lock. It is held for the length of each MPI call, except while the call is idle or in
 * a callback of the program's. It is not recursive, and is not taken below MPI_THREAD_MULTIPLE. */
#pragma once

#include "core/base.h"

#include <pthread.h>

extern bool weft_threaded;
extern pthread_mutex_t weft_mutex;

/* The MPI function that this thread is in. */
extern _Thread_local const char *weft_call __attribute__((tls_model("initial-exec")));

/* Wakes the thread that is in weft_unlock_to_sleep, if there is one. */
void weft_disturb(void);
WEFT_APART void weft_unlock_and_disturb(void);

static inline void weft_lock(void)
{
    if (weft_unlikely(weft_threaded)) {
        pthread_mutex_lock(&weft_mutex);
    }
}

static inline void weft_unlock(void)
{
    if (weft_unlikely(weft_threaded)) {
        weft_unlock_and_disturb();
    }
}

/* Between these, a callback of the program's runs without the lock, so that it may block. */
static inline const char *weft_callback_begin(void)
{
    weft_unlock();
    return weft_call;
}

static inline void weft_callback_end(const char *call)
{
    weft_call = call;
    weft_lock();
}

/* For one thread at a time. Another's call may end its wait, or leave it work, so the next thread
 * to unlock calls `wake`. The second returns whether one did. */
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
