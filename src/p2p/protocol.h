/* Tagged messages between two processes, for this folder's own files.
 *
 *   eager          EAGER (envelope, data) ->   MORE (data) -> ...
 *   rendezvous     RTS (envelope, descriptor) ->   the receiver gets the data   <- FIN
 *     in packets   RTS ->   <- CTS (bytes wanted)   DATA -> ..., or FAILED if a device fails
 *     in chunks    RTS ->   <- CTS (for chunks)   CHUNK (descriptor) ->   <- FIN   ...
 *     cancelled    RTS ->   CANCEL ->   <- CANCELLED, unless FIN or CTS is due
 *
 * Eager messages are bought with credit, which comes back (CREDIT) once they have
 * been received. A sender with none sends an RTS, so envelopes always flow and only data waits. */
#pragma once

#include "engine/am.h"
#include "p2p/match.h"

typedef enum {
    WEFT_SEND_COMMITTED, /* It has not started, or can no longer be cancelled. */
    WEFT_SEND_QUEUED,    /* It may be in its peer's queue still, with no packet sent. */
    WEFT_SEND_AWAITING,  /* Its RTS has left, and has not been answered. */
    WEFT_SEND_CLEARED,   /* Its CTS has come while it is `copying`. */
    WEFT_RECEIVE_CHUNK,  /* It is for one chunk, which is not to be cut again. */
} weft_transfer_state;

/* A CHUNK is as an RTS. Its `context` is the message's transfer, and its `tag` is where in the
 * message it begins, in units. */
enum {
    WEFT_CHUNK_UNIT = 64 * 1024,
    WEFT_HOST_CHUNK = 4 * WEFT_CHUNK_UNIT, /* It is still in the cache when it is combined. */
};

/* The `tag` of a CTS: which kind of data its receiver would get in chunks. */
typedef enum {
    WEFT_NO_CHUNKS,
    WEFT_DEVICE_CHUNKS,
    WEFT_HOST_CHUNKS,
} weft_chunks;

static inline weft_process weft_other_side(const weft_request *request)
{
    return weft_group_member(request->comm->peers, request->rank);
}

/* What a receiver may have to hold for an eager message of this size. */
static inline size_t weft_eager_cost(size_t size)
{
    return sizeof(weft_message) + size;
}

static inline bool weft_can_afford(const weft_peer *peer, weft_process to, size_t size)
{
    return peer->spent + weft_eager_cost(size) <= weft_worker.jobs[to.job].credit;
}

static inline weft_header weft_header_of(int kind, const weft_comm *comm, int rank, int tag,
                                         size_t size)
{
    return (weft_header){weft_comm_context_at(comm, rank), comm->rank, tag, 0, kind, size};
}

/* Whether the data may go from the sender's memory straight into a receive's buffer. */
static inline bool weft_may_get(const weft_request *receive)
{
    return receive->length <= receive->buffer.bytes && !receive->combiner.kernel;
}

WEFT_NOINLINE void weft_store_on_device(weft_request *receive, size_t offset, size_t length,
                                        const void *data);

/* Stores the next bytes of a message, except those that do not fit. Returns whether it is whole. */
static inline bool weft_store(weft_request *receive, const void *data, size_t length)
{
    const size_t offset = weft_min(receive->moved, receive->buffer.bytes);
    const size_t fitting = weft_min(length, receive->buffer.bytes - offset);
    if (receive->combiner.kernel) {
        weft_buffer_combine(&receive->combiner, &receive->buffer, offset, fitting, data);
    } else if (weft_unlikely(receive->buffer.device)) {
        weft_store_on_device(receive, offset, fitting, data);
    } else {
        weft_buffer_write(&receive->buffer, offset, fitting, data);
    }
    receive->moved += length;
    return receive->moved == receive->length;
}

/* Gives back the credit of an eager message, in batches. */
void weft_refund(weft_process process, size_t size);

/* The handlers of the active messages. */
weft_deliver weft_on_envelope;
weft_deliver weft_on_credit;
weft_deliver weft_on_chunk;

void weft_rendezvous_start(void);

/* Names the transfer in a request's `header`, which is that of its RTS. */
int weft_rendezvous_open(weft_request *send, weft_process to);

/* The sender (engine/am.h) for a request that has been opened. */
weft_sender weft_rendezvous_send;

/* Starts on the data that a CTS has asked for. */
void weft_rendezvous_send_data(weft_request *send);

/* Ends a send whose data has all left. */
void weft_rendezvous_finish(weft_request *send);

/* Starts to send the chunks that a CTS has asked for. Returns false if packets are to go instead.
 */
bool weft_send_in_chunks(weft_request *send);

/* The receive that has sent a CTS for a transfer. */
weft_request *weft_rendezvous_receiver(weft_process from, uint32_t transfer);

/* Answers an RTS, given its payload. The receive's `length` is that of the message, of which what
 * does not fit is left behind. */
void weft_rendezvous_receive(weft_request *receive, weft_process from, uint32_t transfer,
                             const void *descriptor, size_t descriptor_bytes);

/* operands.c */

/* For a receive that reduces at most WEFT_HOST_CHUNK bytes, makes a child that is to answer the RTS
 * in its place. The receive ends by itself after that child. Returns NULL if there is no memory. */
weft_request *weft_operand_receive(weft_request *receive);

/* copying.c */

/* Between these a device is filling the send's buffer. The send may be started meanwhile. */
void weft_send_begin_copy(weft_request *send, bool behind_fence);
void weft_send_end_copy(weft_request *send, int error);

/* Begins to copy a send's device data to the host, if it is short. Returns whether it has. */
WEFT_NOINLINE bool weft_send_from_host_copy(weft_request *send);

/* The sender for a send that is `copying` as it is queued. */
weft_sender weft_send_when_copied;

void weft_copying_stop(void);
