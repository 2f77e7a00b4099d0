/* The record of each context that is in use: making it, entering it, and freeing it. */
#include "cuda/context.h"

#include <stdlib.h>

weft_device *weft_devices;

CUresult weft_allocation_at(const void *address, weft_allocation *found)
{
    static CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
    };
    *found = (weft_allocation){0};
    void *values[] = {
        &found->context, &found->id,      &found->start,       &found->bytes,      &found->type,
        &found->ordinal, &found->managed, &found->synchronous, &found->exportable,
    };
    return weft_cuda.cuPointerGetAttributes(weft_length_of(attributes), attributes, values,
                                            (uintptr_t)address);
}

bool weft_device_is_alive(weft_device *device)
{
    weft_allocation witness;
    device->dead = device->dead || weft_allocation_at((void *)device->witness, &witness) ||
                   witness.type != CU_MEMORYTYPE_DEVICE || witness.id != device->witness_id;
    return !device->dead;
}

int weft_device_check(weft_device *device)
{
    if (weft_device_is_alive(device)) {
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_OTHER,
                     "CUDA's cuPointerGetAttributes shows that the buffer's context is gone: its "
                     "device was reset, or it was destroyed. Complete every request on device "
                     "memory before cudaDeviceReset or cuCtxDestroy.");
}

/* While any thread captures a graph, allocating, querying and waiting would break that capture,
 * unless the calling thread is in relaxed mode. */
static _Thread_local struct {
    int depth;
    CUstreamCaptureMode mode; /* to be restored */
} entered;

static int push_context(CUcontext context)
{
    WEFT_TRY(WEFT_CUDA(cuCtxPushCurrent, context));
    if (entered.depth++ == 0) {
        entered.mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        weft_cuda.cuThreadExchangeStreamCaptureMode(&entered.mode);
    }
    return MPI_SUCCESS;
}

int weft_device_enter(weft_device *device)
{
    WEFT_TRY(weft_device_check(device));
    return push_context(device->context);
}

void weft_device_leave(void)
{
    if (--entered.depth == 0) {
        weft_cuda.cuThreadExchangeStreamCaptureMode(&entered.mode);
    }
    CUcontext ours;
    weft_cuda.cuCtxPopCurrent(&ours);
}

/* The streams are non-blocking, so they never wait for the application's kernels. */
static int create_resources(weft_device *device)
{
    WEFT_TRY(WEFT_CUDA(cuMemAlloc, &device->witness, 1));
    weft_allocation witness;
    WEFT_TRY(weft_cuda_check("cuPointerGetAttributes",
                             weft_allocation_at((void *)device->witness, &witness)));
    device->witness_id = witness.id;
    WEFT_TRY(WEFT_CUDA(cuCtxGetDevice, &device->unit));
    WEFT_TRY(WEFT_CUDA(cuDeviceTotalMem, &device->total_bytes, device->unit));
    for (int direction = 0; direction < WEFT_DIRECTIONS; direction++) {
        WEFT_TRY(
            WEFT_CUDA(cuStreamCreate, &device->streams[direction].handle, CU_STREAM_NON_BLOCKING));
    }
    return WEFT_CUDA(cuEventCreate, &device->marker, CU_EVENT_DISABLE_TIMING);
}

/* Undoes as much as was done. */
static void destroy_resources(const weft_device *device)
{
    if (device->marker) {
        weft_cuda.cuEventDestroy(device->marker);
    }
    for (int direction = 0; direction < WEFT_DIRECTIONS && device->streams[direction].handle;
         direction++) {
        weft_cuda.cuStreamDestroy(device->streams[direction].handle);
    }
    if (device->witness) {
        weft_cuda.cuMemFree(device->witness);
    }
}

static int add_device(CUcontext context, weft_device **made)
{
    weft_device *device;
    WEFT_TRY(WEFT_ALLOCATE(device, 1));
    *device = (weft_device){.next = weft_devices, .context = context};
    int error = push_context(context);
    if (!error) {
        error = create_resources(device);
        if (error) {
            destroy_resources(device);
        }
        weft_device_leave();
    }
    if (error) {
        free(device);
        return error;
    }
    *made = weft_devices = device;
    return MPI_SUCCESS;
}

int weft_device_of_context(CUcontext context, weft_device **device)
{
    for (*device = weft_devices; *device; *device = (*device)->next) {
        if ((*device)->context == context && weft_device_is_alive(*device)) {
            return MPI_SUCCESS;
        }
    }
    return add_device(context, device);
}

static void free_device(weft_device *device)
{
    device->dead = !weft_device_is_alive(device) || weft_device_enter(device) != MPI_SUCCESS;
    for (int direction = 0; direction < WEFT_DIRECTIONS && !device->dead; direction++) {
        weft_cuda.cuStreamSynchronize(device->streams[direction].handle);
    }
    weft_device_ops_free(device);
    weft_mappings_free(device);
    weft_pools_free(device);
    weft_kernels_free(device->kernels, !device->dead);
    if (!device->dead) {
        destroy_resources(device);
        weft_device_leave();
    }
    if (device->retained) {
        weft_cuda.cuDevicePrimaryCtxRelease(device->unit);
    }
    free(device);
}

void weft_devices_stop(void)
{
    while (weft_devices) {
        weft_device *device = weft_devices;
        weft_devices = device->next;
        free_device(device);
    }
    weft_device_wakeup_close();
}
