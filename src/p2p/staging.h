/* Device data that goes through the host, for this folder's own files.
 *
 * It goes in segments of pinned memory, so that the device copies one while the transport moves
 * another. A segment is a child of the request whose data it holds. */
#pragma once

#include "p2p/protocol.h"

/* Gives a send of device data a copy to send instead, where that is quicker: on the host if it is
 * short, or else on the device, in a form that its receiver can fetch. Returns whether the data can
 * be offered for fetching. What goes wrong is left in the request. */
WEFT_NOINLINE bool weft_stage_prepare(weft_request *send, weft_process to);

/* As weft_am_send_packet. It sends nothing while the next segment is still being copied, and FAILED
 * if a copy has failed. */
WEFT_NOINLINE bool weft_stage_send(weft_process to, const weft_header *header, weft_request *send);

/* Lets go of a request's segments. */
void weft_stage_drop(weft_request *request);

/* Stores bytes [offset, offset + length) of a message, which follow those that it was last given.
 */
WEFT_NOINLINE void weft_stage_store(weft_request *receive, size_t offset, size_t length,
                                    const void *data);
