/* Finds the device of an application's address, and orders Weft's operations after copies to it. */
#include "base/trace.h"
#include "cuda/context.h"

/* Pool and cuMemCreate memory belongs to a device and to no context. The thread's own serves if it
 * is on that device, and otherwise the primary one, which is the one that CUDA's runtime uses. */
static int device_of_ordinal(int ordinal, weft_device **device)
{
    CUdevice unit;
    CUcontext context;
    WEFT_TRY(WEFT_CUDA(cuDeviceGet, &unit, ordinal));
    WEFT_TRY(WEFT_CUDA(cuCtxGetCurrent, &context));
    CUdevice current_unit;
    if (context && weft_cuda.cuCtxGetDevice(&current_unit) == CUDA_SUCCESS &&
        current_unit == unit) {
        return weft_device_of_context(context, device);
    }
    WEFT_TRY(WEFT_CUDA(cuDevicePrimaryCtxRetain, &context, unit));
    const int error = weft_device_of_context(context, device);
    if (error || (*device)->retained) {
        weft_cuda.cuDevicePrimaryCtxRelease(unit);
    } else {
        (*device)->retained = true;
    }
    return error;
}

/* An event in the legacy stream comes after all that every blocking stream has been given. */
static int catch_up(weft_device *device)
{
    WEFT_TRY(weft_device_enter(device));
    int error = WEFT_CUDA(cuEventRecord, device->marker, CU_STREAM_LEGACY);
    error = error ? error : WEFT_CUDA(cuEventSynchronize, device->marker);
    weft_device_leave();
    return error;
}

/* A blocking copy can return before its data lands. To wait for it is to wait for the kernels in
 * the default stream as well, so where the driver allows, later copies are made to wait instead. */
static int order_after_copies(weft_device *device, const void *address,
                              const weft_allocation *memory, bool scattered)
{
    if (memory->synchronous && !scattered) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(catch_up(device));
    WEFT_TRY(weft_device_enter(device));
    const unsigned on = 1;
    device->unordered |= scattered || !memory->context ||
                         weft_cuda.cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
                                                         (uintptr_t)address) != CUDA_SUCCESS;
    weft_device_leave();
    return MPI_SUCCESS;
}

int weft_devices_catch_up(void)
{
    for (weft_device *device = weft_devices; device; device = device->next) {
        if (device->unordered && weft_device_is_alive(device)) {
            WEFT_TRY(catch_up(device));
        }
    }
    return MPI_SUCCESS;
}

int weft_device_of(const void *address, bool scattered, weft_device **device)
{
    static bool bound;
    static bool complete;
    *device = NULL;
    void *library = weft_driver_library();
    if (library && !bound) {
        complete = weft_cuda_bind(library) == MPI_SUCCESS;
        bound = true;
    }
    if (!weft_cuda.cuPointerGetAttributes) {
        return MPI_SUCCESS;
    }

    weft_allocation memory;
    const CUresult result = weft_allocation_at(address, &memory);
    if (result != CUDA_SUCCESS) {
        /* A driver that has not started, or could not, has given out no memory. */
        const bool is_running = weft_devices && result != CUDA_ERROR_DEINITIALIZED;
        return is_running ? weft_cuda_failure("cuPointerGetAttributes", result) : MPI_SUCCESS;
    }
    if (memory.type != CU_MEMORYTYPE_DEVICE && !memory.managed) {
        return MPI_SUCCESS;
    }
    if (weft_tracing(WEFT_TRACE_CUDA)) {
        weft_trace(WEFT_TRACE_CUDA, "finds %p in the %smemory of GPU %d", address,
                   memory.managed ? "managed " : "", memory.ordinal);
    }
    WEFT_TRY(complete ? MPI_SUCCESS : weft_cuda_bind(library));
    WEFT_TRY(memory.context ? weft_device_of_context(memory.context, device)
                            : device_of_ordinal(memory.ordinal, device));
    return order_after_copies(*device, address, &memory, scattered);
}
