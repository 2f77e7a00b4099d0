/* Long arrays that would be alike in many ranks of a host are held once, in a window segment.
 *
 * The first rank to ask for one fills it, and the last to free it gives its memory back. No message
 * is involved, so ranks need not agree on who shares. An array that is short, or that cannot be
 * shared, is this process's own. Either kind is freed by weft_shared_array_free. */
#pragma once

#include "object/shared_array.h"

#include <stdint.h>

enum {
    WEFT_MOST_SHARED_ARRAYS = 4096 /* on a host at once */
};

/* The host's list, which WEFT_HOST_LOCK_SHARED_ARRAYS guards. */
typedef struct {
    size_t used; /* No entry from here on has users. */
    struct weft_shared_entry {
        uint64_t key;
        uint64_t bytes;
        uint64_t place;
        uint64_t users;
    } entries[WEFT_MOST_SHARED_ARRAYS];
} weft_shared_arrays;

typedef struct {
    uint64_t key; /* a hash, which is equal only for arrays of equal contents */
    size_t bytes;
    void (*fill)(void *zeros, const void *context);
    const void *context;
} weft_array_recipe;

/* Gives the array of a recipe, which must not be changed. */
int weft_shared_array_get(const weft_array_recipe *recipe, void **data, weft_shared_array **shared);

/* Returns the host's copy of an array from malloc, and frees that one, unless it stays this
 * process's own. Does nothing if `*shared` is set. */
void *weft_shared_array_adopt(void *data, size_t bytes, weft_shared_array **shared);
