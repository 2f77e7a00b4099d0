/* Starts receives, and gives each new envelope to its receive or to the unexpected queue. */
#include "p2p/p2p.h"

#include "base/error.h"
#include "base/lock.h"
#include "datatype/signature.h"
#include "object/checker.h"
#include "p2p/events.h"
#include "p2p/protocol.h"
#include "runtime/runtime.h"

#include <stdlib.h>

enum {
    RECEIVES_A_TURN = 64
};

int weft_fail_internal_length(int source, size_t sent, size_t expected)
{
    if (sent == 0) {
        return weft_fail(MPI_ERR_COUNT,
                         "rank %d sent nothing where this rank expected %zu bytes: its call has "
                         "failed, or its count is 0. Check that rank's error and its arguments.",
                         source, expected);
    }
    return weft_fail(sent > expected ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                     "rank %d sent %zu bytes where this rank expected %zu. Make the same "
                     "collective calls in the same order on every rank, with counts and "
                     "datatypes that describe the same amount of data.",
                     source, sent, expected);
}

WEFT_COLD static int wrong_size(const weft_request *receive, size_t size)
{
    const weft_buffer *buffer = &receive->buffer;
    if (receive->tag < 0) {
        return weft_fail_internal_length(receive->rank, size, buffer->bytes);
    }
    const weft_datatype *type = buffer->type;
    return weft_fail(MPI_ERR_TRUNCATE,
                     "the message from rank %d (tag %d) has %zu bytes, but the buffer holds %zu "
                     "(%zu x %s%s). Pass a larger count, or size the buffer with MPI_Probe.",
                     receive->rank, receive->tag, size, buffer->bytes,
                     type->size ? buffer->bytes / type->size : 0,
                     type->predefined ? "" : "a type from ", type->name);
}

/* Gaps show that the receiver counts on its type's elements, where a dense type may be mere room.
 */
WEFT_NOINLINE static int check_ending(const weft_request *receive)
{
    const weft_datatype *type = receive->buffer.type;
    if (weft_elements_in(type, receive->length) >= 0) {
        return MPI_SUCCESS;
    }
    return weft_fail(
        MPI_ERR_TYPE,
        "the message from rank %d (tag %d) has %zu bytes, which end inside a basic "
        "element of the receive's type, from %s. Send and receive the same basic types.",
        receive->rank, receive->tag, receive->length, type->name);
}

static inline void pair(weft_request *receive, weft_envelope envelope, size_t size)
{
    receive->matched = true;
    weft_worker.filling_detached += receive->detached;
    receive->rank = envelope.source;
    receive->tag = envelope.tag;
    receive->length = size;
    if (weft_likely(size == receive->buffer.bytes)) {
        return;
    }
    if (size > receive->buffer.bytes || envelope.tag < 0) {
        receive->error = wrong_size(receive, size);
    } else if (weft_unlikely(!receive->buffer.type->dense)) {
        receive->error = check_ending(receive);
    }
}

void weft_store_on_device(weft_request *receive, size_t offset, size_t length, const void *data)
{
    const weft_buffer into = weft_slice(receive->buffer, 0, receive->length);
    if (offset == 0 && length > 0) {
        receive->pending++;
        receive->pipeline = weft_pipeline_open(&into, NULL, weft_request_end_part, receive);
    }
    if (receive->pipeline) {
        weft_pipeline_write(receive->pipeline, data, length);
    }
    if (offset + length == into.bytes) {
        weft_request_close_pipeline(receive);
    }
}

WEFT_NOINLINE static void send_credit(weft_process to, weft_peer *peer)
{
    const weft_header header = {.kind = WEFT_AM_CREDIT, .size = peer->owed};
    peer->owed = weft_am_send(to, &header, NULL, NULL) == MPI_SUCCESS ? 0 : peer->owed;
}

void weft_refund(weft_process process, size_t size)
{
    weft_peer *peer = weft_peer_of(process);
    peer->owed += weft_eager_cost(size);
    if (weft_unlikely(peer->owed >= weft_worker.jobs[process.job].credit / 4)) {
        send_credit(process, peer);
    }
}

bool weft_on_credit(const weft_packet *packet)
{
    weft_peer_of(packet->from)->spent -= packet->header->size;
    return false;
}

/* Returns whether the receive has completed. */
static bool store_eager(void *context, weft_process from, const void *data, size_t length)
{
    weft_request *receive = context;
    if (!weft_store(receive, data, length)) {
        weft_am_set_sink(from, store_eager, receive);
        return false;
    }
    weft_refund(from, receive->length);
    weft_request_part_done(receive);
    return true;
}

WEFT_NOINLINE static void answer_rts(weft_request *receive, uint32_t transfer,
                                     const void *descriptor, size_t length)
{
    if (weft_checking()) {
        weft_checker.matched(receive, transfer);
    }
    weft_rendezvous_receive(receive, weft_other_side(receive), transfer, descriptor, length);
}

static bool store_unexpected(void *context, weft_process from, const void *data, size_t length)
{
    (void)from;
    weft_message *message = context;
    weft_move(message->data + message->arrived, data, length);
    message->arrived += length;
    return false;
}

WEFT_NOINLINE static void keep_unexpected(const weft_packet *packet)
{
    const weft_header *header = packet->header;
    const bool eager = header->kind != WEFT_AM_RTS;
    weft_message *message =
        weft_insist_on_memory(sizeof *message + (eager ? header->size : packet->length));
    message->from = packet->from;
    message->eager = eager;
    message->transfer = header->transfer;
    message->size = header->size;
    message->arrived = 0;
    store_unexpected(message, packet->from, packet->payload, packet->length);
    weft_match_add_unexpected(message,
                              (weft_envelope){header->context, header->source, header->tag});
    weft_am_set_sink(packet->from, store_unexpected, message);
}

WEFT_FLATTEN bool weft_on_envelope(const weft_packet *packet)
{
    const weft_header *header = packet->header;
    if (weft_unlikely(weft_observed)) {
        weft_report_arrival(packet->from, header);
    }
    const weft_envelope envelope = {header->context, header->source, header->tag};
    weft_peer_of(packet->from)->outstanding -= envelope.tag >= 0;
    weft_request *receive = weft_match_take_posted(envelope);
    if (!receive) {
        /* If a probe is waiting for it, the rest can go straight to the receive that follows. */
        keep_unexpected(packet);
        return header->size > packet->length;
    }
    pair(receive, envelope, header->size);
    if (weft_likely(header->kind == WEFT_AM_EAGER)) {
        return store_eager(receive, packet->from, packet->payload, packet->length);
    }
    answer_rts(receive, header->transfer, packet->payload, packet->length);
    return true;
}

/* An older receive, or a message that came before, might have a prior claim. Other peers must get
 * their turn, and so must a thread that waits, since watching for the message keeps the lock. */
static inline bool may_skip_matching(const weft_comm *comm, int rank)
{
    static unsigned receives;
    return rank >= 0 && weft_worker.waiters_awake == 0 && !weft_observed && !weft_worker.failed &&
           !weft_match_any_posted() && !comm->unexpected.first && ++receives % RECEIVES_A_TURN != 0;
}

bool weft_receive_now(const weft_comm *comm, const weft_buffer *into, int rank, int tag,
                      const weft_combiner *combiner)
{
    if (!weft_may_receive_now(into) || !may_skip_matching(comm, rank)) {
        return false;
    }
    const weft_process from = weft_group_member(comm->peers, rank);
    const void *payload;
    size_t length;
    const weft_header *header = weft_transport_peek(from, &payload, &length);
    if (!header || header->context != comm->context || header->tag != tag ||
        header->source != rank || header->kind != WEFT_AM_EAGER || header->size != length ||
        length != into->bytes) {
        return false;
    }
    if (combiner) {
        weft_buffer_combine(combiner, into, 0, length, payload);
    } else {
        weft_buffer_write(into, 0, length, payload);
    }
    weft_transport_pass(from, length);
    weft_peer_of(from)->outstanding -= tag >= 0;
    weft_refund(from, length);
    return true;
}

void weft_receive_claimed(weft_request *receive, weft_message *message)
{
    pair(receive, message->entry.envelope, message->size);
    if (message->eager) {
        store_eager(receive, weft_other_side(receive), message->data, message->arrived);
    } else {
        answer_rts(receive, message->transfer, message->data, message->arrived);
    }
    weft_message_free(message);
}

WEFT_NOINLINE static void receive_unexpected(weft_request *receive, weft_message *message)
{
    weft_match_release(message);
    weft_receive_claimed(receive, message);
}

void weft_receive_start(weft_request *receive)
{
    if (weft_unlikely(receive->rank == MPI_PROC_NULL)) {
        receive->tag = MPI_ANY_TAG;
        weft_request_part_done(receive);
        return;
    }
    weft_message *message = weft_match_find_unexpected(receive->comm, receive->rank, receive->tag);
    if (message) {
        receive_unexpected(receive, message);
    } else {
        weft_match_post(receive);
    }
}
