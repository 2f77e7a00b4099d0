/* Taking back a send or a receive that has not been matched. */
#include "p2p/p2p.h"

#include "core/error.h"
#include "core/handle.h"
#include "p2p/peer.h"
#include "runtime/runtime.h"

static void end_cancelled(weft_request *request)
{
    request->cancelled = true;
    weft_request_part_done(request);
}

/* Of a send that is still in its peer's outbox, with nothing sent. */
static void withdraw(weft_request *send)
{
    weft_peer *peer = weft_peer_of(weft_other_side(send));
    weft_list_remove(&peer->outbox, &send->link);
    if (send->next_packet == WEFT_PACKET_EAGER) {
        peer->spent -= weft_eager_cost(send->length);
    } else {
        weft_handle_free(send->transfer);
    }
    peer->unsettled--;
    end_cancelled(send);
}

static int cancel_send(weft_request *send)
{
    if (send->next_packet == WEFT_PACKET_EAGER || send->next_packet == WEFT_PACKET_ANNOUNCE) {
        withdraw(send);
    } else if (send->next_packet == WEFT_PACKET_RECALL) {
        weft_header recall =
            weft_header_of(WEFT_PACKET_RECALL, send->comm, send->rank, send->tag, 0);
        recall.transfer = send->transfer;
        WEFT_TRY(weft_peer_remark(weft_other_side(send), recall));
        send->next_packet = WEFT_PACKET_NONE;
    }
    return MPI_SUCCESS;
}

int weft_cancel(weft_request *request)
{
    if (weft_request_complete(request) || request->cancelled || weft_requests_abandoned) {
        return MPI_SUCCESS;
    }
    if (request->kind == WEFT_REQUEST_SEND) {
        return cancel_send(request);
    }
    if (!request->matched && request->rank != MPI_PROC_NULL) {
        weft_match_unpost(request);
        end_cancelled(request);
    }
    return MPI_SUCCESS;
}

/* A message that is no longer held has been matched, and its ACCEPT is the answer. */
void weft_peer_recall(weft_process from, const weft_header *header)
{
    weft_peer_of(from)->unsettled--;
    const weft_envelope envelope = {header->context, header->source, header->tag};
    weft_message *message = weft_match_find_announced(from, envelope, header->transfer);
    if (!message) {
        return;
    }
    weft_match_release(message);
    const weft_offer offer = weft_offer_in(message->data, message->arrived);
    if (offer) {
        weft_transport_fetch(from, offer, NULL, false, NULL);
    }
    weft_message_free(message);
    const weft_header answer = {.transfer = header->transfer, .kind = WEFT_PACKET_RECALLED};
    const int error = weft_peer_remark(from, answer);
    if (error) {
        weft_runtime_die(error); /* There is no call to give the error to. */
    }
}

void weft_peer_recalled(weft_process from, const weft_header *header)
{
    weft_peer_of(from)->unsettled--;
    weft_request *send = weft_handle_object(header->transfer, WEFT_KIND_TRANSFER);
    send->cancelled = true;
    weft_peer_accepted(from, header); /* with no bytes wanted */
}
