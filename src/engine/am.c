#include "engine/am.h"

#include "base/error.h"
#include "runtime/runtime.h"

#include <stdlib.h>

static bool deliver_more(const weft_packet *packet)
{
    const weft_peer *peer = weft_peer_of(packet->from);
    return peer->sink(peer->sink_context, packet->from, packet->payload, packet->length);
}

void weft_am_start(void)
{
    weft_am_set_handler(WEFT_AM_MORE, deliver_more);
}

/* What is still queued is credit for peers that have finished. */
void weft_am_stop(void)
{
    for (weft_link *link; (link = weft_list_pop(&weft_worker.busy_peers));) {
        weft_list *queue = &weft_container_of(link, weft_peer, link)->queue;
        while (queue->first) {
            weft_request_part_done(weft_request_at(weft_list_pop(queue)));
        }
    }
}

bool weft_am_deliver(const weft_packet *packet)
{
    weft_worker.activity++;
    return weft_worker.handlers[packet->header->kind](packet);
}

typedef struct {
    weft_header header;
    size_t arrived;
    char data[];
} partial_message;

static bool add_packet(void *context, weft_process from, const void *payload, size_t length)
{
    partial_message *message = context;
    weft_move(message->data + message->arrived, payload, length);
    message->arrived += length;
    if (message->arrived < message->header.size) {
        return false;
    }
    const bool awaited = weft_worker.handlers[message->header.kind](
        &(weft_packet){from, &message->header, message->data, message->arrived});
    free(message);
    return awaited;
}

bool weft_am_reassemble(const weft_packet *packet)
{
    if (packet->length == packet->header->size) {
        return false;
    }
    partial_message *message = weft_insist_on_memory(sizeof *message + packet->header->size);
    *message = (partial_message){*packet->header, packet->length};
    weft_move(message->data, packet->payload, packet->length);
    weft_am_set_sink(packet->from, add_packet, message);
    return true;
}

/* A request is out of its list while its sender runs, since that may free it. */
static bool send_from(weft_list *list, weft_process to)
{
    bool moved = false;
    while (list->first) {
        weft_request *request = weft_request_at(weft_list_pop(list));
        const weft_sending outcome = request->sender(request, to);
        moved |= outcome != WEFT_SENT_NOTHING;
        if (outcome != WEFT_SENT_ALL) {
            weft_list_prepend(list, &request->link);
            break;
        }
    }
    return moved;
}

/* A peer is in the busy list for as long as it has packets to send. */
static void update_busy(weft_peer *peer, weft_process to)
{
    const bool busy = peer->queue.first || peer->bulk.first;
    if (busy && !peer->busy) {
        peer->process = to;
        weft_list_append(&weft_worker.busy_peers, &peer->link);
    } else if (!busy && peer->busy) {
        weft_list_remove(&weft_worker.busy_peers, &peer->link);
    }
    peer->busy = busy;
}

WEFT_NOINLINE static bool push(weft_peer *peer, weft_process to)
{
    bool moved = send_from(&peer->queue, to);
    moved |= send_from(&peer->bulk, to);
    update_busy(peer, to);
    return moved;
}

bool weft_am_push(void)
{
    bool moved = false;
    for (weft_link *link = weft_worker.busy_peers.first, *next; link; link = next) {
        next = link->next;
        weft_peer *peer = weft_container_of(link, weft_peer, link);
        moved |= push(peer, peer->process);
    }
    return moved;
}

void weft_am_enqueue(weft_process to, weft_request *request, weft_sender *sender)
{
    request->sender = sender;
    weft_list_append(&weft_peer_of(to)->queue, &request->link);
    if (weft_overlapping()) {
        update_busy(weft_peer_of(to), to); /* The background thread sends it. */
    } else {
        push(weft_peer_of(to), to);
    }
}

void weft_am_enqueue_bulk(weft_process to, weft_request *request, weft_sender *sender)
{
    request->sender = sender;
    weft_list_append(&weft_peer_of(to)->bulk, &request->link);
    push(weft_peer_of(to), to);
}

weft_sending weft_am_send_buffer(weft_request *request, weft_process to)
{
    weft_sending outcome = WEFT_SENT_NOTHING;
    while (weft_am_send_packet(to, &request->header, request)) {
        request->header.kind = WEFT_AM_MORE;
        if (request->moved == request->buffer.bytes) {
            weft_request_part_done(request);
            return WEFT_SENT_ALL;
        }
        outcome = WEFT_SENT_SOME;
    }
    return outcome;
}

int weft_am_send(weft_process to, const weft_header *header, const weft_buffer *data,
                 weft_request *parent)
{
    const weft_buffer payload = data ? *data : weft_bytes(NULL, 0);
    if (weft_am_send_now(to, header, &payload)) {
        return MPI_SUCCESS;
    }
    weft_request *send;
    const weft_buffer like = parent ? payload : weft_bytes(NULL, 0);
    WEFT_TRY(weft_request_new(WEFT_REQUEST_PARENT, &weft_no_comm, &like, MPI_ANY_SOURCE,
                              MPI_ANY_TAG, &send));
    if (parent) {
        weft_request_adopt(parent, send);
    } else {
        const int error = data ? weft_request_keep(send, data, &send->buffer) : MPI_SUCCESS;
        if (error) {
            weft_request_free(send);
            return error;
        }
        weft_request_detach(send);
    }
    send->header = *header;
    weft_am_enqueue(to, send, weft_am_send_buffer);
    return MPI_SUCCESS;
}
