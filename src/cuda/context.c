/* Finds the context of an address, and keeps a record for each one that is in use. */
#include "cuda/context.h"

#include "core/trace.h"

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

static bool is_alive(weft_device *device)
{
    weft_allocation witness;
    device->dead = device->dead || weft_allocation_at((void *)device->witness, &witness) ||
                   witness.type != CU_MEMORYTYPE_DEVICE || witness.id != device->witness_id;
    return !device->dead;
}

int weft_device_check(weft_device *device)
{
    if (is_alive(device)) {
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_OTHER,
                     "CUDA's cuPointerGetAttributes shows that the buffer's context is gone: its "
                     "device was reset, or it was destroyed. Complete every request on device "
                     "memory before cudaDeviceReset or cuCtxDestroy.");
}

int weft_device_enter(weft_device *device)
{
    WEFT_TRY(weft_device_check(device));
    return WEFT_CUDA(cuCtxPushCurrent, device->context);
}

void weft_device_leave(void)
{
    CUcontext ours;
    weft_cuda.cuCtxPopCurrent(&ours);
}

/* The streams are non-blocking, so they never wait for the application's kernels. */
static int furnish(weft_device *device)
{
    WEFT_TRY(WEFT_CUDA(cuMemAlloc, &device->witness, 1));
    weft_allocation witness;
    WEFT_TRY(weft_cuda_check("cuPointerGetAttributes",
                             weft_allocation_at((void *)device->witness, &witness)));
    device->witness_id = witness.id;
    WEFT_TRY(WEFT_CUDA(cuCtxGetDevice, &device->unit));
    WEFT_TRY(WEFT_CUDA(cuDeviceTotalMem, &device->total_bytes, device->unit));
    for (int lane = 0; lane < WEFT_LANES; lane++) {
        WEFT_TRY(WEFT_CUDA(cuStreamCreate, &device->streams[lane], CU_STREAM_NON_BLOCKING));
    }
    return WEFT_CUDA(cuEventCreate, &device->marker, CU_EVENT_DISABLE_TIMING);
}

/* Undoes as much as was done. */
static void unfurnish(const weft_device *device)
{
    if (device->marker) {
        weft_cuda.cuEventDestroy(device->marker);
    }
    for (int lane = 0; lane < WEFT_LANES && device->streams[lane]; lane++) {
        weft_cuda.cuStreamDestroy(device->streams[lane]);
    }
    if (device->witness) {
        weft_cuda.cuMemFree(device->witness);
    }
}

static int add_device(CUcontext context, weft_device **made)
{
    weft_device *device = malloc(sizeof *device);
    if (!device) {
        return weft_fail_memory(sizeof *device);
    }
    *device = (weft_device){.next = weft_devices, .context = context};
    int error = WEFT_CUDA(cuCtxPushCurrent, context);
    if (!error) {
        error = furnish(device);
        if (error) {
            unfurnish(device);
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

static int device_of_context(CUcontext context, weft_device **device)
{
    for (*device = weft_devices; *device; *device = (*device)->next) {
        if ((*device)->context == context && is_alive(*device)) {
            return MPI_SUCCESS;
        }
    }
    return add_device(context, device);
}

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
        return device_of_context(context, device);
    }
    WEFT_TRY(WEFT_CUDA(cuDevicePrimaryCtxRetain, &context, unit));
    const int error = device_of_context(context, device);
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
        if (device->unordered && is_alive(device)) {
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
    WEFT_TRY(memory.context ? device_of_context(memory.context, device)
                            : device_of_ordinal(memory.ordinal, device));
    return order_after_copies(*device, address, &memory, scattered);
}

static void free_device(weft_device *device)
{
    device->dead = !is_alive(device) || weft_device_enter(device) != MPI_SUCCESS;
    for (int lane = 0; lane < WEFT_LANES && !device->dead; lane++) {
        weft_cuda.cuStreamSynchronize(device->streams[lane]);
    }
    weft_works_free(device);
    weft_mappings_free(device);
    weft_stocks_free(device);
    weft_kernels_free(device->kernels, !device->dead);
    if (!device->dead) {
        unfurnish(device);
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
}
