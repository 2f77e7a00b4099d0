/* mpirun's side of the shims (hydra_shim.h): it takes their events, and releases them. */
#pragma once

#include "launcher/event.h"

#include <sys/types.h>

typedef struct hydra_watch hydra_watch;

hydra_watch *hydra_watch_new(int size);

/* Returns whether the event is dealt with. After the release all are, since how a rank ends is then
 * mpirun's doing. */
bool hydra_watch_take_event(hydra_watch *self, job_event event);

/* Has Hydra pass a signal on. Any but SIGUSR1 and SIGUSR2 is the release, after which no more are
 * sent. */
void hydra_watch_signal(hydra_watch *self, pid_t hydra, int number);

/* Releases the job once every rank has ended, or a moment after it has failed. */
void hydra_watch_release_if_due(hydra_watch *self, pid_t hydra, bool has_failed);

/* As heartbeat_find_silent, but may be called at any time. */
int hydra_watch_find_silent(hydra_watch *self, bool is_held_up);

/* When hydra_watch_release_if_due and hydra_watch_find_silent must next be called. */
int64_t hydra_watch_deadline(const hydra_watch *self);
