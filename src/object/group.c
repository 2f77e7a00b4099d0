#include "object/group.h"

#include "base/error.h"

#include <stdlib.h>

uint32_t weft_job_references[WEFT_JOBS];

/* A group refers to its first member's job, and to another wherever its members' job changes. */
static void count_later_jobs(const weft_group *group, int change)
{
    for (int rank = 1; group->listed && rank < group->size; rank++) {
        if (group->members[rank].job != group->members[rank - 1].job) {
            weft_job_references[group->members[rank].job] += change;
        }
    }
}

int weft_group_of_range(weft_process first, int size, weft_group **made)
{
    WEFT_TRY(WEFT_ALLOCATE(*made, 1));
    **made = (weft_group){.references = 1, .size = size, .first = first};
    weft_job_references[first.job]++;
    return MPI_SUCCESS;
}

static int *sorted_ranks(const weft_group *group)
{
    return (int *)&group->members[group->size];
}

static bool is_range(const weft_process *members, int size)
{
    for (int i = 1; i < size; i++) {
        if (members[i].job != members[0].job || members[i].rank != members[0].rank + i) {
            return false;
        }
    }
    return true;
}

static int by_process(const void *left, const void *right, void *group)
{
    return weft_process_order(weft_group_member(group, *(const int *)left),
                              weft_group_member(group, *(const int *)right));
}

int weft_group_of_processes(const weft_process *members, int size, weft_group **made)
{
    if (is_range(members, size)) {
        return weft_group_of_range(size > 0 ? members[0] : (weft_process){0}, size, made);
    }
    weft_group *group;
    WEFT_TRY(weft_group_of_range(members[0], size, &group));
    group->listed = true;
    const size_t bytes = weft_group_list_bytes(group);
    group->members = malloc(bytes);
    if (!group->members) {
        group->listed = false;
        weft_group_release(group);
        return weft_fail_memory(bytes);
    }
    int *sorted = sorted_ranks(group);
    for (int rank = 0; rank < size; rank++) {
        group->members[rank] = members[rank];
        sorted[rank] = rank;
    }
    qsort_r(sorted, size, sizeof *sorted, by_process, group);
    count_later_jobs(group, 1);
    *made = group;
    return MPI_SUCCESS;
}

/* The members of a group that is being made. */
typedef struct {
    weft_process *members;
    int size;
} member_list;

static int finish_list(member_list *list, const weft_group *origin, weft_group **made)
{
    const int error = weft_group_of_processes(list->members, list->size, made);
    if (!error) {
        (*made)->session = origin->session;
    }
    free(list->members);
    return error;
}

/* Adds the members of `from` that are in `other`, or else those that are not. */
static void add_members(member_list *list, const weft_group *from, const weft_group *other,
                        bool shared)
{
    for (int rank = 0; rank < from->size; rank++) {
        const weft_process member = weft_group_member(from, rank);
        if ((weft_group_rank_of(other, member) != MPI_UNDEFINED) == shared) {
            list->members[list->size++] = member;
        }
    }
}

int weft_group_of_ranks(const weft_group *from, const int *ranks, int size, weft_group **made)
{
    member_list list = {0};
    WEFT_TRY(WEFT_ALLOCATE(list.members, size));
    for (; list.size < size; list.size++) {
        list.members[list.size] = weft_group_member(from, ranks[list.size]);
    }
    return finish_list(&list, from, made);
}

int weft_group_of_first(weft_group *from, int size, weft_group **made)
{
    if (size == from->size) {
        *made = weft_group_retain(from);
        return MPI_SUCCESS;
    }
    WEFT_TRY(from->listed ? weft_group_of_processes(from->members, size, made)
                          : weft_group_of_range(from->first, size, made));
    (*made)->session = from->session;
    return MPI_SUCCESS;
}

int weft_group_union(const weft_group *a, const weft_group *b, weft_group **made)
{
    member_list list = {0};
    WEFT_TRY(WEFT_ALLOCATE(list.members, (size_t)a->size + b->size));
    add_members(&list, a, a, true);
    add_members(&list, b, a, false);
    return finish_list(&list, a->size > 0 ? a : b, made);
}

int weft_group_intersection(const weft_group *a, const weft_group *b, weft_group **made)
{
    member_list list = {0};
    WEFT_TRY(WEFT_ALLOCATE(list.members, a->size));
    add_members(&list, a, b, true);
    return finish_list(&list, a, made);
}

int weft_group_difference(const weft_group *a, const weft_group *b, weft_group **made)
{
    member_list list = {0};
    WEFT_TRY(WEFT_ALLOCATE(list.members, a->size));
    add_members(&list, a, b, false);
    return finish_list(&list, a, made);
}

void weft_group_release(weft_group *group)
{
    if (group && --group->references == 0) {
        weft_job_references[group->first.job]--;
        count_later_jobs(group, -1);
        weft_shared_array_free(group->members, group->shared_members);
        weft_shared_array_free(group->map_storage, group->shared_map);
        free(group->map);
        free(group->hierarchies[0]);
        free(group->hierarchies[1]);
        free(group);
    }
}

int weft_group_rank_of(const weft_group *group, weft_process process)
{
    if (!group->listed) {
        const int rank = process.rank - group->first.rank;
        const bool inside = process.job == group->first.job && rank >= 0 && rank < group->size;
        return inside ? rank : MPI_UNDEFINED;
    }
    for (int low = 0, high = group->size; low < high;) {
        const int middle = low + (high - low) / 2;
        const int order = weft_process_order(process, group->members[sorted_ranks(group)[middle]]);
        if (order == 0) {
            return sorted_ranks(group)[middle];
        }
        low = order > 0 ? middle + 1 : low;
        high = order < 0 ? middle : high;
    }
    return MPI_UNDEFINED;
}

bool weft_group_includes(const weft_group *group, int job)
{
    for (int rank = 0; rank < (group->listed ? group->size : group->size > 0); rank++) {
        if (weft_group_member(group, rank).job == job) {
            return true;
        }
    }
    return false;
}

int weft_group_overlap(const weft_group *a, const weft_group *b)
{
    int shared = 0;
    for (int rank = 0; rank < a->size; rank++) {
        shared += weft_group_rank_of(b, weft_group_member(a, rank)) != MPI_UNDEFINED;
    }
    return shared;
}

int weft_group_compare(const weft_group *a, const weft_group *b)
{
    if (a->size != b->size) {
        return MPI_UNEQUAL;
    }
    for (int rank = 0; a != b && rank < a->size; rank++) {
        if (weft_process_order(weft_group_member(a, rank), weft_group_member(b, rank)) != 0) {
            return weft_group_overlap(a, b) == a->size ? MPI_SIMILAR : MPI_UNEQUAL;
        }
    }
    return MPI_IDENT;
}
