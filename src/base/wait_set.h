/* All that can end one sleep. Each source of work adds its descriptor, or a limit on the time, as
 * it is armed. */
#pragma once

#include "base/clock.h"

#include <poll.h>

typedef struct {
    struct pollfd descriptors[16];
    nfds_t count;
    int64_t limit; /* nanoseconds */
} weft_wait_set;

#define WEFT_NO_LIMIT INT64_MAX

static inline void weft_wait_set_limit(weft_wait_set *set, int64_t nanoseconds)
{
    set->limit = nanoseconds < set->limit ? nanoseconds : set->limit;
}

/* A descriptor that finds the set full is looked at every millisecond instead. */
static inline void weft_wait_set_add(weft_wait_set *set, int descriptor, short events)
{
    if (set->count < weft_length_of(set->descriptors)) {
        set->descriptors[set->count++] = (struct pollfd){descriptor, events, 0};
    } else {
        weft_wait_set_limit(set, WEFT_MILLISECOND);
    }
}

/* Sleeps until a descriptor is ready, the limit is reached, or a signal is handled. */
static inline void weft_wait_set_sleep(weft_wait_set *set)
{
    const struct timespec limit = weft_timespec(set->limit > 0 ? set->limit : 0);
    ppoll(set->descriptors, set->count, set->limit == WEFT_NO_LIMIT ? NULL : &limit, NULL);
}
