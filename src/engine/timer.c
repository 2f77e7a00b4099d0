#include "engine/timer.h"

#include "base/clock.h"

void weft_timer_start(weft_timer *timer, int64_t due)
{
    weft_link *earlier = weft_worker.timers.last;
    while (earlier && weft_timer_at(earlier)->due > due) {
        earlier = earlier->previous;
    }
    timer->due = due;
    weft_list_insert_after(&weft_worker.timers, earlier, &timer->link);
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
    bool any = false;
    while (weft_worker.timers.first && weft_timer_at(weft_worker.timers.first)->due <= now) {
        weft_timer *timer = weft_timer_at(weft_worker.timers.first);
        any = true;
        weft_timer_stop(timer);
        if (timer->expire) {
            timer->expire(timer);
        }
    }
    return any;
}
