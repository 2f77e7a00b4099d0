#include "api/hints.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

/* What the build supports. Asking the driver whether there is a device would start CUDA. */
#if WEFT_WITH_CUDA
#define DEVICE_KINDS ",cuda,cuda:host,cuda:device,cuda:managed"
#else
#define DEVICE_KINDS ""
#endif
#define MEMORY_KINDS "system,mpi,mpi:alloc_mem,mpi:win_allocate" DEVICE_KINDS

bool weft_is_boolean(const char *value)
{
    return strcmp(value, "true") == 0 || strcmp(value, "false") == 0;
}

bool weft_are_memory_kinds(const char *value)
{
    for (const char *kind = value;; kind++) {
        const int length = (int)strcspn(kind, ",");
        char entry[sizeof(weft_info_value) + 2];
        snprintf(entry, sizeof entry, ",%.*s,", length, kind);
        if (!strstr("," MEMORY_KINDS ",", entry)) {
            return false;
        }
        kind += length;
        if (!*kind) {
            return true;
        }
    }
}

int weft_add_memory_kinds(weft_info *info)
{
    return weft_info_set(info, "mpi_memory_alloc_kinds", MEMORY_KINDS);
}

int weft_hints_take(const weft_hint *known, const weft_info *given, weft_info **held)
{
    for (const weft_hint *hint = known; hint->key; hint++) {
        weft_info_value value;
        if (weft_info_get(given, hint->key, value) && hint->accepts(value)) {
            WEFT_TRY(*held ? MPI_SUCCESS : weft_info_new(held));
            WEFT_TRY(weft_info_set(*held, hint->key, value));
        }
    }
    return MPI_SUCCESS;
}

int weft_hints_report(const weft_hint *known, const weft_info *held, weft_info **made)
{
    WEFT_TRY(weft_info_dup(held, made));
    int error = weft_add_memory_kinds(*made);
    for (const weft_hint *hint = known; hint->key && !error; hint++) {
        weft_info_value value;
        if (hint->unless_set && !weft_info_get(held, hint->key, value)) {
            error = weft_info_set(*made, hint->key, hint->unless_set);
        }
    }
    return weft_info_deliver(made, error);
}
