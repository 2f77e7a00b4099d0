/* The calls on groups. */
#include "api/groups.h"

#include "api/checks.h"
#include "api/work.h"

#include <assert.h>
#include <stdlib.h>

int weft_check_group(const char *name, MPI_Group handle, weft_group **group)
{
    static weft_group empty = {.references = 1, .listed = true};
    *group =
        handle == MPI_GROUP_EMPTY ? &empty : weft_handle_object((uintptr_t)handle, WEFT_KIND_GROUP);
    return WEFT_REQUIRE(*group, weft_bad_handle(name, handle, WEFT_KIND_GROUP));
}

MPI_Group weft_publish_group(uint32_t handle, weft_group *group)
{
    if (group && group->size == 0) {
        weft_group_release(group);
        return weft_publish(handle, NULL, MPI_GROUP_EMPTY);
    }
    return weft_publish(handle, group, MPI_GROUP_NULL);
}

int weft_api_group_free(weft_group *group, MPI_Group *handle)
{
    if (*handle != MPI_GROUP_EMPTY) {
        weft_handle_free((uintptr_t)*handle);
        weft_group_release(group);
    }
    *handle = MPI_GROUP_NULL;
    return MPI_SUCCESS;
}

static int check_member(const char *list, int place, int rank, const weft_group *group)
{
    return WEFT_REQUIRE(rank >= 0 && rank < group->size,
                        weft_fail(MPI_ERR_RANK,
                                  "%s[%d] names rank %d, but the size of the group is %d. Pass "
                                  "ranks from 0 to below that.",
                                  list, place, rank, group->size));
}

int weft_api_group_translate_ranks(weft_group *from, int n, const int ranks[], weft_group *to,
                                   int translated[])
{
    for (int i = 0; i < n; i++) {
        if (ranks[i] == MPI_PROC_NULL) {
            translated[i] = MPI_PROC_NULL;
        } else {
            WEFT_TRY(check_member("ranks1", i, ranks[i], from));
            translated[i] = weft_group_rank_of(to, weft_group_member(from, ranks[i]));
        }
    }
    return MPI_SUCCESS;
}

/* Distinct ranks of a group, in the order in which they were named. */
typedef struct {
    const weft_group *group;
    int *ranks;
    int *named; /* for each rank of the group, whether it is among them */
    int count;
} choice;

static int choose(choice *chosen, const char *list, int place, int rank)
{
    WEFT_TRY(check_member(list, place, rank, chosen->group));
    if (chosen->named[rank]) {
        return weft_fail(MPI_ERR_RANK, "%s[%d] names rank %d again. Name each rank at most once.",
                         list, place, rank);
    }
    chosen->named[rank] = true;
    chosen->ranks[chosen->count++] = rank;
    return MPI_SUCCESS;
}

static int choose_range(choice *chosen, int place, const int range[3])
{
    const int first = range[0];
    const int last = range[1];
    const int stride = range[2];
    if (stride == 0 || (stride > 0 ? first > last : first < last)) {
        return weft_fail(MPI_ERR_ARG,
                         "ranges[%d] goes from %d to %d in steps of %d. Pass a stride that leads "
                         "from the first rank towards the last.",
                         place, first, last, stride);
    }
    for (int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
        WEFT_TRY(choose(chosen, "ranges", place, (int)rank));
    }
    return MPI_SUCCESS;
}

static void choose_the_others(choice *chosen)
{
    chosen->count = 0;
    for (int rank = 0; rank < chosen->group->size; rank++) {
        if (!chosen->named[rank]) {
            chosen->ranks[chosen->count++] = rank;
        }
    }
}

/* Makes the group of `n` ranks or else `n` ranges, or the group of the other ranks. */
static int subgroup(const weft_group *group, int n, const int *ranks, int ranges[][3], bool others,
                    weft_group **made)
{
    const size_t length = 2 * (size_t)group->size + 1;
    int *storage;
    WEFT_TRY(WEFT_ALLOCATE(storage, length));
    choice chosen = {group, storage, storage + group->size, 0};
    int error = MPI_SUCCESS;
    for (int i = 0; i < n && !error; i++) {
        assert(ranks || ranges);
        error =
            ranges ? choose_range(&chosen, i, ranges[i]) : choose(&chosen, "ranks", i, ranks[i]);
    }
    if (others) {
        choose_the_others(&chosen);
    }
    if (!error) {
        error = weft_group_of_ranks(group, chosen.ranks, chosen.count, made);
    }
    free(storage);
    return error;
}

int weft_api_group_incl(weft_group *group, int n, const int ranks[], weft_group **made)
{
    return subgroup(group, n, ranks, NULL, false, made);
}

int weft_api_group_excl(weft_group *group, int n, const int ranks[], weft_group **made)
{
    return subgroup(group, n, ranks, NULL, true, made);
}

int weft_api_group_range_incl(weft_group *group, int n, int ranges[][3], weft_group **made)
{
    return subgroup(group, n, NULL, ranges, false, made);
}

int weft_api_group_range_excl(weft_group *group, int n, int ranges[][3], weft_group **made)
{
    return subgroup(group, n, NULL, ranges, true, made);
}
