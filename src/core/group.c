#include "core/group.h"

#include "core/error.h"

#include <stdlib.h>

static int allocate(int size, bool listed, weft_group **made)
{
    const size_t bytes = sizeof **made + (listed ? size : 1) * sizeof(weft_process);
    *made = malloc(bytes);
    if (!*made) {
        return weft_fail_memory(bytes);
    }
    **made = (weft_group){.references = 1, .size = size, .listed = listed};
    return MPI_SUCCESS;
}

int weft_group_of_range(weft_process first, int size, weft_group **made)
{
    WEFT_TRY(allocate(size, false, made));
    (*made)->members[0] = first;
    return MPI_SUCCESS;
}

static bool is_range(const weft_group *from, const int *ranks, int size)
{
    const weft_process first = weft_group_member(from, ranks[0]);
    for (int i = 1; i < size; i++) {
        const weft_process member = weft_group_member(from, ranks[i]);
        if (member.job != first.job || member.rank != first.rank + i) {
            return false;
        }
    }
    return true;
}

int weft_group_of_ranks(const weft_group *from, const int *ranks, int size, weft_group **made)
{
    if (size > 0 && is_range(from, ranks, size)) {
        return weft_group_of_range(weft_group_member(from, ranks[0]), size, made);
    }
    WEFT_TRY(allocate(size, true, made));
    for (int i = 0; i < size; i++) {
        (*made)->members[i] = weft_group_member(from, ranks[i]);
    }
    return MPI_SUCCESS;
}

void weft_group_release(weft_group *group)
{
    if (group && --group->references == 0) {
        free(group->map);
        free(group);
    }
}
