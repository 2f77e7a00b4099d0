/* Timers, which the progress loop runs. They end a sleep, and a rank that has one pending is not
 * deadlocked. */
#pragma once

#include "engine/worker.h"

typedef struct weft_timer {
    weft_link link;
    int64_t due;                              /* by weft_now, or 0 unless it is pending */
    void (*expire)(struct weft_timer *timer); /* may be NULL */
} weft_timer;

#define weft_timer_at(place) weft_container_of(place, weft_timer, link)

void weft_timer_start(weft_timer *timer, int64_t due);

/* Does nothing to a timer that is not pending. */
void weft_timer_stop(weft_timer *timer);

/* Returns whether any expired. */
WEFT_NOINLINE bool weft_timers_run(void);
