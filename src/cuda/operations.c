/* Copies and kernels on Weft's own streams, and noticing when they have ended. */
#include "cuda/context.h"

#include "base/descriptor.h"
#include "base/trace.h"

#include <stdlib.h>
#include <sys/eventfd.h>

enum {
    /* After a fault in its context, the driver calls no host function. A sleeper finds the fault
     * when this has passed. */
    LONGEST_SLEEP = 250 * WEFT_MILLISECOND,
    LONGEST_UNARMED_SLEEP = 50 * WEFT_MICROSECOND,
};

typedef struct {
    weft_link link;
    CUevent event;
    bool armed; /* its end makes `wakeup` readable */
    weft_done *done;
    void *owner;
} started;

size_t weft_device_ops_pending;
static int wakeup = -1;

static started *started_at(weft_link *link)
{
    return link ? weft_container_of(link, started, link) : NULL;
}

WEFT_COLD static void trace(const weft_device_op *op)
{
    if (op->kind == WEFT_DEVICE_COPY) {
        weft_trace(WEFT_TRACE_CUDA, "has a GPU copy %zu bytes from %p to %p", op->length, op->from,
                   op->to);
    } else if (op->kind == WEFT_DEVICE_REDUCE) {
        weft_trace(WEFT_TRACE_CUDA, "has a GPU reduce %zu of %s to %p", op->length, op->type->name,
                   op->to);
    } else {
        const bool packs = op->kind == WEFT_DEVICE_PACK;
        weft_trace(weft_tracing(WEFT_TRACE_CUDA) ? WEFT_TRACE_CUDA : WEFT_TRACE_PACK,
                   "has a GPU %s bytes [%zu, %zu) of the data at %p", packs ? "pack" : "unpack",
                   op->offset, op->offset + op->length, packs ? op->from : op->to);
    }
}

static int queue(weft_device *device, CUstream stream, const weft_device_op *op)
{
    if (weft_tracing(WEFT_TRACE_CUDA) || weft_tracing(WEFT_TRACE_PACK)) {
        trace(op);
    }
    if (op->kind != WEFT_DEVICE_COPY) {
        return weft_launch(&device->kernels, stream, op);
    }
    const CUdeviceptr to = (uintptr_t)op->to;
    const CUdeviceptr from = (uintptr_t)op->from;
    if (!op->source) {
        return WEFT_CUDA(cuMemcpyAsync, to, from, op->length, stream);
    }
    WEFT_TRY(weft_device_check(op->source));
    return WEFT_CUDA(cuMemcpyPeerAsync, to, device->context, from, op->source->context, op->length,
                     stream);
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
    weft_list_append(&device->spare_ops, &spare->link);
    return MPI_SUCCESS;
}

static int start(weft_device *device, weft_stream *stream, const weft_device_op *op,
                 weft_done *done, void *owner)
{
    WEFT_TRY(device->spare_ops.first ? MPI_SUCCESS : add_spare(device));
    started *record = started_at(device->spare_ops.first);
    WEFT_TRY(queue(device, stream->handle, op));
    const int error = WEFT_CUDA(cuEventRecord, record->event, stream->handle);
    if (error) {
        weft_cuda.cuStreamSynchronize(stream->handle); /* Its memory is about to go. */
        return error;
    }
    weft_list_remove(&device->spare_ops, &record->link);
    *record = (started){.event = record->event, .done = done, .owner = owner};
    weft_list_append(&stream->ops, &record->link);
    weft_device_ops_pending++;
    return MPI_SUCCESS;
}

int weft_device_start(weft_device *device, weft_direction direction, const weft_device_op *op,
                      weft_done *done, void *owner)
{
    WEFT_TRY(weft_device_enter(device));
    const int error = start(device, &device->streams[direction], op, done, owner);
    weft_device_leave();
    return error;
}

/* Returns whether the operation has ended, which with `wait` it always has. */
static bool try_to_end(weft_device *device, weft_stream *stream, started *op, bool wait)
{
    int error = weft_device_enter(device);
    if (!error) {
        const CUresult result =
            wait ? weft_cuda.cuEventSynchronize(op->event) : weft_cuda.cuEventQuery(op->event);
        if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) {
            weft_cuda.cuStreamSynchronize(stream->handle); /* Its memory is about to go. */
        }
        weft_device_leave();
        if (result == CUDA_ERROR_NOT_READY) {
            return false;
        }
        error = weft_cuda_check(wait ? "cuEventSynchronize" : "cuEventQuery", result);
    }
    weft_list_remove(&stream->ops, &op->link);
    weft_list_append(&device->spare_ops, &op->link);
    weft_device_ops_pending--;
    op->done(op->owner, error);
    return true;
}

bool weft_devices_poll(void)
{
    bool any = false;
    for (weft_device *device = weft_devices; device; device = device->next) {
        for (int direction = 0; direction < WEFT_DIRECTIONS; direction++) {
            weft_stream *stream = &device->streams[direction];
            while (stream->ops.first &&
                   try_to_end(device, stream, started_at(stream->ops.first), false)) {
                any = true;
            }
        }
    }
    return any;
}

void weft_devices_await(const void *owner)
{
    for (weft_device *device = weft_devices; device; device = device->next) {
        for (int direction = 0; direction < WEFT_DIRECTIONS; direction++) {
            weft_stream *stream = &device->streams[direction];
            for (weft_link *link = stream->ops.first; link; link = link->next) {
                if (started_at(link)->owner == owner) {
                    try_to_end(device, stream, started_at(link), true);
                    return;
                }
            }
        }
    }
}

/* It runs on a thread of the driver's. */
static void CUDA_CB wake(void *descriptor)
{
    eventfd_write((int)(intptr_t)descriptor, 1);
}

/* A host function holds up what follows it in its stream, so it goes in a stream of its own. */
static bool wake_after(weft_device *device, weft_stream *stream, CUevent event)
{
    if (weft_device_enter(device) != MPI_SUCCESS) {
        return false;
    }
    const bool armed =
        (stream->waker || !weft_cuda.cuStreamCreate(&stream->waker, CU_STREAM_NON_BLOCKING)) &&
        !weft_cuda.cuStreamWaitEvent(stream->waker, event, 0) &&
        !weft_cuda.cuLaunchHostFunc(stream->waker, wake, (void *)(intptr_t)wakeup);
    weft_device_leave();
    return armed;
}

void weft_devices_arm(weft_wait_set *set)
{
    if (wakeup < 0) {
        wakeup = weft_descriptor_raised(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
    }
    /* A wake-up that is found here may be for an operation that ended since the last poll. */
    if (eventfd_read(wakeup, &(eventfd_t){0}) == 0) {
        weft_wait_set_limit(set, 0);
        return;
    }
    weft_wait_set_add(set, wakeup, POLLIN);
    for (weft_device *device = weft_devices; device; device = device->next) {
        for (int direction = 0; direction < WEFT_DIRECTIONS; direction++) {
            weft_stream *stream = &device->streams[direction];
            started *oldest = started_at(stream->ops.first);
            if (oldest) {
                oldest->armed =
                    oldest->armed || (wakeup >= 0 && wake_after(device, stream, oldest->event));
                weft_wait_set_limit(set, oldest->armed ? LONGEST_SLEEP : LONGEST_UNARMED_SLEEP);
            }
        }
    }
}

void weft_device_wakeup_close(void)
{
    if (wakeup >= 0) {
        close(wakeup);
        wakeup = -1;
    }
}

static void free_all(const weft_device *device, weft_list *ops)
{
    for (started *op; (op = started_at(weft_list_pop(ops)));) {
        if (!device->dead) {
            weft_cuda.cuEventDestroy(op->event);
        }
        free(op);
    }
}

void weft_device_ops_free(weft_device *device)
{
    for (int direction = 0; direction < WEFT_DIRECTIONS; direction++) {
        weft_stream *stream = &device->streams[direction];
        if (stream->waker && !device->dead) {
            weft_cuda.cuStreamSynchronize(stream->waker); /* No host function outlives MPI. */
            weft_cuda.cuStreamDestroy(stream->waker);
        }
        free_all(device, &stream->ops);
    }
    free_all(device, &device->spare_ops);
    weft_device_ops_pending = 0;
}
