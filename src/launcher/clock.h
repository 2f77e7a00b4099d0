/* Deadlines, in milliseconds. */
#pragma once

#include "base/clock.h"

#include <limits.h>

#define NEVER INT64_MAX

static inline int64_t clock_now(void)
{
    return weft_now() / WEFT_MILLISECOND;
}

/* When a limit of so many seconds runs out. 0 is no limit. */
static inline int64_t clock_after_limit(int seconds)
{
    return seconds ? clock_now() + 1000L * seconds : NEVER;
}

static inline int64_t clock_earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The time-out that makes poll wait for a deadline. */
static inline int clock_until(int64_t deadline)
{
    if (deadline == NEVER) {
        return -1;
    }
    const int64_t left = deadline - clock_now();
    return left < 0 ? 0 : (int)clock_earlier(left, INT_MAX);
}
