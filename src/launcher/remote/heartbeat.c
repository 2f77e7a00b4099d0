#include "launcher/remote/heartbeat.h"

#include "launcher/clock.h"
#include "launcher/quit.h"
#include "launcher/report/event_line.h"

enum {
    PERIOD_MILLISECONDS = 10000, /* of heartbeats, and of checks */
    MOST_SILENT_CHECKS = 6,
};

int64_t heartbeat_send(int rank)
{
    event_line_send(EVENT_ALIVE, rank, 0);
    return clock_now() + PERIOD_MILLISECONDS;
}

heartbeat_watch heartbeat_watch_new(int size)
{
    return (heartbeat_watch){
        .size = size,
        .last_checks = allocate(size, sizeof(int)),
        .check = 1,
        .check_time = clock_now() + PERIOD_MILLISECONDS,
    };
}

void heartbeat_record(heartbeat_watch *watch, int rank)
{
    if (watch->last_checks[rank] == 0) {
        watch->newcomer_check = watch->check;
        watch->heard++;
    }
    watch->last_checks[rank] = watch->check;
}

int heartbeat_find_silent(heartbeat_watch *watch, bool is_held_up)
{
    watch->check_time = clock_now() + PERIOD_MILLISECONDS;
    watch->check += !is_held_up;
    for (int rank = 0; rank < watch->size; rank++) {
        /* A rank that has yet to start is waited for as long as others are still starting. */
        const int last =
            watch->last_checks[rank] ? watch->last_checks[rank] : watch->newcomer_check;
        if (last > 0 && watch->check - last > MOST_SILENT_CHECKS) {
            return rank;
        }
    }
    return -1;
}
