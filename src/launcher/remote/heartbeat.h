/* Hydra never gives up on a host that has fallen silent, or on a rank that it could not start. So
 * each rank's shim sends heartbeats, whatever the program does, and mpirun watches for them. */
#pragma once

#include "base/base.h"

/* In a shim: sends one, and returns when the next is due. */
int64_t heartbeat_send(int rank);

/* Silence is counted in checks and not in seconds, so that a suspended job is not given up. */
typedef struct {
    int size;
    int *last_checks; /* for each rank, the check after which it was last heard, or 0 */
    int heard;        /* how many ranks have ever been */
    int check;
    int newcomer_check; /* after which a rank was last heard for the first time, or 0 */
    int64_t check_time;
} heartbeat_watch;

heartbeat_watch heartbeat_watch_new(int size);

void heartbeat_record(heartbeat_watch *watch, int rank);

/* To be called at `check_time`. Returns a rank whose shim has been silent for too long, or -1.
 * `is_held_up` says that heartbeats may be waiting behind output that is unread. */
int heartbeat_find_silent(heartbeat_watch *watch, bool is_held_up);
