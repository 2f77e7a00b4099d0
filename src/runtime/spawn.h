/* Having the launcher start another job. */
#pragma once

#include "core/info.h"

typedef struct {
    const char *command;
    char **arguments; /* NULL, or a list that ends with NULL */
    int processes;
    const weft_info *info;
} weft_program;

typedef struct weft_spawned weft_spawned;

/* Whether the launcher may put any of them on another host. */
bool weft_spawn_may_leave_host(const weft_program *programs, int count);

/* The processes get this one's folder and environment, and `variable` (NAME=VALUE). Success does
 * not yet mean that they run. Other threads may take the lock meanwhile. */
int weft_spawn_begin(const weft_program *programs, int count, const char *variable,
                     weft_spawned **job);

/* Fails once the job has ended. */
int weft_spawn_check(const weft_spawned *job);

/* A spawned job tells its parent what the launcher calls it, and the parent notes that. */
typedef char weft_launched_name[256];
void weft_spawn_own_name(weft_launched_name name);
int weft_spawn_note_started(const weft_launched_name name);

/* Stops following the job. */
void weft_spawn_end(weft_spawned *job);
