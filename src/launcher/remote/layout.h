/* Which host each rank runs on. mpirun decides this itself and dictates it to the other launcher,
 * so that the same flags give the same layout under each. */
#pragma once

#include "launcher/job.h"
#include "launcher/program.h"
#include "launcher/remote/named_hosts.h"
#include "launcher/remote/rank_order.h"

typedef struct {
    int size;
    int host_count; /* Only the hosts that have ranks count. */
    const host *hosts;
    int *counts; /* of each host's ranks */
    char *text;  /* for rank_order_read */
    rank_hosts order;
} job_layout;

/* Gives the job's parts their numbers of ranks, and shares those out. Quits if they do not fit.
 * `list` is `named->all` after its names have been resolved, or else the job's default hosts. */
job_layout layout_plan(job_description *job, const named_hosts *named, const host_list *list);

/* Prints each host's ranks on stderr. */
void layout_report(const job_layout *layout);

/* Returns each rank's host as a new string, as in "a,a,b" or "ann@a,ann@a,b". */
char *layout_list_ranks(const job_layout *layout, const char *separator, bool with_users);

const host *layout_host_of(const job_layout *layout, int rank);
