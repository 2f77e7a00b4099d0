/* The protocol between two processes, for this folder's own files.
 *
 *   eager        EAGER (envelope, data) ->   MORE (data) -> ...
 *   rendezvous   ANNOUNCE (envelope) ->   <- ACCEPT   DATA -> ...
 *   cancelled    ANNOUNCE ->   RECALL ->   <- RECALLED, unless ACCEPT is due
 *
 * An envelope with none of its data may lend it for a moment, and no MORE follows if it is taken.
 * An announcement may offer the data for fetching. ACCEPT says how many bytes are still wanted.
 * A sender whose device fails sends FAILED in place of the rest of its DATA.
 *
 * Eager messages are bought with credit, which comes back (CREDIT) once they have been received.
 * A sender with none announces instead, so envelopes always flow and only data ever waits. */
#pragma once

#include "p2p/notes.h"
#include "transport/transport.h"

enum {
    WEFT_PACKET_EAGER,
    WEFT_PACKET_MORE,
    WEFT_PACKET_ANNOUNCE,
    WEFT_PACKET_ACCEPT,
    WEFT_PACKET_DATA,
    WEFT_PACKET_FAILED,
    WEFT_PACKET_RECALL,
    WEFT_PACKET_RECALLED,
    WEFT_PACKET_NONE,
    WEFT_PACKET_CREDIT = WEFT_DISPENSABLE_PACKET,
};

/* All zeros is a peer that has not been talked to, so such peers cost no memory. */
typedef struct weft_peer {
    weft_list outbox;      /* sends, and receives that accept, in the order of their packets */
    weft_list remarks;     /* headers that no request stands for, which go first */
    size_t spent;          /* credit that the peer holds */
    size_t owed;           /* credit that we have not given back */
    int64_t unsettled;     /* users' envelopes and remarks sent to it, less those from it */
    weft_request *filling; /* where MORE goes: a receive, or else the held message */
    weft_message *holding;
    weft_list sending;    /* accepted sends, and */
    weft_list receiving;  /* accepted receives: DATA is for the first of each */
    weft_process process; /* set while `busy` */
    bool busy;            /* has packets to send, and is in the list of such peers */
    weft_link link;
} weft_peer;

extern weft_peer *weft_peers[WEFT_JOBS];

/* The credit that this process has with each member of a job, and each of them with it. */
extern size_t weft_credits[WEFT_JOBS];

/* The sends that have been announced and whose data has not all left. */
extern size_t weft_long_sends;

static inline weft_peer *weft_peer_of(weft_process process)
{
    return &weft_peers[process.job][process.rank];
}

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

/* These send a header alone, and one with the next of a request's bytes. They return whether there
 * was room. */
static inline bool weft_send_header(weft_process to, const weft_header *header, weft_request *owner)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    return weft_transport_send(to, header, &nothing, 0, owner) != WEFT_NO_ROOM;
}

static inline bool weft_send_piece(weft_process to, const weft_header *header, weft_request *send)
{
    const ptrdiff_t taken = weft_transport_send(to, header, &send->buffer, send->moved, send);
    send->moved += taken == WEFT_NO_ROOM ? 0 : taken;
    return taken != WEFT_NO_ROOM;
}

/* outbox.c */

/* Queues a request's `next_packet` behind the others for its peer, and sends what there is room
 * for. */
void weft_peer_enqueue(weft_request *request);

/* Sends a header alone, when there is room. It is unsettled until its receiver says otherwise. */
int weft_peer_remark(weft_process to, weft_header header);

/* Gives back the credit of an eager message, in batches. */
void weft_peer_refund(weft_process process, size_t size);

void weft_peer_accepted(weft_process from, const weft_header *header);

/* Whether no packet waits for room. */
bool weft_peers_idle(void);

/* Sends what there is room for to every busy peer. Returns whether there was any. */
bool weft_peers_push(void);

/* receive.c */

weft_deliver weft_peer_deliver;

/* cancel.c */

WEFT_COLD void weft_peer_recall(weft_process from, const weft_header *header);
WEFT_COLD void weft_peer_recalled(weft_process from, const weft_header *header);
