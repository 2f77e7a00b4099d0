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

/* The order in which ranks are numbered, once their places are chosen. */
typedef enum {
    RANK_AS_MAPPED,
    RANK_BY_SLOT,  /* A host's ranks are consecutive. */
    RANK_BY_FILL,  /* A host's ranks are consecutive, and so are a domain's. */
    RANK_BY_LEVEL, /* Within a host, to each object of `rank_level` in turn. */
    RANK_BY_SPAN,  /* To each domain of each host in turn. */
    RANK_BY_NODE,  /* To each host in turn. */
} rank_numbering;

/* Lists of processors, of which a host's ranks take one each in turn (cpu_list.h). */
typedef struct {
    char **lists;
    int count;
    bool physical; /* They hold the kernel's numbers, and not hwloc's logical ones. */
} cpu_lists;

/* A number that was not given is 0, and a text is NULL. */
typedef struct {
    level map_by;
    level bind_to;
    rank_numbering rank_by;
    level rank_level;
    int ranks_per_domain; /* the N of ppr:N:LEVEL */
    int cores_per_rank;   /* the N of PE=N */
    bool may_get_fewer;   /* A rank takes the whole domain if that is smaller than PE. */
    int host_turn;        /* Ranks go to each host in turn, this many at a time. */
    bool span;            /* Ranks go to each domain of each host in turn. */
    bool counts_threads;  /* Hardware threads are counted wherever cores would be. */
    bool no_oversubscribe;
    const char *cpu_set; /* the cores that the job keeps to on each host */
    bool ordered;        /* Each rank takes the next one of `cpu_set`. */
    cpu_lists listed;
    enum {
        HOSTS_BY_RULE,
        HOSTS_BY_RANK_FILE,
        HOSTS_BY_SEQUENCE, /* one rank for each line of a host file */
    } hosts_by;
    const char *file; /* the rank file or the sequence */
} placement_policy;

/* What is done with the ranks' stdout and stderr. */
typedef struct {
    const char *files[2]; /* patterns (report/pattern.h) for stdout's and stderr's, or NULL */
    bool only_to_files[2];
    bool has_errfile;   /* One of stderr's own flags has named its file. */
    bool merged;        /* stderr goes where stdout does. */
    bool stamped;       /* Once the flags are settled, `prefix` has the time. */
    const char *prefix; /* a pattern for the start of each line, or NULL */
} job_output;

/* Which of mpirun's variables reach the ranks. */
typedef struct {
    bool is_given;
    const char *names; /* with commas between them, or NULL for all */
} inheritance;

typedef struct {
    const char *names; /* the values of --host, joined by commas, or NULL */
    const char *file;
} host_source;

/* One program of `a : b`. */
typedef struct {
    char **words; /* the program and its arguments, and then NULL */
    int ranks;
    const char *directory;
    const char *path;      /* folders that are searched for the program before PATH */
    host_source hosts;     /* for this program, and for later ones that name none */
    environment variables; /* beyond the job's own */
    inheritance inherited; /* in place of the job's */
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
    char *
        *words; /* those after mpirun's name, with a file of programs written out, and then NULL */
    job_part *parts;
    int part_count;
    remote_start remote;
    int ranks_per_host;
    int timeout_seconds;
    const char *directory; /* for the programs that name none */
    environment variables; /* beyond those that mpirun was started with */
    inheritance inherited;
    int gpus_per_rank; /* which counts only if `assigns_gpus` */
    bool assigns_gpus;
    placement_policy policy;

    const char *readers; /* the ranks that get stdin, as in "0,2-4", "all" or "none"; NULL for 0 */
    job_output output;
    bool tag_output; /* by whichever launcher starts the ranks; `output.prefix` is then NULL */

    const char *pid_file;
    bool report_bindings;
    bool report_map;
    bool report_hosts;
    bool report_statuses;
    bool report_state; /* even across hosts, when --timeout runs out */
    bool only_reports;
    bool has_mca;
    const char *ignored_pin_domain; /* a value of I_MPI_PIN_DOMAIN that Weft has nothing like */

    long slots; /* of its host lists once it is laid out (remote/layout.h), and otherwise 0 */
} job_description;

/* Gives a number of ranks to the parts that have no -n, and returns the total. A single program
 * gets `filling`. */
static inline long count_ranks(job_part *parts, int count, int filling)
{
    long size = 0;
    for (job_part *part = parts; part < parts + count; part++) {
        if (part->ranks == 0) {
            part->ranks = count == 1 ? filling : 1;
        }
        size += part->ranks;
    }
    return size;
}
