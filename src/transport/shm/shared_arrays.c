#include "transport/shm/shared_arrays.h"

#include "base/error.h"
#include "base/hash.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/shm/window_segment.h"
#include "transport/shuffle.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    SHORTEST_SHARED = 16 * 1024
};

typedef struct weft_shared_entry entry;

typedef struct {
    weft_shared_array array;
    weft_window_segment segment;
    entry *listed;
} mapping;

/* A shuffled job shares every array, since no test's job has ranks enough for a long one. */
static bool is_worth_sharing(size_t bytes)
{
    return weft_here.local_size > 1 && bytes >= (weft_shuffling() ? 1 : SHORTEST_SHARED);
}

/* The recipe's entry, or else one that has no users, or NULL if the list is full. */
static entry *entry_for(weft_shared_arrays *list, const weft_array_recipe *recipe)
{
    entry *spare = NULL;
    for (entry *one = list->entries; one < list->entries + list->used; one++) {
        if (one->users == 0) {
            spare = one;
        } else if (one->key == recipe->key && one->bytes == recipe->bytes) {
            return one;
        }
    }
    return spare || list->used == WEFT_MOST_SHARED_ARRAYS ? spare : &list->entries[list->used++];
}

/* The world's group outlives the host's segment, which leaves only the mapping to undo. */
static void release(weft_shared_array *array)
{
    mapping *own = weft_container_of(array, mapping, array);
    weft_window_segment_unmap(&own->segment);
    if (weft_host.control && weft_host_lock(WEFT_HOST_LOCK_SHARED_ARRAYS) == MPI_SUCCESS) {
        if (--own->listed->users == 0) {
            weft_window_segment_release(&own->segment);
        }
        weft_host_unlock(WEFT_HOST_LOCK_SHARED_ARRAYS);
    }
    free(own);
}

static int make(const weft_array_recipe *recipe, weft_window_segment *segment)
{
    WEFT_TRY(weft_window_segment_reserve(segment));
    int error = weft_window_segment_map(segment, getpagesize());
    error = error ? error : weft_window_segment_fill(segment, 0, segment->bytes);
    if (error) {
        weft_window_segment_release(segment);
        return error;
    }
    recipe->fill(segment->address, recipe->context);
    return MPI_SUCCESS;
}

/* With the lock. Returns whether it could. */
static bool map(const weft_array_recipe *recipe, mapping *own)
{
    entry *listed = own->listed = entry_for(&weft_host.control->shared_arrays, recipe);
    if (!listed) {
        return false;
    }
    weft_window_segment *segment = &own->segment;
    segment->place = listed->place;
    segment->bytes = weft_round_up(recipe->bytes, getpagesize());
    if (listed->users ? weft_window_segment_map(segment, getpagesize()) : make(recipe, segment)) {
        weft_window_segment_unmap(segment);
        return false;
    }
    mprotect(segment->address, segment->bytes, PROT_READ);
    *listed = (entry){recipe->key, recipe->bytes, segment->place, listed->users + 1};
    return true;
}

/* NULL if the array cannot be shared. */
static void *share(const weft_array_recipe *recipe, weft_shared_array **shared)
{
    mapping *own = calloc(1, sizeof *own);
    if (own && weft_host_lock(WEFT_HOST_LOCK_SHARED_ARRAYS) == MPI_SUCCESS) {
        const bool mapped = map(recipe, own);
        weft_host_unlock(WEFT_HOST_LOCK_SHARED_ARRAYS);
        if (mapped) {
            own->array.release = release;
            *shared = &own->array;
            return own->segment.address;
        }
    }
    free(own);
    return NULL;
}

int weft_shared_array_get(const weft_array_recipe *recipe, void **data, weft_shared_array **shared)
{
    *shared = NULL;
    if (is_worth_sharing(recipe->bytes) && (*data = share(recipe, shared))) {
        return MPI_SUCCESS;
    }
    *data = calloc(1, recipe->bytes);
    if (!*data) {
        return weft_fail_memory(recipe->bytes);
    }
    recipe->fill(*data, recipe->context);
    return MPI_SUCCESS;
}

typedef struct {
    const void *data;
    size_t bytes;
} original;

static void copy(void *zeros, const void *context)
{
    const original *from = context;
    memcpy(zeros, from->data, from->bytes);
}

void *weft_shared_array_adopt(void *data, size_t bytes, weft_shared_array **shared)
{
    if (*shared || !is_worth_sharing(bytes)) {
        return data;
    }
    const weft_array_recipe recipe = {weft_hash(data, bytes), bytes, copy,
                                      &(original){data, bytes}};
    void *common = share(&recipe, shared);
    if (!common) {
        return data;
    }
    free(data);
    return common;
}
