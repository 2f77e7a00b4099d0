/* The one lock. It is held for the length of each MPI call, except while the call is idle, and is
 * not taken below MPI_THREAD_MULTIPLE. A callback that runs under it may call MPI. */
#pragma once

#include "core/base.h"

#include <pthread.h>

extern bool weft_threaded;
extern pthread_mutex_t weft_mutex;

/* The MPI function that this thread is in. */
extern _Thread_local const char *weft_call __attribute__((tls_model("initial-exec")));

static inline void weft_lock(void)
{
    if (weft_unlikely(weft_threaded)) {
        pthread_mutex_lock(&weft_mutex);
    }
}

static inline void weft_unlock(void)
{
    if (weft_unlikely(weft_threaded)) {
        pthread_mutex_unlock(&weft_mutex);
    }
}

/* Guards what any thread may use at any time, whatever the thread level: info objects, error
 * handlers and added error codes. It is recursive, and is never held across a wait or a callback.
 */
void weft_lasting_lock(void);
void weft_lasting_unlock(void);
