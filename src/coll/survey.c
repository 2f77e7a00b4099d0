/* Finds where a group's ranks are. Groups whose ranks lie alike have one map on each host. */
#include "base/error.h"
#include "base/hash.h"
#include "coll/steps.h"
#include "transport/shm/shared_arrays.h"

static int host_of_member(const void *group, int rank)
{
    return weft_transport_host_of(weft_group_member(group, rank)).first_rank;
}

static void fill_map(void *zeros, const void *context)
{
    const weft_group *group = context;
    weft_host_map_fill(zeros, group->size, host_of_member, group);
}

int weft_survey(weft_group *group)
{
    const int first_host = host_of_member(group, 0);
    bool spread = false;
    uint64_t key = 0;
    for (int rank = 0; rank < group->size; rank++) {
        const weft_host_info host = weft_transport_host_of(weft_group_member(group, rank));
        group->gpus |= host.gpus;
        spread |= host.first_rank != first_host;
        key = weft_mix(key + host.first_rank + 1);
    }
    if (!spread) {
        group->on_one_host = true;
        return MPI_SUCCESS;
    }
    weft_host_map *map;
    WEFT_TRY(WEFT_ALLOCATE(map, 1));
    const weft_array_recipe recipe = {key, weft_host_map_bytes(group->size), fill_map, group};
    const int error = weft_shared_array_get(&recipe, &group->map_storage, &group->shared_map);
    if (error) {
        free(map);
        return error;
    }
    *map = weft_host_map_in(group->map_storage);
    group->map = map;
    return MPI_SUCCESS;
}
