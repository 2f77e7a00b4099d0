/* The hosts that the flags name for a job's programs: in lists, host files or a rank file. */
#pragma once

#include "launcher/job.h"
#include "launcher/remote/hosts.h"

/* Consecutive programs that share a host list. */
typedef struct {
    host_list hosts;
    job_part *parts;
    int part_count;
} host_group;

typedef struct {
    host_group *groups;
    int group_count; /* 0 if the flags name no host */
    host_list all;   /* every group's */
} named_hosts;

/* Quits over a mistake. `find_default` gives the hosts of a job that names none, and is called only
 * if some of this job's need them. A rank file's processors are left in the job's policy. */
named_hosts named_hosts_read(job_description *job, host_list (*find_default)(void));
