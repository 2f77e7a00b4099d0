/* Messages that go a chunk at a time, each of them a rendezvous of its own. A chunk that cannot be
 * got comes in packets, as any message does.
 *
 * Device data that the receiver cannot get where it is, such as strided, managed or pool memory, is
 * packed into the sender's ring, so one chunk is packed while another is got. Host data stays where
 * it is, and is cut for a receiver that reduces (operands.c). */
#include "p2p/protocol.h"

#include "base/error.h"
#include "engine/poller.h"
#include "runtime/runtime.h"
#include "transport/shm/ipc.h"

#include <stdlib.h>

enum {
    /* A message has at most half of the ring, so that one slow receiver holds up no other. */
    CHUNKS_A_RING = 8,
    MOST_UNDER_WAY = 4,
    SHORTEST_CHUNK = 2 * 1024 * 1024, /* A shorter one is copied in less time than it is started. */
};

/* The poller's request is a part of the send, and the parent of its chunks. */
typedef struct {
    weft_poller poller; /* for room in the ring, and for the last chunk's end */
    weft_request *send;
    size_t chunk_bytes;
} chunked_send;

static void on_packed(void *owner, int error)
{
    weft_request *chunk = owner;
    weft_request_set_error(chunk, error);
    weft_insist(weft_rendezvous_open(chunk, chunk->peer));
    weft_am_enqueue(chunk->peer, chunk, weft_rendezvous_send);
}

/* Returns false if the ring has no room. A chunk that has failed is sent too, to say so. */
static bool start_chunk(const chunked_send *self)
{
    weft_request *send = self->send;
    const weft_buffer part = weft_slice(send->buffer, send->moved, self->chunk_bytes);
    weft_scratch *scratch = NULL;
    weft_buffer packed = part.device ? weft_bytes(NULL, part.bytes) : part;
    const int error = part.device
                          ? weft_scratch_from_pool(&scratch, part.device, WEFT_POOL_RING, &packed)
                          : MPI_SUCCESS;
    if (part.device && !error && !scratch) {
        return false;
    }
    weft_request *chunk;
    weft_insist(
        weft_request_new(WEFT_REQUEST_SEND, send->comm, &packed, send->rank, send->tag, &chunk));
    weft_request_adopt(self->poller.request, chunk);
    chunk->scratch = scratch;
    chunk->peer = send->peer;
    chunk->header = (weft_header){.kind = WEFT_AM_CHUNK,
                                  .context = send->header.transfer,
                                  .tag = (int32_t)(send->moved / WEFT_CHUNK_UNIT),
                                  .size = part.bytes};
    send->moved += part.bytes;
    if (error || !part.device) {
        on_packed(chunk, error);
    } else {
        weft_pipeline_copy(&packed, &part, on_packed, chunk);
    }
    return true;
}

static size_t chunks_under_way(const chunked_send *self)
{
    return self->poller.request->pending - 1;
}

static bool poll_chunks(weft_poller *poller)
{
    chunked_send *self = weft_container_of(poller, chunked_send, poller);
    weft_request *send = self->send;
    const size_t before = send->moved;
    while (send->moved < send->length && chunks_under_way(self) < MOST_UNDER_WAY &&
           start_chunk(self)) {
    }
    if (send->moved < send->length || chunks_under_way(self) > 0) {
        return send->moved > before;
    }
    weft_poller_stop(poller);
    free(self);
    weft_rendezvous_finish(send);
    return true;
}

/* The length of a device's chunks, or 0 if its data must go in packets. */
static size_t device_chunk(const weft_request *send)
{
    weft_device *device = send->buffer.device;
    if (!weft_transport_reaches_device(send->peer, device)) {
        return 0;
    }
    if (weft_ring_bytes(device) == 0) {
        weft_ipc_report_staging(
            "the GPU had no room for Weft's ring. Leave 16 MiB or more of it free");
        return 0;
    }
    const size_t wanted = weft_round_up(send->length / MOST_UNDER_WAY + 1, WEFT_CHUNK_UNIT);
    return weft_min(weft_max(wanted, SHORTEST_CHUNK), weft_ring_bytes(device) / CHUNKS_A_RING);
}

bool weft_send_in_chunks(weft_request *send)
{
    if (send->error) {
        return false;
    }
    const size_t chunk_bytes = send->buffer.device ? device_chunk(send) : WEFT_HOST_CHUNK;
    if (chunk_bytes == 0) {
        return false;
    }
    chunked_send *self = malloc(sizeof *self);
    weft_request *parent;
    if (!self || weft_request_new_empty(WEFT_REQUEST_PARENT, send->comm, &parent)) {
        free(self);
        return false;
    }
    self->send = send;
    self->chunk_bytes = chunk_bytes;
    weft_request_adopt(send, parent);
    weft_poller_start(&self->poller, parent, poll_chunks);
    weft_request_part_done(parent);
    poll_chunks(&self->poller);
    return true;
}

bool weft_on_chunk(const weft_packet *packet)
{
    const weft_header *header = packet->header;
    weft_request *receive = weft_rendezvous_receiver(packet->from, header->context);
    const size_t offset = (size_t)header->tag * WEFT_CHUNK_UNIT;
    const weft_buffer part = weft_slice(receive->buffer, offset, header->size);
    weft_request *chunk;
    weft_insist(weft_request_new(WEFT_REQUEST_RECEIVE, receive->comm, &part, receive->rank,
                                 receive->tag, &chunk));
    weft_request_adopt(receive, chunk);
    chunk->length = part.bytes;
    chunk->state = WEFT_RECEIVE_CHUNK;
    if (receive->combiner.kernel) {
        chunk->combiner = receive->combiner;
        chunk->combiner.operand = (const char *)receive->combiner.operand + offset;
    }
    receive->moved += part.bytes;
    if (receive->moved == receive->length) {
        weft_list_remove(&weft_peer_of(packet->from)->receiving, &receive->link);
        weft_request_part_done(receive);
    }
    weft_rendezvous_receive(chunk, packet->from, header->transfer, packet->payload, packet->length);
    return false;
}
