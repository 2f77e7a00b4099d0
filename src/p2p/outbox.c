/* The packets that wait for room on their way to a peer. */
#include "p2p/peer.h"

#include "core/error.h"
#include "core/handle.h"
#include "p2p/staging.h"

#include <stdlib.h>

/* So that two ranks which exchange long messages take turns at writing and reading. */
enum {
    DATA_A_TURN = 1024 * 1024
};

typedef struct {
    weft_link link;
    weft_header header;
} remark;

size_t weft_long_sends;
static weft_list busy_peers;

static bool announce(weft_process to, const weft_header *header, weft_request *send)
{
    if (!send->buffer.device) {
        return weft_transport_offer(to, header, &send->buffer, send);
    }
    return send->fetchable ? weft_transport_offer_device(to, header, &send->buffer)
                           : weft_send_header(to, header, send);
}

static bool send_next_packet(weft_request *request, weft_process to)
{
    const int kind = request->next_packet;
    weft_header header =
        weft_header_of(kind, request->comm, request->rank, request->tag, request->length);
    if (kind == WEFT_PACKET_EAGER || kind == WEFT_PACKET_MORE) {
        return weft_send_piece(to, &header, request);
    }
    header.transfer = request->transfer;
    if (kind == WEFT_PACKET_ANNOUNCE) {
        return announce(to, &header, request);
    }
    header.size = request->length - request->moved;
    return weft_send_header(to, &header, request);
}

/* Sends the next packet of the first request in the outbox. Returns whether there was room. */
static bool send_from_outbox(weft_peer *peer, weft_process to)
{
    weft_request *request = weft_request_at(peer->outbox.first);
    if (!send_next_packet(request, to)) {
        return false;
    }
    const int sent = request->next_packet;
    const bool data_left = request->moved < request->length;
    if (data_left && (sent == WEFT_PACKET_EAGER || sent == WEFT_PACKET_MORE)) {
        request->next_packet = WEFT_PACKET_MORE;
        return true;
    }

    weft_list_remove(&peer->outbox, &request->link);
    request->next_packet = sent == WEFT_PACKET_ANNOUNCE ? WEFT_PACKET_RECALL : WEFT_PACKET_NONE;
    if (sent == WEFT_PACKET_ANNOUNCE) {
        weft_long_sends++;
    } else if (data_left) {
        weft_list_append(&peer->receiving, &request->link);
    } else {
        weft_request_part_done(request);
    }
    return true;
}

static void finish_long_send(weft_request *send)
{
    weft_long_sends--;
    weft_request_part_done(send);
}

static bool send_data(weft_peer *peer, weft_process to)
{
    const weft_header header = {.kind = WEFT_PACKET_DATA};
    size_t sent = 0;
    while (peer->sending.first && sent < DATA_A_TURN) {
        weft_request *send = weft_request_at(peer->sending.first);
        const size_t before = send->moved;
        if (!(send->buffer.device ? weft_stage_send : weft_send_piece)(to, &header, send)) {
            break;
        }
        sent += send->moved - before;
        if (send->moved == send->length) {
            weft_list_remove(&peer->sending, &send->link);
            finish_long_send(send);
        }
    }
    return sent > 0;
}

static bool send_remark(weft_peer *peer, weft_process to)
{
    remark *first = weft_container_of(peer->remarks.first, remark, link);
    if (!weft_send_header(to, &first->header, NULL)) {
        return false;
    }
    weft_list_remove(&peer->remarks, &first->link);
    free(first);
    return true;
}

static bool owes_credit(const weft_peer *peer, weft_process process)
{
    return peer->owed >= weft_credits[process.job] / 4;
}

/* Sends what there is room for, and keeps the peer in the busy list for as long as more is left. */
WEFT_APART static bool push(weft_peer *peer, weft_process to)
{
    bool moved = false;
    if (owes_credit(peer, to) &&
        weft_send_header(to, &(weft_header){.kind = WEFT_PACKET_CREDIT, .size = peer->owed},
                         NULL)) {
        peer->owed = 0;
    }
    while (peer->remarks.first && send_remark(peer, to)) {
        moved = true;
    }
    /* A transfer's name must not be used again before its recall has left. */
    while (peer->outbox.first && !peer->remarks.first && send_from_outbox(peer, to)) {
        moved = true;
    }
    moved |= peer->sending.first && send_data(peer, to);

    const bool busy =
        peer->outbox.first || peer->remarks.first || peer->sending.first || owes_credit(peer, to);
    if (busy && !peer->busy) {
        peer->process = to;
        weft_list_append(&busy_peers, &peer->link);
    } else if (!busy && peer->busy) {
        weft_list_remove(&busy_peers, &peer->link);
    }
    peer->busy = busy;
    return moved;
}

bool weft_peers_idle(void)
{
    return !busy_peers.first;
}

bool weft_peers_push(void)
{
    bool moved = false;
    for (weft_link *link = busy_peers.first, *next; link; link = next) {
        next = link->next;
        weft_peer *peer = weft_container_of(link, weft_peer, link);
        moved |= push(peer, peer->process);
    }
    return moved;
}

void weft_peer_enqueue(weft_request *request)
{
    const weft_process to = weft_other_side(request);
    weft_peer *peer = weft_peer_of(to);
    weft_list_append(&peer->outbox, &request->link);
    push(peer, to);
}

int weft_peer_remark(weft_process to, weft_header header)
{
    remark *made;
    WEFT_TRY(WEFT_ALLOCATE(made, 1));
    made->header = header;
    weft_peer *peer = weft_peer_of(to);
    peer->unsettled++;
    weft_list_append(&peer->remarks, &made->link);
    push(peer, to);
    return MPI_SUCCESS;
}

void weft_peer_refund(weft_process process, size_t size)
{
    weft_peer *peer = weft_peer_of(process);
    peer->owed += weft_eager_cost(size);
    if (weft_unlikely(owes_credit(peer, process))) {
        push(peer, process);
    }
}

void weft_peer_accepted(weft_process from, const weft_header *header)
{
    weft_request *send = weft_handle_object(header->transfer, WEFT_KIND_TRANSFER);
    weft_handle_free(header->transfer);
    send->next_packet = WEFT_PACKET_NONE;
    send->length = header->size;
    send->buffer.bytes = header->size;
    if (send->length == 0) {
        finish_long_send(send);
        return;
    }
    weft_peer *peer = weft_peer_of(from);
    weft_list_append(&peer->sending, &send->link);
    push(peer, from);
}
