#include "launcher/remote/hydra_watch.h"

#include "launcher/clock.h"
#include "launcher/quit.h"
#include "launcher/remote/heartbeat.h"
#include "launcher/remote/hydra_shim.h"
#include "launcher/remote/paced_input.h"

#include <signal.h>

enum {
    SETTLE_MILLISECONDS = 300 /* for the other ranks to say what they know of a failure */
};

struct hydra_watch {
    heartbeat_watch heartbeats;
    bool *is_gone; /* for each rank's monitor */
    int gone_count;
    int64_t release_time;
    bool is_released;
};

hydra_watch *hydra_watch_new(int size)
{
    hydra_watch *self = allocate(1, sizeof *self);
    self->heartbeats = heartbeat_watch_new(size);
    self->is_gone = allocate(size, sizeof(bool));
    self->release_time = NEVER;
    return self;
}

bool hydra_watch_take_event(hydra_watch *self, job_event event)
{
    if (event.kind == EVENT_ALIVE) {
        heartbeat_record(&self->heartbeats, event.rank);
    } else if (event.kind == EVENT_MONITOR_GONE) {
        self->gone_count += !self->is_gone[event.rank];
        self->is_gone[event.rank] = true;
    } else if (event.kind == EVENT_INPUT_TAKEN) {
        paced_input_record_taken(event.value);
    } else {
        return self->is_released;
    }
    return true;
}

void hydra_watch_signal(hydra_watch *self, pid_t hydra, int number)
{
    if (self->is_released) {
        return;
    }
    kill(hydra, hydra_shim_carrier(number));
    if (number != SIGUSR1 && number != SIGUSR2) {
        self->is_released = true;
        self->release_time = NEVER;
        paced_input_stop();
    }
}

/* A monitor reports its rank's end just before it exits, and a release in between would reach what
 * the rank has left running. A signal to a Hydra that still starts ranks brings many errors. */
void hydra_watch_release_if_due(hydra_watch *self, pid_t hydra, bool has_failed)
{
    const int size = self->heartbeats.size;
    if (has_failed && !self->is_released && self->heartbeats.heard == size) {
        self->release_time = clock_earlier(self->release_time, clock_now() + SETTLE_MILLISECONDS);
    }
    if (self->gone_count == size || clock_now() >= self->release_time) {
        hydra_watch_signal(self, hydra, SIGTERM);
    }
}

int hydra_watch_find_silent(hydra_watch *self, bool is_held_up)
{
    const bool is_due = clock_now() >= self->heartbeats.check_time;
    return is_due ? heartbeat_find_silent(&self->heartbeats, is_held_up) : -1;
}

int64_t hydra_watch_deadline(const hydra_watch *self)
{
    return clock_earlier(self->release_time, self->heartbeats.check_time);
}
