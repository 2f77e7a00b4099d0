#pragma once

#include "base/base.h"

#include <time.h>

#define WEFT_CLOCK CLOCK_MONOTONIC

enum {
    WEFT_MICROSECOND = 1000,
    WEFT_MILLISECOND = 1000 * WEFT_MICROSECOND,
    WEFT_SECOND = 1000 * WEFT_MILLISECOND,
};

/* Nanoseconds since a moment that is the same for all ranks of a host. */
static inline int64_t weft_now(void)
{
    struct timespec now;
    clock_gettime(WEFT_CLOCK, &now);
    return (int64_t)now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

static inline struct timespec weft_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / WEFT_SECOND, nanoseconds % WEFT_SECOND};
}
