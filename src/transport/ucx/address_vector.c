#include "transport/ucx/address_vector.h"

#include "base/error.h"
#include "transport/shm/shared_arrays.h"

#include <string.h>

struct weft_address_vector {
    weft_address_vector *older;
    void *entries; /* ascending by rank */
    weft_shared_array *shared;
    size_t count;
    size_t entry_bytes;
};

static int compare_rank(const void *rank, const void *entry)
{
    return *(const int *)rank - ((const weft_met_process *)entry)->id.rank;
}

const weft_met_process *weft_address_vector_find(const weft_address_vector *list, int rank)
{
    const weft_met_process *found = NULL;
    for (; list && !found; list = list->older) {
        found = bsearch(&rank, list->entries, list->count, list->entry_bytes, compare_rank);
    }
    return found;
}

int weft_address_vector_add(weft_address_vector **list, const weft_introductions *all,
                            const weft_process_id *const *members, size_t count)
{
    size_t strangers = 0;
    for (size_t index = 0; index < count; index++) {
        strangers += !weft_address_vector_find(*list, members[index]->rank);
    }
    if (strangers == 0) {
        return MPI_SUCCESS;
    }
    const size_t entry_bytes = sizeof(weft_met_process) + all->room;
    weft_address_vector *vector = malloc(sizeof *vector);
    char *entries = calloc(strangers, entry_bytes);
    if (!vector || !entries) {
        free(vector);
        free(entries);
        return weft_fail_memory(strangers * entry_bytes);
    }
    *vector = (weft_address_vector){.older = *list, .entry_bytes = entry_bytes};
    for (size_t index = 0; index < count; index++) {
        if (!weft_address_vector_find(*list, members[index]->rank)) {
            weft_met_process *entry = (void *)(entries + vector->count++ * entry_bytes);
            entry->id = *members[index];
            memcpy(entry->address, all->addresses + (members[index] - all->ids) * all->room,
                   all->room);
        }
    }
    vector->entries = weft_shared_array_adopt(entries, strangers * entry_bytes, &vector->shared);
    *list = vector;
    return MPI_SUCCESS;
}

void weft_address_vector_free(weft_address_vector *list)
{
    for (weft_address_vector *older; list; list = older) {
        older = list->older;
        weft_shared_array_free(list->entries, list->shared);
        free(list);
    }
}
