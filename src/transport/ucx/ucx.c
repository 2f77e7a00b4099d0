#include "transport/ucx/ucx.h"

#include "runtime/runtime.h"
#include "transport/jobs.h"
#include "transport/shuffle.h"
#include "transport/ucx/endpoint.h"

#include <stdlib.h>

enum {
    LONGEST_PACKET = 256 * 1024, /* UCX_TCP_RX_SEG_SIZE has room for it */

    /* Longer data is cut into these. Linux handles TCP in bursts of a little under 64 KiB, and a
     * write that fills four, with common or jumbo frames, leaves no scrap to pay for a fifth. */
    USUAL_PACKET = 244 * 1024 + 512,

    /* Up to here, packing and send() take less time than sendmsg() with the data in place. */
    LONGEST_PACKED = 4 * 1024,

    FRONT = 1024, /* of a packet that is sent as two */

    SHORTEST_DESCRIBED = 16 * 1024,
    SHORTEST_REGISTERED_AHEAD = 2 * 1024 * 1024,
    NAP_STEP = 10 * WEFT_MICROSECOND,
};

/* A packet that came before its turn or its sender's address, or a descriptor or a signal, which
 * cannot be answered inside UCX's call. */
typedef struct {
    weft_link link;
    weft_ucx_header head;
    size_t length;
    char payload[];
} arrival;

/* Returns how many of its bytes are to be sent. */
static inline size_t fill_header(weft_ucx_header *ours, weft_process to, const weft_header *header,
                                 uint32_t number)
{
    ours->header = *header;
    ours->from = weft_here.rank;
    ours->number = number;
    if (to.job == WEFT_OWN_JOB) {
        return ours->signal ? sizeof *ours : offsetof(weft_ucx_header, job);
    }
    ours->job = weft_job_name(WEFT_OWN_JOB);
    return sizeof *ours;
}

static inline bool is_needed(const weft_ucx_header *packet)
{
    return !packet->signal && packet->header.kind != WEFT_DISPENSABLE_PACKET;
}

static void *start_packing(void *unused, const void *op, size_t count)
{
    (void)unused;
    (void)count;
    return (void *)op;
}

static size_t packed_length(void *op)
{
    return ((weft_ucx_op *)op)->length;
}

static size_t pack(void *state, size_t offset, void *out, size_t room)
{
    const weft_ucx_op *op = state;
    const size_t length = weft_min(op->length - offset, room);
    weft_buffer_read(&op->data, op->offset + offset, length, out);
    return length;
}

static void finish_packing(void *op)
{
    (void)op;
}

/* A `payload` that is the operation itself stands for its data, which UCX then has us pack. */
static void send_message(weft_ucx_op *op, const weft_header *header, const void *payload,
                         size_t length, uint32_t protocol)
{
    weft_ucx_peer *peer = weft_ucx_peer_of(op->peer);
    if (weft_unlikely(peer->use.gone)) {
        weft_ucx_started(op, NULL);
        return;
    }
    size_t header_bytes = fill_header(&op->head, op->peer, header, peer->sent++);
    if (op->has_front) {
        header_bytes = sizeof op->head + FRONT;
        peer->sent++;
    }
    peer->use.wrote |= is_needed(&op->head);
    ucp_request_param_t parameters = weft_ucx_parameters(op);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = protocol;
    if (payload == op) {
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        parameters.datatype = weft_network.packed_by_us;
    }
    weft_ucx_started(op, weft_ucx.ucp_am_send_nbx(peer->endpoint, WEFT_MESSAGE_ID, &op->head,
                                                  header_bytes, payload, length, &parameters));
}

bool weft_ucx_send_now(weft_process to, const weft_header *header, const weft_buffer *data)
{
    weft_ucx_peer *peer = weft_ucx_peer_of(to);
    if (!peer->endpoint || peer->use.gone) {
        return false;
    }
    char payload[WEFT_SHORT_PACKET];
    weft_buffer_read(data, 0, weft_min(data->bytes, sizeof payload), payload);
    weft_ucx_header ours = {.signal = WEFT_SIGNAL_NONE};
    const size_t header_bytes = fill_header(&ours, to, header, peer->sent);
    const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    const bool sent = weft_ucx.ucp_am_send_nbx(peer->endpoint, WEFT_MESSAGE_ID, &ours, header_bytes,
                                               payload, data->bytes, &at_once) == NULL;
    peer->sent += sent;
    peer->use.wrote |= sent && is_needed(&ours);
    return sent;
}

/* Given a plain address, UCX might register it, which RDMA may refuse. So on RDMA every packet is
 * packed straight into UCX's own buffers, which are registered already. */
static bool is_packed(weft_process to, size_t length)
{
    return length <= LONGEST_PACKED || weft_ucx_worker_of(to)->on_rdma;
}

static void send_packet(weft_ucx_op *op, const weft_header *header, const weft_buffer *data,
                        size_t offset, size_t length)
{
    op->data = *data;
    op->offset = offset;
    op->length = length;
    if (length > 0 && is_packed(op->peer, length)) {
        send_message(op, header, op, 1, UCP_AM_SEND_FLAG_EAGER);
    } else {
        send_message(op, header, weft_dense_address(data, offset), length, UCP_AM_SEND_FLAG_EAGER);
    }
}

/* Linux copies to a socket with `rep movsb`, which on AMD processors is nine times slower when the
 * target lies 1 to 31 bytes further into its page than the source. An idle socket starts on a fresh
 * page, and a few headers come first, so that befalls data which begins near the start of one. */
static bool may_be_slow_to_write(const void *payload)
{
    return ((uintptr_t)payload + 32) % 4096 < FRONT / 4;
}

/* Sends the data as two packets in one message. The front one goes with the header, which UCX
 * writes last, so the copy of the rest starts further into its page. */
static void send_with_front(weft_process to, const weft_header *header, const char *payload,
                            size_t length, void *owner)
{
    static_assert(offsetof(weft_ucx_op, packed) ==
                      offsetof(weft_ucx_op, head) + sizeof(weft_ucx_header),
                  "the front follows the header");
    weft_ucx_op *op = weft_ucx_begin(to, true, FRONT, owner);
    op->has_front = true;
    memcpy(op->packed, payload, FRONT);
    send_message(op, header, payload + FRONT, length - FRONT, UCP_AM_SEND_FLAG_EAGER);
}

ptrdiff_t weft_ucx_send(weft_process to, const weft_header *header, const weft_buffer *data,
                        size_t offset, void *owner)
{
    if (!weft_ucx_has_room(to)) {
        return WEFT_NO_ROOM;
    }
    const size_t rest = data->bytes - offset;
    const size_t length = rest <= LONGEST_PACKET ? rest : USUAL_PACKET;
    const bool on_rdma = weft_ucx_worker_of(to)->on_rdma;
    if (on_rdma && offset == 0 && length <= WEFT_SHORT_PACKET &&
        weft_ucx_send_now(to, header, data)) {
        return (ptrdiff_t)length;
    }
    const bool packed = is_packed(to, length);
    if (!packed && data->type->dense && may_be_slow_to_write(weft_dense_address(data, offset))) {
        send_with_front(to, header, weft_dense_address(data, offset), length, owner);
    } else if (packed || data->type->dense) {
        send_packet(weft_ucx_begin(to, true, 0, owner), header, data, offset, length);
    } else {
        weft_ucx_op *op = weft_ucx_begin(to, true, length, owner);
        weft_buffer_read(data, offset, length, op->packed);
        send_message(op, header, op->packed, length, UCP_AM_SEND_FLAG_EAGER);
    }
    return (ptrdiff_t)length;
}

bool weft_ucx_send_copy(weft_process to, const weft_header *header, const void *payload,
                        size_t length, void *owner)
{
    if (!weft_ucx_has_room(to)) {
        return false;
    }
    weft_ucx_op *op = weft_ucx_begin(to, true, length, owner);
    const weft_buffer copy = weft_bytes(memcpy(op->packed, payload, length), length);
    send_packet(op, header, &copy, 0, length);
    return true;
}

void weft_ucx_signal(weft_process to, weft_signal signal)
{
    weft_ucx_has_room(to); /* It needs the connection, but no room. */
    if (weft_ucx_peer_of(to)->use.gone) {
        return;
    }
    weft_farewell_tell(&weft_ucx_peer_of(to)->use, signal);
    weft_ucx_op *op = weft_ucx_begin(to, false, 0, NULL);
    op->head.signal = signal;
    weft_network.unsent_signals++;
    if (weft_ucx_peer_of(to)->fetch) {
        weft_ucx_defer_signal(op);
    } else {
        weft_ucx_send_signal(op);
    }
}

void weft_ucx_send_signal(weft_ucx_op *op)
{
    send_message(op, &(weft_header){0}, NULL, 0, UCP_AM_SEND_FLAG_EAGER);
}

bool weft_transport_is_connecting(void)
{
    return weft_network.fetches.first;
}

static void hear_signal(weft_process from, weft_signal signal)
{
    weft_connection *use = &weft_ucx_peer_of(from)->use;
    const weft_signal answer = weft_farewell_hear(use, signal);
    if (answer) {
        weft_ucx_signal(from, answer);
    }
    use->gone |= (signal & WEFT_SIGNAL_FOR_GOOD) != 0;
}

bool weft_transport_signals_have_left(void)
{
    return weft_network.unsent_signals == 0;
}

/* NULL unless UCX can move the whole of a dense buffer by itself. Without RDMA this pins nothing,
 * but it keeps UCX 1.18 from looking for the buffer in a cache that it does not have, when a
 * connection fails. */
static ucp_mem_h register_whole(weft_process peer, const weft_buffer *buffer)
{
    return weft_ucx_worker_register(weft_ucx_worker_of(peer), weft_dense_address(buffer, 0),
                                    buffer->bytes);
}

bool weft_ucx_reads_memory(weft_process peer)
{
    const weft_ucx_worker *worker = weft_ucx_worker_of(peer);
    const bool on_this_host = peer.job == WEFT_OWN_JOB && weft_local_rank_of(peer.rank) >= 0;
    return worker->may_register && (worker->on_rdma || on_this_host);
}

/* The cache joins ranges that share 16 bytes, and registers the joined range afresh. So parts that
 * were registered in turn could take time with the square of their number. */
void weft_ucx_register_ahead(const weft_buffer *whole)
{
    const weft_ucx_worker *worker = &weft_network.workers[WEFT_FAR];
    if (!worker->on_rdma || whole->bytes < SHORTEST_REGISTERED_AHEAD) {
        return;
    }
    ucp_mem_h registration =
        weft_ucx_worker_register(worker, weft_dense_address(whole, 0), whole->bytes);
    if (registration) {
        weft_ucx.ucp_mem_unmap(worker->context, registration);
    }
}

bool weft_ucx_describe(weft_process to, const weft_header *header, const weft_buffer *data,
                       void *owner)
{
    if (weft_unlikely(weft_ucx_peer_of(to)->use.gone)) {
        weft_jobs_lose(to, true); /* No answer will come. */
    }
    if (!weft_ucx_has_room(to)) {
        return false;
    }
    /* Over TCP, UCX's rendezvous would be packets too, with two more messages around them. */
    const bool describes = data && data->bytes >= SHORTEST_DESCRIBED && weft_ucx_reads_memory(to);
    ucp_mem_h registration = describes ? register_whole(to, data) : NULL;
    if (!registration) {
        const weft_descriptor none = {.type = WEFT_DESCRIPTOR_NONE};
        return weft_ucx_send_copy(to, header, &none, sizeof none, owner);
    }
    weft_network.unfinished -= to.job == WEFT_OWN_JOB;
    /* It stays unfinished until it is answered, so it must not use up the room for packets. */
    weft_ucx_op *op = weft_ucx_begin(to, false, 0, owner);
    op->registration = registration;
    send_message(op, header, weft_dense_address(data, 0), data->bytes, UCP_AM_SEND_FLAG_RNDV);
    return true;
}

static void on_got(void *request, ucs_status_t status, size_t length, void *op)
{
    (void)length;
    weft_ucx_on_done(request, status, op);
}

bool weft_ucx_get(weft_process from, weft_descriptor descriptor, const weft_buffer *into,
                  weft_done *done, void *owner)
{
    void *data = (void *)descriptor.address;
    ucp_worker_h worker = weft_ucx_worker_of(from)->worker;
    weft_network.unfinished += from.job == WEFT_OWN_JOB;
    ucp_mem_h registration = into ? register_whole(from, into) : NULL;
    if (!registration) {
        weft_ucx.ucp_am_data_release(worker, data);
        return false;
    }
    weft_ucx_op *op = weft_ucx_begin(from, false, 0, owner);
    op->registration = registration;
    ucp_request_param_t parameters = weft_ucx_parameters(op);
    parameters.cb.recv_am = on_got;
    weft_ucx_started(op, weft_ucx.ucp_am_recv_data_nbx(worker, data, weft_dense_address(into, 0),
                                                       into->bytes, &parameters));
    done(owner, MPI_SUCCESS); /* UCX holds both requests, so the answer can travel meanwhile. */
    return true;
}

static bool deliver_in_turn(weft_deliver *deliver, const weft_ucx_header *theirs,
                            const void *payload, size_t length)
{
    weft_process from = {WEFT_OWN_JOB, theirs->from};
    if (theirs->job && !weft_jobs_find(theirs->job, theirs->from, &from)) {
        /* A job is admitted before it sends, so one that is not known has been forgotten. */
        return from.job < 0;
    }
    weft_ucx_peer *peer = weft_ucx_peer_of(from);
    if (theirs->number != peer->delivered) {
        return false;
    }
    peer->delivered++;
    peer->use.heard |= is_needed(theirs);
    if (theirs->signal) {
        hear_signal(from, theirs->signal);
    } else {
        deliver(&(weft_packet){from, &theirs->header, payload, length});
    }
    return true;
}

static void keep(const weft_ucx_header *theirs, const void *payload, size_t length)
{
    arrival *kept = weft_insist_on_memory(sizeof *kept + length);
    kept->head = *theirs;
    kept->length = length;
    weft_move(kept->payload, payload, length);
    weft_list_append(&weft_network.arrivals, &kept->link);
}

static void take(const weft_ucx_header *theirs, const void *payload, size_t length)
{
    if (theirs->signal || weft_shuffle_once_in(WEFT_SHUFFLE_POSTPONE, 2) ||
        !deliver_in_turn(weft_network.delivering, theirs, payload, length)) {
        keep(theirs, payload, length);
    }
}

static ucs_status_t on_message(void *unused, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    weft_ucx_header theirs = {.job = 0}; /* The header may be unaligned. */
    if (weft_network.delivering && header_length == offsetof(weft_ucx_header, job) &&
        weft_ucx_reaches_own_job()) {
        memcpy(&theirs, header, offsetof(weft_ucx_header, job));
    } else if (weft_network.delivering && header_length == sizeof theirs) {
        memcpy(&theirs, header, sizeof theirs);
    } else if (weft_network.delivering && header_length == sizeof theirs + FRONT) {
        memcpy(&theirs, header, sizeof theirs);
        take(&theirs, (const char *)header + sizeof theirs, FRONT);
        theirs.number++;
        theirs.header.kind = weft_kind_after(theirs.header.kind);
    } else {
        return UCS_OK;
    }
    if (attributes->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
        const weft_descriptor descriptor = {WEFT_DESCRIPTOR_UCX, (uintptr_t)data};
        keep(&theirs, &descriptor, sizeof descriptor);
        return UCS_INPROGRESS;
    }
    take(&theirs, data, length);
    return UCS_OK;
}

static bool deliver_arrivals(weft_deliver *deliver)
{
    bool found = false;
    for (weft_link *link = weft_network.arrivals.first, *next; link; link = next) {
        next = link->next;
        arrival *kept = weft_container_of(link, arrival, link);
        /* Only the first is postponed, or a long list would be walked for each of its packets. */
        if (!found && weft_shuffle_once_in(WEFT_SHUFFLE_POSTPONE, 2)) {
            found = true;
        } else if (deliver_in_turn(deliver, &kept->head, kept->payload, kept->length)) {
            weft_list_remove(&weft_network.arrivals, link);
            free(kept);
            found = true;
        }
    }
    return found;
}

bool weft_ucx_poll(weft_deliver *deliver)
{
    weft_network.delivering = deliver;
    bool found = weft_network.workers[WEFT_FAR].worker &&
                 weft_ucx.ucp_worker_progress(weft_network.workers[WEFT_FAR].worker) > 0;
    found |= weft_network.workers[WEFT_NEAR].worker &&
             weft_ucx.ucp_worker_progress(weft_network.workers[WEFT_NEAR].worker) > 0;
    weft_network.delivering = NULL;
    weft_network.nap = found ? 0 : weft_network.nap;
    found |= weft_unlikely(weft_network.fetches.first) && weft_ucx_fetches_poll();
    weft_jobs_tend();
    return deliver_arrivals(deliver) || found;
}

/* Until a peer has accepted a connection over TCP, the event file is always ready. So one that is
 * ready with nothing to find gives way to naps, which grow to a millisecond. */
void weft_ucx_arm(weft_wait_set *set)
{
    weft_ucx_fetches_arm(set);
    const nfds_t others = set->count;
    weft_ucx_worker_arm(&weft_network.workers[WEFT_FAR], set);
    weft_ucx_worker_arm(&weft_network.workers[WEFT_NEAR], set);
    if (poll(set->descriptors + others, set->count - others, 0) > 0) {
        set->count = others;
        weft_wait_set_limit(set, weft_network.nap);
        weft_network.nap = (int64_t)weft_min(weft_network.nap + NAP_STEP, WEFT_MILLISECOND);
    }
}

uint32_t weft_ucx_in_transit(void)
{
    uint32_t packets = 0;
    WEFT_FOR_EACH_RANK(entry, &weft_network.peers) {
        const weft_ucx_peer *peer = (weft_ucx_peer *)entry->record;
        packets += peer->sent - peer->delivered;
    }
    return weft_network.unfinished + packets;
}

void weft_ucx_start(weft_ownership ownership)
{
    weft_network.owners = ownership;
    weft_network.unfinished = 0;
    weft_network.unsent_signals = 0;
}

int weft_ucx_open_for(const weft_ucx_peer *peer)
{
    static const ucp_generic_dt_ops_t packing = {
        .start_pack = start_packing,
        .packed_size = packed_length,
        .pack = pack,
        .finish = finish_packing,
    };
    weft_ucx_worker *worker = &weft_network.workers[peer->near];
    worker->on_loopback = peer->near;
    WEFT_TRY(worker->worker ? MPI_SUCCESS
                            : weft_ucx_worker_open(worker, weft_here.size, on_message));
    return weft_network.packed_by_us ? MPI_SUCCESS
                                     : weft_ucx_worker_check(weft_ucx.ucp_dt_create_generic(
                                           &packing, NULL, &weft_network.packed_by_us));
}

int weft_ucx_open(void)
{
    weft_rank_table_start(&weft_network.peers, sizeof(weft_ucx_peer));
    weft_network.workers[WEFT_FAR].key = "weft.ucx";
    return weft_ucx_open_for(&(weft_ucx_peer){.near = false});
}

void weft_ucx_close(void)
{
    weft_ucx_fetches_stop();
    WEFT_FOR_EACH_RANK(entry, &weft_network.peers) {
        weft_ucx_hang_up((weft_ucx_peer *)entry->record, true);
    }
    weft_jobs_stop();
    weft_ucx_worker_close(&weft_network.workers[WEFT_FAR]);
    weft_ucx_worker_close(&weft_network.workers[WEFT_NEAR]);
    if (weft_network.packed_by_us) {
        weft_ucx.ucp_dt_destroy(weft_network.packed_by_us);
        weft_network.packed_by_us = 0;
    }
    while (weft_network.arrivals.first) {
        free(weft_container_of(weft_list_pop(&weft_network.arrivals), arrival, link));
    }
    weft_rank_table_stop(&weft_network.peers);
}
