/* Starts sends: chooses the protocol, and sends a short message at once. */
#include "p2p/p2p.h"

#include "base/error.h"
#include "base/settings.h"
#include "object/handle.h"
#include "p2p/events.h"
#include "p2p/protocol.h"
#include "p2p/staging.h"

static inline bool can_afford(const weft_peer *peer, weft_process to, size_t size)
{
    return peer->spent + weft_eager_cost(size) <= weft_worker.jobs[to.job].credit;
}

WEFT_FLATTEN static bool send_short(const weft_comm *comm, const weft_buffer *data, int rank,
                                    int tag)
{
    if (weft_unlikely(rank == MPI_PROC_NULL)) {
        return true;
    }
    const weft_process to = weft_group_member(comm->peers, rank);
    weft_peer *peer = weft_peer_of(to);
    if (data->bytes > weft_settings.eager_limit || data->device ||
        !can_afford(peer, to, data->bytes)) {
        return false;
    }
    const weft_header header = weft_header_of(WEFT_AM_EAGER, comm, rank, tag, data->bytes);
    if (weft_unlikely(!weft_am_send_now(to, &header, data))) {
        return false;
    }
    peer->spent += weft_eager_cost(data->bytes);
    peer->outstanding += tag >= 0;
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
        if (weft_worker.failed || !weft_transport_poll(weft_am_deliver)) {
            return false;
        }
    }
    peer->spent += weft_eager_cost(size);
    return true;
}

/* Lets a receiver that is waiting fetch an eager message. Returns whether it has. */
static bool lend(weft_request *send, weft_process to)
{
    if (weft_peer_of(to)->queue.first || weft_worker.failed) {
        return false;
    }
    weft_worker.long_sends++;
    const weft_lending loan =
        weft_transport_lend(to, &send->header, &send->buffer, weft_am_deliver);
    weft_worker.long_sends--;
    send->header.kind = loan == WEFT_NOT_LENT ? WEFT_AM_EAGER : WEFT_AM_MORE;
    return loan == WEFT_TAKEN;
}

/* `note` is NULL, or goes ahead of the announcement. */
__attribute__((always_inline)) static inline void start(weft_request *send, weft_send_mode mode,
                                                        const void *note, size_t bytes)
{
    const bool observed = weft_observed;
    send->header.kind = WEFT_AM_MORE; /* until there is something to cancel */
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
        weft_set_header(send, WEFT_AM_EAGER, 0);
    } else {
        uint32_t transfer = 0;
        int error = weft_handle_new(WEFT_KIND_TRANSFER, send, &transfer);
        weft_set_header(send, WEFT_AM_RTS, transfer);
        if (note && !error) {
            error = weft_note_send(send->comm, send->rank, transfer, note, bytes);
        }
        if (error) {
            weft_request_set_error(send, error);
            weft_request_part_done(send);
            return;
        }
    }
    if (weft_unlikely(observed)) {
        weft_trace_protocol(send);
    }
    const weft_process to = weft_other_side(send);
    weft_peer_of(to)->outstanding += send->tag >= 0;
    if (send->header.kind == WEFT_AM_RTS) {
        weft_am_enqueue(to, send, weft_send_rts);
    } else if (mode == WEFT_SEND_BLOCKING && lend(send, to)) {
        weft_request_part_done(send);
    } else {
        weft_am_enqueue(to, send, weft_am_send_buffer);
    }
}

WEFT_NOINLINE void weft_send_start(weft_request *send, weft_send_mode mode)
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
