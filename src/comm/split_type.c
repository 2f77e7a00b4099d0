/* Splitting by the hardware that ranks share. */
#include "comm/create.h"

#include "base/error.h"
#include "comm/exchange.h"
#include "comm/session.h"
#include "runtime/hardware.h"
#include "runtime/runtime.h"
#include "transport/jobs.h"

#include <stdlib.h>
#include <string.h>

#define RESOURCE_KEY "mpi_hw_resource_type"
#define PSET_KEY "mpi_pset_name"

typedef struct {
    int64_t of[WEFT_RESOURCES];
} colors;

static int64_t color_of(int resource, int place)
{
    const int64_t host = weft_transport_host_of(weft_this_process()).first_rank;
    const int64_t job = (int64_t)(weft_job_name(WEFT_OWN_JOB) >> 1); /* Jobs share no memory. */
    return place < 0 ? MPI_UNDEFINED : job ^ (host << 32 | (place * WEFT_RESOURCES + resource));
}

/* After an error, this rank is in nothing. */
static int find_colors(colors *found)
{
    int places[WEFT_RESOURCES];
    const int error = weft_resources_find(places);
    for (int resource = 0; resource < WEFT_RESOURCES; resource++) {
        found->of[resource] = error ? MPI_UNDEFINED : color_of(resource, places[resource]);
    }
    return error;
}

static int guided_color(const weft_info *info, int64_t *color)
{
    weft_info_value name;
    if (!weft_info_get(info, RESOURCE_KEY, name)) {
        return MPI_SUCCESS;
    }
    const int resource =
        strcmp(name, "mpi_shared_memory") == 0 ? WEFT_RESOURCE_HOST : weft_resource_named(name);
    if (resource == WEFT_RESOURCE_HOST) {
        *color = color_of(resource, 0);
    } else if (resource >= 0) {
        colors mine;
        WEFT_TRY(find_colors(&mine));
        *color = mine.of[resource];
    }
    return MPI_SUCCESS;
}

/* The first rank of `old` that is in this process's set of that name. */
static int pset_color(const weft_comm *old, const char *name, int64_t *color)
{
    weft_group *set;
    WEFT_TRY(weft_pset_group(name, &set));
    int rank = 0;
    while (weft_group_rank_of(set, weft_group_member(old->group, rank)) == MPI_UNDEFINED) {
        rank++;
    }
    weft_group_release(set);
    *color = rank;
    return MPI_SUCCESS;
}

static int resource_color(const weft_comm *old, const weft_info *info, int64_t *color,
                          bool *is_local)
{
    weft_info_value name;
    *is_local = !weft_info_get(info, PSET_KEY, name);
    return *is_local ? guided_color(info, color) : pset_color(old, name, color);
}

/* The largest kind of resource that the ranks do not all share, or -1. */
static int first_to_divide(const colors *all, int count)
{
    for (int resource = 0; resource < WEFT_RESOURCES; resource++) {
        for (int rank = 1; rank < count; rank++) {
            if (all[rank].of[resource] != all[0].of[resource]) {
                return resource;
            }
        }
    }
    return -1;
}

static int choose_color(weft_comm *among, weft_info *info, int64_t *color)
{
    colors mine;
    const int failure = find_colors(&mine);
    void *all;
    const int error = weft_gather_from_all(among, &mine, sizeof mine, &all);
    const int count = among->size + (among->local ? among->peers->size : 0);
    const int resource = error ? -1 : first_to_divide(all, count);
    free(all);
    if (resource < 0 || mine.of[resource] == MPI_UNDEFINED) {
        return error ? error : failure;
    }
    *color = mine.of[resource];
    return info ? weft_info_set(info, RESOURCE_KEY, weft_resource_name(resource)) : MPI_SUCCESS;
}

/* Splits by a color that this rank may have failed to find. It takes part all the same. */
static int split_unless(int failure, weft_comm *old, int64_t color, bool is_local, int key,
                        weft_comm **made)
{
    WEFT_TRY(weft_comm_split_locally(old, failure ? MPI_UNDEFINED : color, is_local, key, made));
    return failure;
}

/* A rank that passes MPI_UNDEFINED cannot know what the others asked for, so every type begins with
 * one split, and an unguided one goes on among those who are left. */
static int split_unguided(weft_comm *old, int key, weft_info *info, weft_comm **made)
{
    weft_comm *among;
    WEFT_TRY(weft_comm_split_locally(old, INT64_MAX, false, 0, &among));
    if (!among) {
        return MPI_SUCCESS;
    }
    int64_t color = MPI_UNDEFINED;
    const int failure = choose_color(among, info, &color);
    const int error = split_unless(failure, among, color, true, key, made);
    weft_comm_release(among);
    return error;
}

int weft_comm_split_type(weft_comm *old, int type, int key, weft_info *info, weft_comm **made)
{
    int64_t color = MPI_UNDEFINED;
    int failure = MPI_SUCCESS;
    bool is_local = true;
    *made = NULL;
    switch (type) {
    case MPI_UNDEFINED:
        break;
    case MPI_COMM_TYPE_SHARED:
        color = color_of(WEFT_RESOURCE_HOST, 0);
        break;
    case MPI_COMM_TYPE_HW_GUIDED:
        failure = guided_color(info, &color);
        break;
    case MPI_COMM_TYPE_RESOURCE_GUIDED:
        failure = resource_color(old, info, &color, &is_local);
        break;
    case MPI_COMM_TYPE_HW_UNGUIDED:
        return split_unguided(old, key, info, made);
    default:
        failure = weft_fail(MPI_ERR_ARG,
                            "split_type is %d. Pass MPI_COMM_TYPE_SHARED, another MPI_COMM_TYPE_ "
                            "constant, or MPI_UNDEFINED.",
                            type);
    }
    return split_unless(failure, old, color, is_local, key, made);
}
