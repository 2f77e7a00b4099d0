/* Tells whether the program's other threads could do anything of their own accord. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* What one call leaves for the next. It starts as zeros. */
typedef struct {
    uint64_t threads;
    uint64_t switches;
} weft_threads_trail;

/* Whether every thread but the library's own and the `excused` has slept ever since the last call,
 * and can be woken only by another thread: as in pthread_join, or in OpenMP's pool. In doubt, no.
 */
bool weft_threads_dormant(bool (*excused)(pid_t thread), weft_threads_trail *trail);
