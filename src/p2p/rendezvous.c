/* The rendezvous: data moves only once its receiver has a buffer for it. */
#include "p2p/protocol.h"

#include "base/error.h"
#include "base/trace.h"
#include "object/handle.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"

#include <stdlib.h>

/* So that two ranks which exchange long messages take turns at writing and reading. */
enum {
    DATA_A_TURN = 1024 * 1024
};

/* The sender */

int weft_rendezvous_open(weft_request *send, weft_process to)
{
    send->peer = to;
    return weft_handle_new(WEFT_KIND_TRANSFER, send, &send->header.transfer);
}

weft_sending weft_rendezvous_send(weft_request *send, weft_process to)
{
    const weft_descriptor_type type = send->error || send->copying
                                          ? WEFT_DESCRIPTOR_NONE
                                          : weft_transport_descriptor_for(to, &send->buffer);
    if (!weft_transport_describe(to, &send->header, type, &send->buffer, send)) {
        return WEFT_SENT_NOTHING;
    }
    send->state = WEFT_SEND_AWAITING;
    weft_worker.long_sends++;
    return WEFT_SENT_ALL;
}

void weft_rendezvous_finish(weft_request *send)
{
    weft_handle_free(send->header.transfer);
    weft_request_close_pipeline(send);
    weft_worker.long_sends--;
    weft_request_part_done(send);
}

/* Sends one packet of device data, if it has reached the host. Reading on lets the pipeline use
 * earlier chunks again, so the transport must have finished with those. */
static bool send_from_device(weft_request *send, weft_process to)
{
    if (send->moved == 0 && !send->pipeline) {
        send->pending++;
        send->pipeline = weft_pipeline_open(NULL, &send->buffer, weft_request_end_part, send);
    }
    if (send->holds > 0 || send->error) {
        return false;
    }
    weft_buffer chunk;
    size_t within;
    send->error = weft_pipeline_read(send->pipeline, send->moved, &chunk, &within);
    if (send->error || chunk.bytes == 0) {
        return false;
    }
    const ptrdiff_t taken = weft_transport_send(to, &send->header, &chunk, within, send);
    send->moved += taken == WEFT_NO_ROOM ? 0 : taken;
    return taken != WEFT_NO_ROOM;
}

static weft_sending send_data(weft_request *send, weft_process to)
{
    const size_t before = send->moved;
    while (send->moved < send->length && send->moved - before < DATA_A_TURN && !send->error &&
           (send->buffer.device ? send_from_device(send, to)
                                : weft_am_send_packet(to, &send->header, send))) {
    }
    if (send->error && send->moved < send->length &&
        weft_am_send_header(
            to, &(weft_header){.kind = WEFT_AM_FAILED, .transfer = send->header.transfer}, send)) {
        send->moved = send->length;
    }
    if (send->moved == send->length && !(send->pipeline && send->holds > 0)) {
        weft_rendezvous_finish(send);
        return WEFT_SENT_ALL;
    }
    return send->moved > before ? WEFT_SENT_SOME : WEFT_SENT_NOTHING;
}

static void send_as_asked(weft_request *send)
{
    const weft_chunks possible = send->buffer.device ? WEFT_DEVICE_CHUNKS : WEFT_HOST_CHUNKS;
    if (send->header.tag != (int32_t)possible || !weft_send_in_chunks(send)) {
        weft_am_enqueue_bulk(send->peer, send, send_data);
    }
}

static void send_from_ready_device(void *owner, int error)
{
    weft_request *send = owner;
    weft_request_set_error(send, error);
    weft_buffer_set_ordered(&send->buffer);
    send_as_asked(send);
}

/* A fence may be behind a long kernel, so a transfer takes nothing that others need until it has
 * passed: no place in the queue of data, and no chunk of a ring. */
WEFT_NOINLINE static void when_ready(weft_device *device, weft_done *go_on, void *owner)
{
    const bool ready = weft_device_is_ready(device);
    const int error = ready ? MPI_SUCCESS : weft_device_when_ready(device, go_on, owner);
    if (ready || error) {
        go_on(owner, error);
    }
}

void weft_rendezvous_send_data(weft_request *send)
{
    send->state = WEFT_SEND_COMMITTED;
    if (weft_unlikely(send->buffer.device)) {
        when_ready(send->buffer.device, send_from_ready_device, send);
    } else {
        send_as_asked(send);
    }
}

/* The handler of CTS, FIN and CANCELLED. */
static bool on_answer(const weft_packet *packet)
{
    const weft_header *header = packet->header;
    weft_request *send = weft_handle_object(header->transfer, WEFT_KIND_TRANSFER);
    send->state = WEFT_SEND_COMMITTED;
    send->cancelled = header->kind == WEFT_AM_CANCELLED;
    weft_peer_of(packet->from)->outstanding -= send->cancelled;
    send->length = send->buffer.bytes = header->size;
    send->header.kind = WEFT_AM_DATA;
    send->header.tag = header->tag;
    if (header->kind != WEFT_AM_CTS) {
        weft_rendezvous_finish(send);
    } else if (weft_unlikely(send->copying)) {
        send->state = WEFT_SEND_CLEARED;
    } else {
        weft_rendezvous_send_data(send);
    }
    return false;
}

/* The receiver */

static weft_sending send_answer(weft_request *receive, weft_process to)
{
    if (!weft_am_send_header(to, &receive->header, receive)) {
        return WEFT_SENT_NOTHING;
    }
    if (receive->header.kind == WEFT_AM_CTS) {
        weft_list_append(&weft_peer_of(to)->receiving, &receive->link);
    } else {
        weft_request_part_done(receive);
    }
    return WEFT_SENT_ALL;
}

static void answer(weft_request *receive, size_t wanted)
{
    receive->header.kind = wanted > 0 ? WEFT_AM_CTS : WEFT_AM_FIN;
    receive->header.size = wanted;
    weft_am_enqueue(receive->peer, receive, send_answer);
}

static void on_got(void *receive, int error)
{
    weft_request_set_error(receive, error);
    answer(receive, 0);
}

/* For a receive whose data has not been got. */
WEFT_NOINLINE static bool suits_chunks(const weft_request *receive, const void *descriptor)
{
    return receive->state != WEFT_RECEIVE_CHUNK && receive->length > WEFT_SHORT_FOR_DEVICE &&
           weft_transport_may_get_chunks(receive->peer, descriptor, receive->buffer.device);
}

static void get_or_ask(weft_request *receive, const void *descriptor)
{
    const bool reads_operand = receive->combiner.kernel && !receive->error &&
                               weft_transport_network_reads(receive->peer, descriptor);
    const bool long_operand = reads_operand && receive->length > WEFT_HOST_CHUNK;
    if (reads_operand && !long_operand) {
        receive = weft_operand_receive(receive) ?: receive;
    }
    const bool may_get = weft_may_get(receive);
    const int source = receive->rank; /* A get that ends at once may free the receive. */
    receive->length = weft_min(receive->length, receive->buffer.bytes);
    const weft_buffer into = weft_slice(receive->buffer, 0, receive->length);
    const bool gets = weft_transport_get(receive->peer, descriptor, may_get ? &into : NULL,
                                         weft_worker.long_sends > 0, on_got, receive);
    const bool chunks = long_operand || (weft_unlikely(into.device) && !gets && may_get &&
                                         suits_chunks(receive, descriptor));
    if (weft_tracing(WEFT_TRACE_MESSAGES)) {
        weft_trace(WEFT_TRACE_MESSAGES, "accepts %zu bytes from rank %d, and %s", into.bytes,
                   source,
                   chunks        ? "asks for them in chunks or packets"
                   : !gets       ? "asks for them in packets"
                   : into.device ? "fetches them from that rank's GPU"
                                 : "fetches them");
    }
    if (!gets) {
        receive->header.tag = long_operand ? WEFT_HOST_CHUNKS
                              : chunks     ? WEFT_DEVICE_CHUNKS
                                           : WEFT_NO_CHUNKS;
        answer(receive, into.bytes);
    }
}

/* A get that has been left to the background thread, or until its buffer's fence has passed. It has
 * a request of its own, since the receive may have other parts, and a task already. */
typedef struct {
    weft_task task;
    weft_request *request;
    weft_request *receive;
    char descriptor[];
} deferred_get;

static void resume_get(weft_task *task)
{
    deferred_get *get = weft_container_of(task, deferred_get, task);
    get_or_ask(get->receive, get->descriptor);
    weft_request_free(get->request);
    free(get);
}

static void get_to_ready_device(void *owner, int error)
{
    deferred_get *get = owner;
    weft_request_set_error(get->receive, error);
    weft_buffer_set_ordered(&get->receive->buffer);
    resume_get(&get->task);
}

static bool defer_get(weft_request *receive, const void *descriptor, size_t bytes)
{
    deferred_get *get = malloc(sizeof *get + bytes);
    if (!get || weft_request_new_empty(WEFT_REQUEST_PARENT, receive->comm, &get->request)) {
        free(get);
        return false;
    }
    get->task.resume = resume_get;
    get->receive = receive;
    memcpy(get->descriptor, descriptor, bytes);
    if (weft_is_unordered(receive->buffer.device)) {
        when_ready(receive->buffer.device, get_to_ready_device, get);
    } else {
        weft_request_schedule(get->request, &get->task);
    }
    return true;
}

void weft_rendezvous_receive(weft_request *receive, weft_process from, uint32_t transfer,
                             const void *descriptor, size_t descriptor_bytes)
{
    receive->peer = from;
    receive->header = (weft_header){.transfer = transfer};
    const bool defers = (weft_overlapping() && receive->length >= WEFT_LONG_WORK) ||
                        weft_is_unordered(receive->buffer.device);
    if (!defers || !defer_get(receive, descriptor, descriptor_bytes)) {
        get_or_ask(receive, descriptor);
    }
}

/* It is the oldest, unless that one's sender has had to wait for a device. */
weft_request *weft_rendezvous_receiver(weft_process from, uint32_t transfer)
{
    weft_link *link = weft_peer_of(from)->receiving.first;
    while (weft_unlikely(weft_request_at(link)->header.transfer != transfer)) {
        link = link->next;
    }
    return weft_request_at(link);
}

/* The handler of DATA and FAILED. */
static bool on_data(const weft_packet *packet)
{
    weft_request *receive = weft_rendezvous_receiver(packet->from, packet->header->transfer);
    if (weft_unlikely(packet->header->kind == WEFT_AM_FAILED)) {
        weft_request_set_error(receive,
                               weft_fail(MPI_ERR_OTHER,
                                         "rank %d could not read the message from its GPU, so it "
                                         "is incomplete. That rank's own error gives the reason.",
                                         receive->rank));
        weft_request_close_pipeline(receive);
    } else if (!weft_store(receive, packet->payload, packet->length)) {
        return false;
    }
    weft_transport_time_packets(packet->from, receive->length);
    weft_list_remove(&weft_peer_of(packet->from)->receiving, &receive->link);
    weft_request_part_done(receive);
    return true;
}

/* Cancelling */

/* A cancellation, and its answer too, is outstanding until it has arrived. */
static int send_outstanding(weft_process to, weft_header header, weft_am_kind kind)
{
    header.kind = kind;
    header.size = 0;
    WEFT_TRY(weft_am_send(to, &header, NULL, NULL));
    weft_peer_of(to)->outstanding++;
    return MPI_SUCCESS;
}

/* Takes a send out of its peer's queue, from which none of it has left. */
static void withdraw(weft_request *send)
{
    weft_peer *peer = weft_peer_of(send->peer);
    weft_list_remove(&peer->queue, &send->link);
    if (send->header.kind == WEFT_AM_EAGER) {
        peer->spent -= weft_eager_cost(send->length);
    } else {
        weft_handle_free(send->header.transfer);
    }
    peer->outstanding--;
}

int weft_cancel(weft_request *request)
{
    if (weft_request_complete(request) || request->cancelled || weft_worker.failed) {
        return MPI_SUCCESS;
    }
    if (request->state == WEFT_SEND_AWAITING) {
        WEFT_TRY(send_outstanding(request->peer, request->header, WEFT_AM_CANCEL));
        request->state = WEFT_SEND_COMMITTED;
        return MPI_SUCCESS;
    }
    if (request->state == WEFT_SEND_QUEUED && !weft_am_has_begun(request)) {
        withdraw(request);
    } else if (request->kind != WEFT_REQUEST_SEND && !request->matched &&
               request->rank != MPI_PROC_NULL) {
        weft_match_unpost(request);
    } else {
        return MPI_SUCCESS;
    }
    request->cancelled = true;
    weft_request_part_done(request);
    return MPI_SUCCESS;
}

/* A message that is no longer unexpected has been matched, and its FIN or CTS is the answer. */
static bool on_cancel(const weft_packet *packet)
{
    const weft_header *header = packet->header;
    weft_peer_of(packet->from)->outstanding--;
    const weft_envelope envelope = {header->context, header->source, header->tag};
    weft_message *message = weft_match_find_rts(packet->from, envelope, header->transfer);
    if (!message) {
        return false;
    }
    weft_match_release(message);
    weft_transport_get(packet->from, message->data, NULL, false, NULL, NULL);
    weft_message_free(message);
    weft_insist(send_outstanding(packet->from, *header, WEFT_AM_CANCELLED));
    return false;
}

void weft_rendezvous_start(void)
{
    weft_am_set_handler(WEFT_AM_CTS, on_answer);
    weft_am_set_handler(WEFT_AM_FIN, on_answer);
    weft_am_set_handler(WEFT_AM_CANCELLED, on_answer);
    weft_am_set_handler(WEFT_AM_DATA, on_data);
    weft_am_set_handler(WEFT_AM_FAILED, on_data);
    weft_am_set_handler(WEFT_AM_CHUNK, weft_on_chunk);
    weft_am_set_handler(WEFT_AM_CANCEL, on_cancel);
}
