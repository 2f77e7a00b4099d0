/* GPUDirect: device memory goes between hosts through a second UCX context, which has UCX's CUDA
 * modules and so is made only when such data first has to go.
 *
 * A descriptor carries the sender's address in that context. The receiver posts a tagged receive
 * there, and asks the sender for the data. UCX then chooses how it travels. The context serves the
 * first device that needs it. */
#pragma once

#include "transport/transport.h"

/* Whether the context is there for this device. The first call tries to make it. */
bool weft_ucx_device_open(weft_device *device);
void weft_ucx_device_close(void);

/* What transport.h promises, for WEFT_DESCRIPTOR_CUDA_UCX. */
bool weft_ucx_describe_device(weft_process to, const weft_header *header,
                              weft_descriptor descriptor, void *owner);
bool weft_ucx_get_device(int from, const void *descriptor, const weft_buffer *into, weft_done *done,
                         void *owner);
bool weft_ucx_device_poll(void);
void weft_ucx_device_arm(weft_wait_set *set);

/* Whether this process is getting device data, or sending some for another's get. */
bool weft_ucx_device_busy(void);
