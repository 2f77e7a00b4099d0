/* A job as the command line describes it. Nothing here depends on the machine that will run it. */
#pragma once

#include "launcher/environment.h"

/* What --map-by and --bind-to can name. LEVEL_THREAD and later levels are parts of a machine. */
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
    bool cyclic;          /* Ranks go to each host in turn. */
} placement_policy;

/* One program of `a : b`. */
typedef struct {
    char **words; /* the program and its arguments, and then NULL */
    int ranks;
    const char *directory;
    environment variables; /* beyond the job's own */
} job_part;

typedef enum {
    ORIGIN_COMMAND_LINE,
    ORIGIN_SPAWNED,   /* local/spawned_jobs.h */
    ORIGIN_SINGLETON, /* local/singleton.h */
} job_origin;

/* How processes are started on other hosts. A text that was not given is NULL. */
typedef struct {
    const char *kind;      /* -launcher's value in lower case: ssh, rsh, fork, slurm, pbs, ... */
    const char *shell;     /* what replaces ssh, as it was typed; Open MPI's may hold arguments */
    const char *arguments; /* for the remote shell, separated by blanks */
} remote_start;

typedef struct {
    job_origin origin;
    char **words; /* the command line as it was typed, after mpirun's name, and then NULL */
    job_part *parts;
    int part_count;
    const char *host_names; /* the values of --host, joined by commas, or NULL */
    const char *host_file;
    remote_start remote;
    int ranks_per_host;
    int timeout_seconds;
    environment variables; /* beyond those that mpirun was started with */
    placement_policy policy;
    bool report_bindings;
    bool tag_output;
    bool has_mca;
} job_description;

/* Gives a number of ranks to the parts that have no -n, and returns the total. A single program
 * gets `filling`. */
static inline long job_count_ranks(job_description *job, int filling)
{
    long size = 0;
    for (job_part *part = job->parts; part < job->parts + job->part_count; part++) {
        if (part->ranks == 0) {
            part->ranks = job->part_count == 1 ? filling : 1;
        }
        size += part->ranks;
    }
    return size;
}
