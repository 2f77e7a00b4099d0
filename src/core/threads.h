/* Tells the library's threads from the program's, and whether those could do anything of their own
 * accord. */
#pragma once

#include "core/base.h"

#include <signal.h>
#include <sys/types.h>

typedef struct {
    char name[16];
    sigset_t blocked;
} weft_thread_traits;

/* Threads that start between these two calls are the library's own. They take none of the program's
 * signals, and must never call MPI nor wake a thread of the program's that is outside it. */
weft_thread_traits weft_helpers_begin(void);
void weft_helpers_end(const weft_thread_traits *before);

/* What one call leaves for the next. It starts as zeros. */
typedef struct {
    uint64_t threads;
    uint64_t switches;
} weft_threads_trail;

/* Whether every thread but the library's own and the `excused` has slept ever since the last call,
 * and can be woken only by another thread: as in pthread_join, or in OpenMP's pool. In doubt, no.
 */
bool weft_threads_dormant(bool (*excused)(pid_t thread), weft_threads_trail *trail);
