/* Fetches a message straight from the device memory of a local rank, by CUDA IPC. */
#include "transport/shm/shm.h"

#include "buffer/device_copy.h"
#include "runtime/runtime.h"

typedef struct {
    uintptr_t address;
    union {
        weft_ipc_handle ticket;
        weft_device *device; /* for this process itself, which cannot open its own ticket */
    };
} device_offer;

_Static_assert(sizeof(device_offer) <= WEFT_SHORT_PACKET, "an offer is one short packet");

static bool is_self(const weft_channel *channel)
{
    return channel == &weft_channels[weft_here.local_rank];
}

bool weft_shm_offer_device(weft_channel *channel, const weft_header *header,
                           const weft_buffer *data)
{
    const void *address = weft_dense_address(data, 0);
    device_offer offer = {.address = (uintptr_t)address};
    weft_buffer payload = weft_bytes(&offer, sizeof offer);
    if (is_self(channel)) {
        offer.device = data->device;
    } else if (!weft_device_export(data->device, address, &offer.ticket)) {
        payload.bytes = 0;
    }
    return weft_shm_send_now(channel, header, &payload);
}

bool weft_shm_fetch_device(weft_channel *channel, const void *payload, const weft_buffer *into,
                           weft_done *done, void *owner)
{
    device_offer offer;
    memcpy(&offer, payload, sizeof offer);
    weft_buffer theirs = weft_bytes((void *)offer.address, into->bytes);
    if (is_self(channel)) {
        theirs.device = offer.device;
        done(owner, weft_buffer_copy(into, &theirs));
        return true;
    }
    theirs.device = into->device;
    theirs.base = weft_device_import(into->device, (int)(channel - weft_channels), &offer.ticket,
                                     offer.address);
    return theirs.base && weft_copy_start(into, &theirs, done, owner) == MPI_SUCCESS;
}
