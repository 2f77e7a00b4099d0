/* Having the launcher start another job. */
#pragma once

#include "object/info.h"

typedef struct {
    const char *command;
    char **arguments; /* NULL, or a list that ends with NULL */
    int processes;
    const weft_info *info;
} weft_program;

/* What the launcher calls a job. */
typedef char weft_launched_name[256];

typedef struct {
    weft_launched_name name;
    char command[200]; /* for messages */
} weft_spawned;

/* Whether the launcher may put any of them on another host. */
bool weft_spawn_may_leave_host(const weft_program *programs, int count);

/* The processes get this one's folder and environment, and `variable` (NAME=VALUE). Success does
 * not yet mean that they run. Other threads may take the lock meanwhile. */
int weft_spawn_ask(const weft_program *programs, int count, const char *variable,
                   weft_spawned *job);

/* Fails once the job has ended. */
int weft_spawn_check(const weft_spawned *job);

/* From now on, the end of the job of that name fails no check. Call it for each job that has
 * started or has been given up: when a job ends that was asked for from another host than
 * prterun's, PRRTE 3.0 answers that request again, and so the next spawn may be given the old name.
 * A job that has started tells its parent its true name. */
int weft_spawn_settle(const weft_launched_name name);

/* Forgets every job. The line to the launcher has ended. */
void weft_spawn_stop(void);
