/* The device memory and the pinned memory that Weft lends itself. */
#include "cuda/context.h"

#include <stdlib.h>

enum {
    SMALLEST = 256 * 1024,
    MOST_IDLE_PINNED = 32 * 1024 * 1024,
    MOST_IDLE = 256 * 1024 * 1024,
};

struct weft_loan {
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

static int allocate(weft_loan *loan)
{
    WEFT_TRY(weft_device_enter(loan->device));
    CUdeviceptr memory = 0;
    const int error = loan->pinned ? WEFT_CUDA(cuMemHostAlloc, &loan->address, loan->bytes,
                                               CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)
                                   : WEFT_CUDA(cuMemAlloc, &memory, loan->bytes);
    loan->address = loan->pinned ? loan->address : (void *)memory;
    weft_device_leave();
    return error;
}

static void take(weft_stock *stock, weft_loan *loan)
{
    weft_list_remove(&stock->idle, &loan->link);
    stock->bytes -= loan->bytes;
}

static void shrink(weft_stock *stock, size_t bytes)
{
    for (weft_link *link = stock->idle.first, *next; link && stock->bytes > bytes; link = next) {
        next = link->next;
        weft_loan *loan = weft_container_of(link, weft_loan, link);
        take(stock, loan);
        if (!loan->device->dead && weft_device_enter(loan->device) == MPI_SUCCESS) {
            if (loan->pinned) {
                weft_cuda.cuMemFreeHost(loan->address);
            } else {
                weft_cuda.cuMemFree((uintptr_t)loan->address);
            }
            weft_device_leave();
        }
        free(loan);
    }
}

static int find_or_make(weft_device *device, bool pinned, size_t bytes, weft_loan **loan)
{
    WEFT_TRY(weft_device_check(device)); /* A context takes its pinned memory with it. */
    weft_stock *stock = &device->stocks[pinned];
    for (weft_link *link = stock->idle.last; link; link = link->previous) {
        *loan = weft_container_of(link, weft_loan, link);
        if ((*loan)->bytes == bytes) {
            take(stock, *loan);
            return MPI_SUCCESS;
        }
    }
    *loan = malloc(sizeof **loan);
    if (!*loan) {
        return weft_fail_memory(sizeof **loan);
    }
    **loan = (weft_loan){.device = device, .pinned = pinned, .bytes = bytes};
    const int error = allocate(*loan);
    if (error) {
        free(*loan);
    }
    return error;
}

int weft_device_borrow(weft_device *device, bool pinned, size_t bytes, weft_loan **loan,
                       void **address)
{
    WEFT_TRY(find_or_make(device, pinned, size_for(bytes), loan));
    *address = (*loan)->address;
    return MPI_SUCCESS;
}

void weft_device_give_back(weft_loan *loan)
{
    weft_stock *stock = &loan->device->stocks[loan->pinned];
    weft_list_append(&stock->idle, &loan->link);
    stock->bytes += loan->bytes;
    shrink(stock, loan->pinned ? MOST_IDLE_PINNED : MOST_IDLE);
}

void weft_stocks_free(weft_device *device)
{
    for (size_t i = 0; i < weft_length_of(device->stocks); i++) {
        shrink(&device->stocks[i], 0);
    }
}
