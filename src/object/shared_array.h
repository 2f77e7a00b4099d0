/* An array that never changes, and that the ranks of a host may hold once between them
 * (transport/shm/shared_arrays.h). Its owner keeps a pointer to the data, and beside it a pointer
 * to one of these, which is NULL while the data is this process's own, from malloc. */
#pragma once

#include <stdlib.h>

typedef struct weft_shared_array {
    void (*release)(struct weft_shared_array *array);
} weft_shared_array;

static inline void weft_shared_array_free(void *data, weft_shared_array *shared)
{
    if (shared) {
        shared->release(shared);
    } else {
        free(data);
    }
}
