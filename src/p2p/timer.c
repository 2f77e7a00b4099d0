#include "p2p/timer.h"

#include "core/clock.h"

weft_list weft_timers;

/* No pending timer is due before this, so that most turns need not look at each. */
static int64_t earliest;

void weft_timer_start(weft_timer *timer, int64_t due)
{
    timer->due = due;
    earliest = due < earliest ? due : earliest;
    weft_list_append(&weft_timers, &timer->link);
}

void weft_timer_stop(weft_timer *timer)
{
    if (timer->due) {
        timer->due = 0;
        weft_list_remove(&weft_timers, &timer->link);
    }
}

bool weft_timers_run(void)
{
    const int64_t now = weft_now();
    if (now < earliest) {
        return false;
    }
    bool any = false;
    earliest = INT64_MAX;
    for (weft_link *link = weft_timers.first, *next; link; link = next) {
        next = link->next;
        weft_timer *timer = weft_container_of(link, weft_timer, link);
        if (timer->due > now) {
            earliest = timer->due < earliest ? timer->due : earliest;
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
