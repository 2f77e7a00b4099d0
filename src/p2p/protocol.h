/* The protocol between two processes, for this folder's own files.
 *
 *   eager        EAGER (envelope, data) ->   MORE (data) -> ...
 *   rendezvous   RTS (envelope) ->   <- CTS   DATA -> ...
 *   cancelled    RTS ->   CANCEL ->   <- CANCELLED, unless a CTS is due
 *
 * An envelope with none of its data may lend it for a moment, and no MORE follows if it is taken.
 * An announcement may offer the data for fetching. CTS says how many bytes are still wanted.
 * A sender whose device fails sends FAILED in place of the rest of its DATA.
 *
 * Eager messages are bought with credit, which comes back (CREDIT) once they have been received.
 * A sender with none announces instead, so envelopes always flow and only data ever waits. */
#pragma once

#include "engine/am.h"
#include "p2p/notes.h"

static inline weft_process weft_other_side(const weft_request *request)
{
    return weft_group_member(request->comm->peers, request->rank);
}

/* What a receiver may have to hold for an eager message of this size. */
static inline size_t weft_eager_cost(size_t size)
{
    return sizeof(weft_message) + size;
}

static inline bool weft_is_device_offer(size_t payload_length)
{
    return payload_length > sizeof(weft_offer);
}

/* The offer for the host's memory that is an announcement's payload, or 0. */
static inline weft_offer weft_offer_in(const void *payload, size_t length)
{
    weft_offer offer = 0;
    if (length == sizeof offer) {
        memcpy(&offer, payload, sizeof offer);
    }
    return offer;
}

static inline weft_header weft_header_of(int kind, const weft_comm *comm, int rank, int tag,
                                         size_t size)
{
    return (weft_header){weft_comm_context_at(comm, rank), comm->rank, tag, 0, kind, size};
}

/* Sets the header of a send's envelope, or of a receive's answer to an RTS. */
static inline void weft_set_header(weft_request *request, weft_am_kind kind, uint32_t transfer)
{
    request->header =
        weft_header_of(kind, request->comm, request->rank, request->tag, request->length);
    request->header.transfer = transfer;
}

/* Gives back the credit of an eager message, in batches. */
void weft_refund(weft_process process, size_t size);

weft_sender weft_send_rts;
weft_sender weft_send_cts;

/* The handlers of the active messages. */
weft_deliver weft_on_envelope;
weft_deliver weft_on_cts;
weft_deliver weft_on_data;
weft_deliver weft_on_failed;
weft_deliver weft_on_cancel;
weft_deliver weft_on_cancelled;
weft_deliver weft_on_credit;
