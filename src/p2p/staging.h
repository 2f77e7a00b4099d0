/* Device data that goes through the host, for this folder's own files.
 *
 * It goes in segments of pinned memory, so that the device copies one while the transport moves
 * another. A segment is a child of the request whose data it holds. */
#pragma once

#include "p2p/peer.h"

/* Gives a send of device data a copy to send instead, where that is quicker: on the host if it is
 * short, or else on the device, in a form that its receiver can fetch. Returns whether the data can
 * be offered for fetching. What goes wrong is left in the request. */
WEFT_APART bool weft_stage_prepare(weft_request *send, weft_process to);

/* As weft_send_piece. It sends nothing while the next segment is still being copied, and FAILED if
 * a copy has failed. */
WEFT_APART bool weft_stage_send(weft_process to, const weft_header *header, weft_request *send);

/* Lets go of a request's segments. */
void weft_stage_drop(weft_request *request);

/* Stores bytes [offset, offset + length) of a message, which follow those that it was last given.
 */
WEFT_APART void weft_stage_store(weft_request *receive, size_t offset, size_t length,
                                 const void *data);
