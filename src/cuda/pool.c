/* The pools of device memory and of pinned memory that Weft's scratch comes from. */
#include "cuda/context.h"

#include <stdlib.h>

enum {
    SMALLEST = 256 * 1024,
    MOST_IDLE_PINNED = 32 * 1024 * 1024,
    MOST_IDLE = 256 * 1024 * 1024,
};

struct weft_pool_block {
    weft_link link;
    weft_device *device;
    bool pinned;
    size_t bytes;
    void *address;
};

/* A power of two, so that it fits a later need too, unless it is too large to be kept. */
static size_t size_for(size_t bytes)
{
    size_t size = SMALLEST;
    while (size < bytes && size < MOST_IDLE) {
        size *= 2;
    }
    return weft_max(size, bytes);
}

static int allocate(weft_pool_block *block)
{
    WEFT_TRY(weft_device_enter(block->device));
    CUdeviceptr memory = 0;
    const int error = block->pinned
                          ? WEFT_CUDA(cuMemHostAlloc, &block->address, block->bytes,
                                      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)
                          : WEFT_CUDA(cuMemAlloc, &memory, block->bytes);
    block->address = block->pinned ? block->address : (void *)memory;
    weft_device_leave();
    return error;
}

static void take(weft_pool *pool, weft_pool_block *block)
{
    weft_list_remove(&pool->idle, &block->link);
    pool->bytes -= block->bytes;
}

static void shrink(weft_pool *pool, size_t bytes)
{
    for (weft_link *link = pool->idle.first, *next; link && pool->bytes > bytes; link = next) {
        next = link->next;
        weft_pool_block *block = weft_container_of(link, weft_pool_block, link);
        take(pool, block);
        if (!block->device->dead && weft_device_enter(block->device) == MPI_SUCCESS) {
            if (block->pinned) {
                weft_cuda.cuMemFreeHost(block->address);
            } else {
                weft_cuda.cuMemFree((uintptr_t)block->address);
            }
            weft_device_leave();
        }
        free(block);
    }
}

static int find_or_make(weft_device *device, bool pinned, size_t bytes, weft_pool_block **block)
{
    WEFT_TRY(weft_device_check(device)); /* A context takes its pinned memory with it. */
    weft_pool *pool = &device->pools[pinned];
    for (weft_link *link = pool->idle.last; link; link = link->previous) {
        *block = weft_container_of(link, weft_pool_block, link);
        if ((*block)->bytes == bytes) {
            take(pool, *block);
            return MPI_SUCCESS;
        }
    }
    *block = malloc(sizeof **block);
    if (!*block) {
        return weft_fail_memory(sizeof **block);
    }
    **block = (weft_pool_block){.device = device, .pinned = pinned, .bytes = bytes};
    const int error = allocate(*block);
    if (error) {
        free(*block);
    }
    return error;
}

int weft_pool_get(weft_device *device, bool pinned, size_t bytes, weft_pool_block **block,
                  void **address)
{
    WEFT_TRY(find_or_make(device, pinned, size_for(bytes), block));
    *address = (*block)->address;
    return MPI_SUCCESS;
}

void weft_pool_put(weft_pool_block *block)
{
    weft_pool *pool = &block->device->pools[block->pinned];
    weft_list_append(&pool->idle, &block->link);
    pool->bytes += block->bytes;
    shrink(pool, block->pinned ? MOST_IDLE_PINNED : MOST_IDLE);
}

void weft_pools_free(weft_device *device)
{
    for (size_t i = 0; i < weft_length_of(device->pools); i++) {
        shrink(&device->pools[i], 0);
    }
}
