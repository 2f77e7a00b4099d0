/* MPI_Alloc_mem and MPI_Free_mem. */
#include "api/memory.h"

#include "api/checks.h"
#include "api/work.h"

#include <search.h>
#include <stdlib.h>

enum {
    MOST_ALIGNMENT = 1 << 30, /* the largest huge page */
};

static void *allocations; /* a tree of their addresses, so that a wrong one is an error */

static int by_address(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

int weft_alignment_of(const weft_info *info, size_t *alignment)
{
    *alignment = WEFT_CACHE_LINE;
    weft_info_value value;
    if (!weft_info_get(info, "mpi_minimum_memory_alignment", value)) {
        return MPI_SUCCESS;
    }
    char *end;
    const long long asked = strtoll(value, &end, 10);
    if (*end || asked <= 0 || asked > MOST_ALIGNMENT || (asked & (asked - 1))) {
        return weft_fail(MPI_ERR_INFO_VALUE,
                         "mpi_minimum_memory_alignment is \"%.40s\". Set it to a power of two, "
                         "up to %d.",
                         value, MOST_ALIGNMENT);
    }
    *alignment = weft_max(*alignment, asked);
    return MPI_SUCCESS;
}

int weft_api_alloc_mem(MPI_Aint size, weft_info *info, void **base)
{
    size_t alignment;
    WEFT_TRY(weft_alignment_of(info, &alignment));
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, weft_max(size, 1)) != 0 ||
        !tsearch(memory, &allocations, by_address)) {
        free(memory);
        return weft_fail_memory(size);
    }
    *base = memory;
    return MPI_SUCCESS;
}

int weft_api_free_mem(void *base)
{
    if (base && !tdelete(base, &allocations, by_address)) {
        return weft_fail(MPI_ERR_BASE,
                         "base is %p. Pass an address from MPI_Alloc_mem that has not been freed.",
                         base);
    }
    free(base);
    return MPI_SUCCESS;
}
