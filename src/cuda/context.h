/* What Weft keeps in one context, for this folder's own files. */
#pragma once

#include "base/list.h"
#include "cuda/device.h"
#include "cuda/launch.h"

/* What the driver knows of the allocation at an address. All zeros is plain host memory. */
typedef struct {
    CUcontext context; /* NULL for pool and cuMemCreate memory */
    unsigned long long id;
    CUdeviceptr start;
    size_t bytes;
    unsigned type;
    int ordinal;
    unsigned managed;
    unsigned synchronous;
    unsigned exportable;
} weft_allocation;

CUresult weft_allocation_at(const void *address, weft_allocation *found);

typedef struct {
    weft_list idle; /* the longest idle first */
    size_t bytes;
} weft_pool;

typedef struct {
    CUstream handle;
    CUstream waker; /* made when a thread first sleeps on this stream (operations.c) */
    weft_list ops;  /* oldest first */
} weft_stream;

struct weft_device {
    weft_device *next;
    CUcontext context;
    CUdevice unit;
    bool retained; /* it is a primary context, and Weft holds a reference */
    bool dead;
    bool unordered; /* has had memory whose blocking copies cannot be made synchronous */

    /* A reset keeps a context's handle, and a destroyed one must not be used at all. Either frees
     * this allocation, and to ask about an address is always safe. */
    CUdeviceptr witness;
    unsigned long long witness_id;

    CUevent marker; /* of the application's default stream */
    weft_stream streams[WEFT_DIRECTIONS];
    weft_list spare_ops;
    weft_kernels *kernels;
    weft_pool pools[2]; /* of device memory, and of pinned */
    weft_list mappings; /* the least recently used first */
    size_t mapping_count;
    size_t mapped_bytes;
    size_t total_bytes;
};

extern weft_device *weft_devices;

/* Finds the record of a live context, or makes it. */
int weft_device_of_context(CUcontext context, weft_device **device);

/* False once the context has been reset or destroyed. */
bool weft_device_is_alive(weft_device *device);

/* Fails unless the device is alive. */
int weft_device_check(weft_device *device);

/* Each frees its file's part of a device. Unless that is dead, its context is current and idle. */
void weft_device_ops_free(weft_device *device);
void weft_pools_free(weft_device *device);
void weft_mappings_free(weft_device *device);

/* Closes what wakes a sleeper, once every device has been freed. */
void weft_device_wakeup_close(void);
