/* Which host each rank runs on. mpirun decides this itself and dictates it to srun or prterun, so
 * that the same flags give the same layout under both. */
#pragma once

#include "launcher/job.h"
#include "launcher/program.h"
#include "launcher/remote/hosts.h"

typedef struct {
    int size;
    int host_count;    /* Only the hosts that have ranks count. */
    const host *hosts; /* NULL in a rank, which needs no names */
    int *counts;       /* of each host's ranks */
    bool cyclic;
} job_layout;

/* Gives the job's parts their numbers of ranks, and shares those out. Quits if they do not fit. */
job_layout layout_plan(job_description *job, const host_list *list);

/* Returns each rank's host as a new string, as in "a,a,b" or "ann@a,ann@a,b". */
char *layout_list_ranks(const job_layout *layout, const char *separator, bool with_users);

rank_place layout_place(const job_layout *layout, int rank);

const host *layout_host_of(const job_layout *layout, int rank);
