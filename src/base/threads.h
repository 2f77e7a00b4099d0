/* Marks the library's own threads, so that they can be told from the program's. */
#pragma once

#include "base/base.h"

#include <pthread.h>
#include <signal.h>

/* How the name of each of them begins. */
#define WEFT_THREAD_PREFIX "weft-"

typedef struct {
    char name[16];
    sigset_t blocked;
} weft_thread_traits;

/* Threads that start between these two calls are the library's own. They take none of the program's
 * signals, and must never call MPI nor wake a thread of the program's that is outside it. */
weft_thread_traits weft_helpers_begin(void);
void weft_helpers_end(const weft_thread_traits *before);

/* Starts one of the library's own threads. */
int weft_helper_start(pthread_t *thread, void *(*run)(void *));

/* Lets one of the library's threads take the signals that its own faults raise. Were they blocked,
 * a fault would end the process without the program's handler. */
void weft_helper_take_faults(void);
