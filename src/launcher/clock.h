/* Deadlines, in milliseconds. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define NEVER INT64_MAX

static inline int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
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
