/* Device data that goes through the host, for this folder's own files.
 *
 * It goes in segments of pinned memory, so that the device copies one while the transport moves
 * another. A segment is a child of the request whose data it holds. */
#pragma once

#include "p2p/request.h"

/* Gives a send of device data a copy to send instead, where that is quicker: on the host if it is
 * short, or else on the device, in a form that its receiver can fetch. Returns whether the data can
 * be offered for fetching. What goes wrong is left in the request. */
WEFT_APART bool weft_stage_prepare(weft_request *send, weft_process to);

/* The segment that has a send's next bytes, from its own `moved` on. NULL if that is not ready yet,
 * or if the send has failed. */
weft_request *weft_stage_next(weft_request *send);

/* Lets go of a request's first segment, or of all that it has. */
void weft_stage_pass(weft_request *request);
void weft_stage_drop(weft_request *request);

/* Stores bytes [offset, offset + length) of a message, which follow those that it was last given.
 */
WEFT_APART void weft_stage_store(weft_request *receive, size_t offset, size_t length,
                                 const void *data);
