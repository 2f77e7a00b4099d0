/* Processes, and ordered groups of them. */
#pragma once

#include "base/base.h"
#include "object/shared_array.h"

/* Jobs are numbered by each process for itself, and its own comes first. */
enum {
    WEFT_OWN_JOB,
    WEFT_JOBS = 1 << 16,
};

typedef struct {
    int job;
    int rank;
} weft_process;

/* How many things name each job by its number: groups, operations of the network, and messages
 * whose communicator is gone. Another job's number is used again only once there is none. */
extern uint32_t weft_job_references[WEFT_JOBS];

/* A group's members never change. Consecutive ranks of one job take no memory for each member. */
typedef struct {
    size_t references;
    int size;
    bool listed;
    weft_process first;
    uint32_t session; /* the handle of the one that it is derived from, or 0 for the world */

    /* What src/coll finds at the first collective. Until then none is set. */
    bool on_one_host;
    bool gpus; /* on the host of any member */
    struct weft_host_map *map;
    void *map_storage;
    weft_shared_array *shared_map;
    struct weft_hierarchy *hierarchies[2]; /* of this rank's host, and of its unit */

    /* If it is `listed`. Behind the members are its ranks, in the order of their processes. */
    weft_process *members;
    weft_shared_array *shared_members;
} weft_group;

static inline size_t weft_group_list_bytes(const weft_group *group)
{
    return group->listed ? group->size * (sizeof(weft_process) + sizeof(int)) : 0;
}

/* A new group has one reference. */
int weft_group_of_range(weft_process first, int size, weft_group **made);
int weft_group_of_processes(const weft_process *members, int size, weft_group **made);
int weft_group_of_ranks(const weft_group *from, const int *ranks, int size, weft_group **made);

/* The first `size` ranks of a group. This may be another reference to `from`. */
int weft_group_of_first(weft_group *from, int size, weft_group **made);

/* Set operations, whose members come in the standard's orders. */
int weft_group_union(const weft_group *a, const weft_group *b, weft_group **made);
int weft_group_intersection(const weft_group *a, const weft_group *b, weft_group **made);
int weft_group_difference(const weft_group *a, const weft_group *b, weft_group **made);

void weft_group_release(weft_group *group);

static inline weft_group *weft_group_retain(weft_group *group)
{
    group->references++;
    return group;
}

/* A process's rank, or MPI_UNDEFINED, in logarithmic time. */
int weft_group_rank_of(const weft_group *group, weft_process process);

/* Whether any member is of that job. */
bool weft_group_includes(const weft_group *group, int job);

/* How many processes are in both. */
int weft_group_overlap(const weft_group *a, const weft_group *b);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int weft_group_compare(const weft_group *a, const weft_group *b);

/* Negative, zero or positive, as for qsort. */
static inline int weft_process_order(weft_process a, weft_process b)
{
    return a.job != b.job ? a.job - b.job : a.rank - b.rank;
}

static inline weft_process weft_group_member(const weft_group *group, int rank)
{
    if (group->listed) {
        return group->members[rank];
    }
    return (weft_process){group->first.job, group->first.rank + rank};
}
