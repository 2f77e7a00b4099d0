/* Active messages: a header and any amount of host data, for the handler of the header's kind.
 *
 * The messages from one process to another arrive once and in order. One that finds no room waits
 * in its peer's queue. A message is cut into packets, of which each but the last has a multiple of
 * 64 bytes, and the first may have none. The handler gets the first, and names a sink for the rest.
 *
 * Handlers and sinks run inside the progress loop, so they may send but must not wait. */
#pragma once

#include "engine/request.h"

/* Every kind of active message. */
typedef enum {
    WEFT_AM_MORE = WEFT_LATER_PACKET, /* a later packet of a message of any kind */

    /* p2p/protocol.h */
    WEFT_AM_EAGER,
    WEFT_AM_RTS,
    WEFT_AM_CTS,
    WEFT_AM_FIN,
    WEFT_AM_FAILED,
    WEFT_AM_CHUNK,
    WEFT_AM_CANCEL,
    WEFT_AM_CANCELLED,

    /* rma/protocol.h */
    WEFT_AM_RMA_ACCESS,
    WEFT_AM_RMA_LOCK_SHARED,
    WEFT_AM_RMA_LOCK_EXCLUSIVE,
    WEFT_AM_RMA_UNLOCK,
    WEFT_AM_RMA_FLUSH,
    WEFT_AM_RMA_HOLD,
    WEFT_AM_RMA_RELEASE,
    WEFT_AM_RMA_REPLY,
    WEFT_AM_RMA_ERROR,
    WEFT_AM_RMA_CONGESTED,

    /* io/counter.h */
    WEFT_AM_COUNTER_ADD,
    WEFT_AM_COUNTER_REPLY,

    /* p2p/protocol.h */
    WEFT_AM_DATA = WEFT_REPEATED_PACKET, /* Each of its packets has the header. */
    WEFT_AM_CREDIT = WEFT_DISPENSABLE_PACKET,
} weft_am_kind;

void weft_am_start(void);
void weft_am_stop(void);

static inline void weft_am_set_handler(weft_am_kind kind, weft_deliver *handler)
{
    weft_worker.handlers[kind] = handler;
}

/* Says where the rest of the message that is arriving from a process goes. */
static inline void weft_am_set_sink(weft_process from, weft_am_sink *sink, void *context)
{
    weft_peer *peer = weft_peer_of(from);
    peer->sink = sink;
    peer->sink_context = context;
}

/* For a handler that needs all of a message at once, whose length is its header's `size`. Returns
 * true if this packet has only a part. The handler is then called again, with the whole. */
bool weft_am_reassemble(const weft_packet *packet);

/* Sends a message in one packet, if it is short and can leave at once. Returns whether it has. */
static inline bool weft_am_send_now(weft_process to, const weft_header *header,
                                    const weft_buffer *data)
{
    return data->bytes <= WEFT_SHORT_PACKET && !weft_peer_of(to)->queue.first &&
           weft_transport_send_now(to, header, data);
}

/* Sends a message. With a `parent`, that has a part until the data may be changed. With NULL, the
 * data is copied if need be. `data` may be NULL. It fails only for want of memory. */
int weft_am_send(weft_process to, const weft_header *header, const weft_buffer *data,
                 weft_request *parent);

/* Puts a request at the end of a peer's queue, or of its `bulk`, and starts to send from there.
 * The request's `sender` is called whenever it is the first there. */
void weft_am_enqueue(weft_process to, weft_request *request, weft_sender *sender);
void weft_am_enqueue_bulk(weft_process to, weft_request *request, weft_sender *sender);

/* The sender for a request's `header` and all of its buffer. It ends one part of the request. */
weft_sender weft_am_send_buffer;

/* Whether that sender has sent a packet of the request's. */
static inline bool weft_am_has_begun(const weft_request *request)
{
    return request->header.kind == WEFT_AM_MORE;
}

/* Gives each packet that has arrived to its handler. */
weft_deliver weft_am_deliver;

/* Sends what there is room for to every busy peer. Returns whether there was any. */
bool weft_am_push(void);

/* Sends one packet with the next of a request's bytes. Returns whether there was room. */
static inline bool weft_am_send_packet(weft_process to, const weft_header *header,
                                       weft_request *request)
{
    const ptrdiff_t taken =
        weft_transport_send(to, header, &request->buffer, request->moved, request);
    request->moved += taken == WEFT_NO_ROOM ? 0 : taken;
    return taken != WEFT_NO_ROOM;
}

/* Sends one packet with no payload. Returns whether there was room. */
static inline bool weft_am_send_header(weft_process to, const weft_header *header,
                                       weft_request *owner)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    return weft_transport_send(to, header, &nothing, 0, owner) != WEFT_NO_ROOM;
}
