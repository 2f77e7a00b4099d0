#include "engine/timer.h"

#include "base/clock.h"

void weft_timer_start(weft_timer *timer, int64_t due)
{
    timer->due = due;
    weft_worker.earliest_timer =
        due < weft_worker.earliest_timer ? due : weft_worker.earliest_timer;
    weft_list_append(&weft_worker.timers, &timer->link);
}

void weft_timer_stop(weft_timer *timer)
{
    if (timer->due) {
        timer->due = 0;
        weft_list_remove(&weft_worker.timers, &timer->link);
    }
}

bool weft_timers_run(void)
{
    const int64_t now = weft_now();
    if (now < weft_worker.earliest_timer) {
        return false;
    }
    bool any = false;
    weft_worker.earliest_timer = INT64_MAX;
    for (weft_link *link = weft_worker.timers.first, *next; link; link = next) {
        next = link->next;
        weft_timer *timer = weft_container_of(link, weft_timer, link);
        if (timer->due > now) {
            weft_worker.earliest_timer =
                timer->due < weft_worker.earliest_timer ? timer->due : weft_worker.earliest_timer;
            continue;
        }
        any = true;
        weft_timer_stop(timer);
        if (timer->expire) {
            timer->expire(timer);
        }
    }
    return any;
}
