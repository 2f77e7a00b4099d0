/* Everything that leaves for a peer. */
#include "p2p/p2p.h"

#include "core/error.h"
#include "core/handle.h"
#include "core/settings.h"
#include "p2p/peer.h"
#include "p2p/reports.h"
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

static inline weft_header envelope_of(int kind, const weft_comm *comm, int rank, int tag,
                                      size_t size)
{
    return (weft_header){weft_comm_context_at(comm, rank), comm->rank, tag, 0, kind, size};
}

static bool send_header(weft_process to, const weft_header *header, weft_request *owner)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    return weft_transport_send(to, header, &nothing, 0, owner) != WEFT_NO_ROOM;
}

static bool send_piece(weft_process to, const weft_header *header, weft_request *send)
{
    const ptrdiff_t taken = weft_transport_send(to, header, &send->buffer, send->moved, send);
    send->moved += taken == WEFT_NO_ROOM ? 0 : taken;
    return taken != WEFT_NO_ROOM;
}

WEFT_APART static bool send_staged_piece(weft_process to, const weft_header *header,
                                         weft_request *send)
{
    weft_request *segment = weft_stage_next(send);
    if (send->error && send_header(to, &(weft_header){.kind = WEFT_PACKET_FAILED}, send)) {
        weft_stage_drop(send);
        send->moved = send->length;
        return true;
    }
    if (!segment) {
        return false;
    }
    const size_t before = segment->moved;
    const bool sent = send_piece(to, header, segment);
    send->moved += segment->moved - before;
    if (segment->moved == segment->length) {
        weft_stage_pass(send);
    }
    return sent;
}

static bool announce(weft_process to, const weft_header *header, weft_request *send)
{
    if (!send->buffer.device) {
        return weft_transport_offer(to, header, &send->buffer, send);
    }
    return send->fetchable ? weft_transport_offer_device(to, header, &send->buffer)
                           : send_header(to, header, send);
}

static bool send_next_packet(weft_request *request, weft_process to)
{
    const int kind = request->next_packet;
    weft_header header =
        envelope_of(kind, request->comm, request->rank, request->tag, request->length);
    if (kind == WEFT_PACKET_EAGER || kind == WEFT_PACKET_MORE) {
        return send_piece(to, &header, request);
    }
    header.transfer = request->transfer;
    if (kind == WEFT_PACKET_ANNOUNCE) {
        return announce(to, &header, request);
    }
    header.size = request->length - request->moved;
    return send_header(to, &header, request);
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
        if (!(send->buffer.device ? send_staged_piece : send_piece)(to, &header, send)) {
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
    if (!send_header(to, &first->header, NULL)) {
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
        send_header(to, &(weft_header){.kind = WEFT_PACKET_CREDIT, .size = peer->owed}, NULL)) {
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
    return !busy_peers.first && weft_long_sends == 0;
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
    remark *made = malloc(sizeof *made);
    if (!made) {
        return weft_fail_memory(sizeof *made);
    }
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

static inline bool can_afford(const weft_peer *peer, weft_process to, size_t size)
{
    return peer->spent + weft_eager_cost(size) <= weft_credits[to.job];
}

WEFT_FLAT static bool send_short(const weft_comm *comm, const weft_buffer *data, int rank, int tag)
{
    if (weft_unlikely(rank == MPI_PROC_NULL)) {
        return true;
    }
    const weft_process to = weft_group_member(comm->peers, rank);
    weft_peer *peer = weft_peer_of(to);
    if (data->bytes > weft_min(WEFT_SHORT_PACKET, weft_settings.eager_limit) || data->device ||
        peer->outbox.first || !can_afford(peer, to, data->bytes)) {
        return false;
    }
    const weft_header header = envelope_of(WEFT_PACKET_EAGER, comm, rank, tag, data->bytes);
    if (weft_unlikely(!weft_transport_send_now(to, &header, data))) {
        return false;
    }
    peer->spent += weft_eager_cost(data->bytes);
    peer->unsettled += tag >= 0;
    return true;
}

bool weft_send_now(const weft_comm *comm, const weft_buffer *data, int rank, int tag)
{
    /* While a tool looks on, every message takes a request, whose start is reported. */
    return weft_unlikely(weft_observed) ? rank == MPI_PROC_NULL : send_short(comm, data, rank, tag);
}

static bool buy_eager(weft_process to, size_t size, weft_send_mode mode)
{
    weft_peer *peer = weft_peer_of(to);
    const bool busy = mode != WEFT_SEND_BLOCKING || weft_match_any_posted();
    if (size > weft_transport_eager_limit(to, busy)) {
        return false;
    }
    /* A rank that only sends has not yet seen the credit that came back. */
    while (!can_afford(peer, to, size)) {
        if (weft_requests_abandoned || !weft_transport_poll(weft_peer_deliver)) {
            return false;
        }
    }
    peer->spent += weft_eager_cost(size);
    return true;
}

/* Lets a receiver that is waiting fetch an eager message. Returns whether it has. */
static bool lend(weft_request *send, weft_process to)
{
    if (weft_peer_of(to)->outbox.first || weft_requests_abandoned) {
        return false;
    }
    const weft_header header =
        envelope_of(WEFT_PACKET_EAGER, send->comm, send->rank, send->tag, send->length);
    weft_long_sends++;
    const weft_lending loan = weft_transport_lend(to, &header, &send->buffer, weft_peer_deliver);
    weft_long_sends--;
    send->next_packet = loan == WEFT_NOT_LENT ? WEFT_PACKET_EAGER
                        : loan == WEFT_TAKEN  ? WEFT_PACKET_NONE
                                              : WEFT_PACKET_MORE;
    return loan == WEFT_TAKEN;
}

/* `note` is NULL, or goes ahead of the announcement. */
__attribute__((always_inline)) static inline void start(weft_request *send, weft_send_mode mode,
                                                        const void *note, size_t bytes)
{
    const bool observed = weft_observed;
    if (weft_unlikely(observed)) {
        weft_report_send(send);
    }
    if (weft_unlikely(send->buffer.device) && send->rank != MPI_PROC_NULL) {
        send->fetchable = weft_stage_prepare(send, weft_other_side(send));
    }
    const bool may_be_eager = mode != WEFT_SEND_SYNCHRONOUS && !send->buffer.device;
    if (send->rank == MPI_PROC_NULL ||
        (may_be_eager && !observed &&
         send_short(send->comm, &send->buffer, send->rank, send->tag))) {
        weft_request_part_done(send);
        return;
    }
    send->length = send->buffer.bytes;
    if (may_be_eager && buy_eager(weft_other_side(send), send->length, mode)) {
        send->next_packet = WEFT_PACKET_EAGER;
    } else {
        send->next_packet = WEFT_PACKET_ANNOUNCE;
        int error = weft_handle_new(WEFT_KIND_TRANSFER, send, &send->transfer);
        if (note && !error) {
            error = weft_note_send(send->comm, send->rank, send->transfer, note, bytes);
        }
        if (error) {
            weft_request_note(send, error);
            weft_request_part_done(send);
            return;
        }
    }
    if (weft_unlikely(observed)) {
        weft_trace_protocol(send);
    }
    const weft_process to = weft_other_side(send);
    weft_peer_of(to)->unsettled += send->tag >= 0;
    if (mode == WEFT_SEND_BLOCKING && send->next_packet == WEFT_PACKET_EAGER && lend(send, to)) {
        weft_request_part_done(send);
    } else {
        weft_peer_enqueue(send);
    }
}

WEFT_APART void weft_send_start(weft_request *send, weft_send_mode mode)
{
    start(send, mode, NULL, 0);
}

void weft_send_start_with_note(weft_request *send, const void *note, size_t bytes)
{
    start(send, WEFT_SEND_SYNCHRONOUS, note, bytes);
}

int weft_send_for(weft_request *parent, const weft_buffer *data, bool from_copy, int rank, int tag)
{
    if (weft_send_now(parent->comm, data, rank, tag)) {
        return MPI_SUCCESS;
    }
    weft_buffer sent = *data;
    if (from_copy) {
        WEFT_TRY(weft_request_keep(parent, data, &sent));
    }
    weft_request *send;
    WEFT_TRY(weft_request_new(WEFT_REQUEST_SEND, parent->comm, &sent, rank, tag, &send));
    weft_request_adopt(parent, send);
    weft_send_start_checked(send, data);
    return MPI_SUCCESS;
}
