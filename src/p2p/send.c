/* Starts sends: chooses the protocol, and sends a short message at once. */
#include "p2p/p2p.h"

#include "core/error.h"
#include "core/handle.h"
#include "core/settings.h"
#include "p2p/peer.h"
#include "p2p/reports.h"
#include "p2p/staging.h"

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
    const weft_header header = weft_header_of(WEFT_PACKET_EAGER, comm, rank, tag, data->bytes);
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
        weft_header_of(WEFT_PACKET_EAGER, send->comm, send->rank, send->tag, send->length);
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
