/* Taking back a send or a receive that has not been matched. */
#include "p2p/p2p.h"

#include "base/error.h"
#include "object/handle.h"
#include "p2p/protocol.h"
#include "runtime/runtime.h"

static void end_cancelled(weft_request *request)
{
    request->cancelled = true;
    weft_request_part_done(request);
}

/* Of a send that is still in its peer's queue, with nothing sent. */
static void withdraw(weft_request *send)
{
    weft_peer *peer = weft_peer_of(weft_other_side(send));
    weft_list_remove(&peer->queue, &send->link);
    if (send->header.kind == WEFT_AM_EAGER) {
        peer->spent -= weft_eager_cost(send->length);
    } else {
        weft_handle_free(send->header.transfer);
    }
    peer->outstanding--;
    end_cancelled(send);
}

/* A cancellation, and its answer too, is outstanding until it has arrived. */
static int send_outstanding(weft_process to, const weft_header *header)
{
    WEFT_TRY(weft_am_send(to, header, NULL, NULL));
    weft_peer_of(to)->outstanding++;
    return MPI_SUCCESS;
}

static int cancel_send(weft_request *send)
{
    if (send->header.kind == WEFT_AM_EAGER || send->header.kind == WEFT_AM_RTS) {
        withdraw(send);
    } else if (send->header.kind == WEFT_AM_CANCEL) {
        WEFT_TRY(send_outstanding(weft_other_side(send), &send->header));
        send->header.kind = WEFT_AM_MORE;
    }
    return MPI_SUCCESS;
}

int weft_cancel(weft_request *request)
{
    if (weft_request_complete(request) || request->cancelled || weft_worker.failed) {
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

/* A message that is no longer unexpected has been matched, and its CTS is the answer. */
bool weft_on_cancel(weft_process from, const weft_header *header, const void *payload,
                    size_t length)
{
    (void)payload;
    (void)length;
    weft_peer_of(from)->outstanding--;
    const weft_envelope envelope = {header->context, header->source, header->tag};
    weft_message *message = weft_match_find_rts(from, envelope, header->transfer);
    if (!message) {
        return false;
    }
    weft_match_release(message);
    const weft_offer offer = weft_offer_in(message->data, message->arrived);
    if (offer) {
        weft_transport_fetch(from, offer, NULL, false, NULL);
    }
    weft_message_free(message);
    const weft_header answer = {.transfer = header->transfer, .kind = WEFT_AM_CANCELLED};
    const int error = send_outstanding(from, &answer);
    if (error) {
        weft_runtime_die(error); /* There is no call to give the error to. */
    }
    return false;
}

bool weft_on_cancelled(weft_process from, const weft_header *header, const void *payload,
                       size_t length)
{
    weft_peer_of(from)->outstanding--;
    weft_request *send = weft_handle_object(header->transfer, WEFT_KIND_TRANSFER);
    send->cancelled = true;
    return weft_on_cts(from, header, payload, length); /* with no bytes wanted */
}
