/* The packets of a rendezvous. */
#include "p2p/protocol.h"

#include "object/handle.h"
#include "p2p/staging.h"

/* So that two ranks which exchange long messages take turns at writing and reading. */
enum {
    DATA_A_TURN = 1024 * 1024
};

static bool send_descriptor(weft_request *send, weft_process to)
{
    if (!send->buffer.device) {
        return weft_transport_offer(to, &send->header, &send->buffer, send);
    }
    return send->fetchable ? weft_transport_offer_device(to, &send->header, &send->buffer)
                           : weft_am_send_header(to, &send->header, send);
}

weft_sending weft_send_rts(weft_request *send, weft_process to)
{
    if (!send_descriptor(send, to)) {
        return WEFT_SENT_NOTHING;
    }
    send->header.kind = WEFT_AM_CANCEL;
    weft_worker.long_sends++;
    return WEFT_SENT_ALL;
}

weft_sending weft_send_cts(weft_request *receive, weft_process to)
{
    receive->header.size = receive->length - receive->moved;
    if (!weft_am_send_header(to, &receive->header, receive)) {
        return WEFT_SENT_NOTHING;
    }
    if (receive->moved < receive->length) {
        weft_list_append(&weft_peer_of(to)->receiving, &receive->link);
    } else {
        weft_request_part_done(receive);
    }
    return WEFT_SENT_ALL;
}

static void finish_long_send(weft_request *send)
{
    weft_worker.long_sends--;
    weft_request_part_done(send);
}

static weft_sending send_data(weft_request *send, weft_process to)
{
    const size_t before = send->moved;
    while (send->moved - before < DATA_A_TURN &&
           (send->buffer.device ? weft_stage_send : weft_am_send_packet)(to, &send->header, send)) {
        if (send->moved == send->length) {
            finish_long_send(send);
            return WEFT_SENT_ALL;
        }
    }
    return send->moved > before ? WEFT_SENT_SOME : WEFT_SENT_NOTHING;
}

bool weft_on_cts(weft_process from, const weft_header *header, const void *payload, size_t length)
{
    (void)payload;
    (void)length;
    weft_request *send = weft_handle_object(header->transfer, WEFT_KIND_TRANSFER);
    weft_handle_free(header->transfer);
    send->header.kind = WEFT_AM_DATA;
    send->length = header->size;
    send->buffer.bytes = header->size;
    if (send->length == 0) {
        finish_long_send(send);
    } else {
        weft_am_enqueue_bulk(from, send, send_data);
    }
    return false;
}
