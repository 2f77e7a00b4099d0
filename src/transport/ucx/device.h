/* GPUDirect: device memory goes between hosts through a second UCX context, which has UCX's CUDA
 * modules and so is made only when such data first has to go.
 *
 * An offer carries the sender's address in that context. The receiver posts a tagged receive there,
 * and asks the sender for the data. UCX then chooses how it travels. The context serves the first
 * device that needs it. */
#pragma once

#include "transport/transport.h"

/* Whether the context is there for this device. The first call tries to make it. */
bool weft_ucx_device_open(weft_device *device);
void weft_ucx_device_close(void);

/* These do what their namesakes in transport.h do. */
bool weft_ucx_offer_device(int to, const weft_header *header, const weft_buffer *data);
bool weft_ucx_fetch_device(int from, const void *payload, const weft_buffer *into, weft_done *done,
                           void *owner);
bool weft_ucx_device_poll(void);

/* Whether this process has placed an order, or is filling one. */
bool weft_ucx_device_busy(void);
