/* Copies and kernels on Weft's own streams, and noticing when they have ended. */
#include "cuda/context.h"

#include "base/trace.h"

#include <stdlib.h>

typedef struct {
    weft_link link;
    CUevent event;
    weft_done *done;
    void *owner;
} started;

size_t weft_device_works;

static started *first_of(const weft_list *list)
{
    return list->first ? weft_container_of(list->first, started, link) : NULL;
}

WEFT_COLD static void trace(const weft_work *work)
{
    if (work->kind == WEFT_WORK_COPY) {
        weft_trace(WEFT_TRACE_CUDA, "has a GPU copy %zu bytes from %p to %p", work->length,
                   work->from, work->to);
    } else if (work->kind == WEFT_WORK_REDUCE) {
        weft_trace(WEFT_TRACE_CUDA, "has a GPU reduce %zu of %s to %p", work->length,
                   work->type->name, work->to);
    } else {
        const bool packs = work->kind == WEFT_WORK_PACK;
        weft_trace(weft_tracing(WEFT_TRACE_CUDA) ? WEFT_TRACE_CUDA : WEFT_TRACE_PACK,
                   "has a GPU %s bytes [%zu, %zu) of the data at %p", packs ? "pack" : "unpack",
                   work->offset, work->offset + work->length, packs ? work->from : work->to);
    }
}

static int queue(weft_device *device, CUstream stream, const weft_work *work)
{
    if (weft_tracing(WEFT_TRACE_CUDA) || weft_tracing(WEFT_TRACE_PACK)) {
        trace(work);
    }
    if (work->kind != WEFT_WORK_COPY) {
        return weft_launch(&device->kernels, stream, work);
    }
    const CUdeviceptr to = (uintptr_t)work->to;
    const CUdeviceptr from = (uintptr_t)work->from;
    if (!work->source) {
        return WEFT_CUDA(cuMemcpyAsync, to, from, work->length, stream);
    }
    WEFT_TRY(weft_device_check(work->source));
    return WEFT_CUDA(cuMemcpyPeerAsync, to, device->context, from, work->source->context,
                     work->length, stream);
}

int weft_device_run(weft_device *device, weft_lane lane, const weft_work *work)
{
    WEFT_TRY(weft_device_enter(device));
    int error = queue(device, device->streams[lane], work);
    error = error ? error : WEFT_CUDA(cuStreamSynchronize, device->streams[lane]);
    weft_device_leave();
    return error;
}

static int add_spare(weft_device *device)
{
    started *spare = malloc(sizeof *spare);
    const int error = spare ? WEFT_CUDA(cuEventCreate, &spare->event, CU_EVENT_DISABLE_TIMING)
                            : weft_fail_memory(sizeof *spare);
    if (error) {
        free(spare);
        return error;
    }
    weft_list_append(&device->spare_works, &spare->link);
    return MPI_SUCCESS;
}

static int start(weft_device *device, weft_lane lane, const weft_work *work, weft_done *done,
                 void *owner)
{
    WEFT_TRY(device->spare_works.first ? MPI_SUCCESS : add_spare(device));
    started *record = first_of(&device->spare_works);
    WEFT_TRY(queue(device, device->streams[lane], work));
    const int error = WEFT_CUDA(cuEventRecord, record->event, device->streams[lane]);
    if (error) {
        weft_cuda.cuStreamSynchronize(device->streams[lane]); /* Its memory is about to go. */
        return error;
    }
    record->done = done;
    record->owner = owner;
    weft_list_remove(&device->spare_works, &record->link);
    weft_list_append(&device->works[lane], &record->link);
    weft_device_works++;
    return MPI_SUCCESS;
}

int weft_device_start(weft_device *device, weft_lane lane, const weft_work *work, weft_done *done,
                      void *owner)
{
    WEFT_TRY(weft_device_enter(device));
    const int error = start(device, lane, work, done, owner);
    weft_device_leave();
    return error;
}

/* Returns whether the oldest work of a lane has ended. */
static bool end_oldest(weft_device *device, weft_lane lane)
{
    weft_list *works = &device->works[lane];
    started *oldest = first_of(works);
    if (!oldest) {
        return false;
    }
    int error = weft_device_enter(device);
    if (!error) {
        const CUresult result = weft_cuda.cuEventQuery(oldest->event);
        if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) {
            weft_cuda.cuStreamSynchronize(device->streams[lane]); /* Its memory is about to go. */
        }
        weft_device_leave();
        if (result == CUDA_ERROR_NOT_READY) {
            return false;
        }
        error = weft_cuda_check("cuEventQuery", result);
    }
    weft_list_remove(works, &oldest->link);
    weft_list_append(&device->spare_works, &oldest->link);
    weft_device_works--;
    oldest->done(oldest->owner, error);
    return true;
}

bool weft_devices_poll(void)
{
    bool any = false;
    for (weft_device *device = weft_devices; device; device = device->next) {
        for (int lane = 0; lane < WEFT_LANES; lane++) {
            while (end_oldest(device, lane)) {
                any = true;
            }
        }
    }
    return any;
}

static void free_all(const weft_device *device, const weft_list *works)
{
    for (weft_link *link = works->first, *next; link; link = next) {
        next = link->next;
        started *record = weft_container_of(link, started, link);
        if (!device->dead) {
            weft_cuda.cuEventDestroy(record->event);
        }
        free(record);
    }
}

void weft_works_free(weft_device *device)
{
    free_all(device, &device->spare_works);
    for (int lane = 0; lane < WEFT_LANES; lane++) {
        free_all(device, &device->works[lane]);
    }
    weft_device_works = 0;
}
