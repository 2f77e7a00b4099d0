/* A job as the command line describes it. Nothing here depends on the machine that will run it. */
#pragma once

#include "launcher/environment.h"

/* What --map-by and --bind-to can name. Those from LEVEL_THREAD on are parts of a machine. */
typedef enum {
    LEVEL_UNSET,
    LEVEL_NONE,
    LEVEL_THREAD,
    LEVEL_CORE,
    LEVEL_L1,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_NUMA,
    LEVEL_PACKAGE,
    LEVEL_MACHINE,
} level;

/* A number that was not given is 0. */
typedef struct {
    level map_by;
    level bind_to;
    int ranks_per_domain; /* the N of ppr:N:LEVEL */
    int cores_per_rank;   /* the N of PE=N */
} placement_policy;

/* One program of `a : b`. */
typedef struct {
    char **words; /* the program and its arguments, and then NULL */
    int ranks;
    const char *directory;
    environment variables; /* beyond the job's own */
} job_part;

typedef struct {
    job_part *parts;
    int part_count;
    int ranks_per_host;
    int timeout_seconds;
    environment variables; /* beyond those that mpirun was started with */
    placement_policy policy;
    bool report_bindings;
    bool tag_output;
} job_description;
