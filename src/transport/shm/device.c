/* Gets a message straight from the device memory of a local rank, by CUDA IPC. */
#include "transport/shm/shm.h"

#include "buffer/pipeline.h"
#include "runtime/runtime.h"

typedef struct {
    weft_descriptor head;
    union {
        weft_ipc_handle ipc;
        weft_device *device; /* for this process itself, which cannot open its own IPC handle */
    };
} ipc_descriptor;

_Static_assert(sizeof(ipc_descriptor) <= WEFT_SHORT_PACKET, "a descriptor is one short packet");

static bool is_self(const weft_channel *channel)
{
    return channel == &weft_shm.channels[weft_here.local_rank];
}

bool weft_shm_describe_device(weft_channel *channel, const weft_header *header,
                              weft_descriptor descriptor, weft_device *device)
{
    ipc_descriptor ours = {.head = descriptor};
    if (is_self(channel)) {
        ours.device = device;
    } else if (!weft_device_export(device, (void *)descriptor.address, &ours.ipc)) {
        ours.head.type = WEFT_DESCRIPTOR_NONE;
    }
    return weft_shm_send_bytes(channel, header, &ours, sizeof ours);
}

bool weft_shm_get_device(weft_channel *channel, const void *descriptor, const weft_buffer *into,
                         weft_done *done, void *owner)
{
    ipc_descriptor theirs;
    memcpy(&theirs, descriptor, sizeof theirs);
    weft_buffer from = weft_bytes((void *)theirs.head.address, into->bytes);
    from.device = is_self(channel) ? theirs.device : into->device;
    if (!is_self(channel)) {
        from.base = weft_device_import(into->device, (int)(channel - weft_shm.channels),
                                       &theirs.ipc, theirs.head.address);
    }
    if (from.base) {
        weft_pipeline_copy(into, &from, done, owner);
    }
    return from.base != NULL;
}
