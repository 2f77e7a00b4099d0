#include "transport/ucx/ucx.h"

#include "base/error.h"
#include "base/list.h"
#include "runtime/runtime.h"
#include "transport/jobs.h"
#include "transport/liveness/health.h"
#include "transport/shuffle.h"
#include "transport/ucx/endpoint.h"
#include "transport/ucx/errors.h"
#include "transport/ucx/library.h"
#include "transport/ucx/pinning.h"

#include <stdlib.h>

enum {
    LONGEST_PACKET = 256 * 1024, /* UCX_TCP_RX_SEG_SIZE has room for it */
    SHORTEST_DESCRIBED = 16 * 1024,
    LONGEST_BOUNCED = 8 * 1024, /* on RDMA, a put or get that is not worth a registration */
    MOST_UNFINISHED = 8,        /* packets for one peer, which bounds the memory that they hold */
};

/* UCX does not promise that active messages arrive in order, so they are numbered. */
typedef struct {
    weft_header header;
    int32_t from;
    uint32_t number;

    /* Sent only to other jobs, and in signals */
    uint64_t job;
    uint64_t signal;
} am_header;

/* A send or a get that UCX may finish later, and what must last until then. */
typedef struct {
    weft_process peer;
    bool is_packet;
    void *owner;
    ucp_mem_h registration;
    weft_buffer data; /* what UCX packs from, or where `packed` goes after a bounced get */
    size_t offset;    /* of the packet in `data` */
    size_t length;
    bool unpacks;
    am_header head;
    char packed[];
} operation;

/* A packet that came before its turn or its sender's address, or a descriptor or a signal, which
 * cannot be answered inside UCX's call. */
typedef struct {
    weft_link link;
    am_header head;
    size_t length;
    char payload[];
} arrival;

static struct {
    weft_ucx_worker network;
    weft_ucx_worker loopback; /* for processes of other jobs on this machine */
    ucp_datatype_t packed_by_us;
    weft_ownership owners;
    weft_ucx_peer *peers; /* of this job, by rank */
    weft_list arrivals;
    uint32_t unfinished; /* operations, less the descriptors sent, plus those answered */
    size_t unsent_signals;
    weft_deliver *delivering; /* set while UCX may call us */
} self;

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory) {
        weft_runtime_die(weft_fail_memory(bytes)); /* There is no call to give the error to. */
    }
    return memory;
}

static inline weft_ucx_peer *peer_of(weft_process process)
{
    return process.job == WEFT_OWN_JOB ? &self.peers[process.rank] : weft_jobs_peer_of(process);
}

static weft_ucx_worker *worker_for(const weft_ucx_peer *peer)
{
    return peer->near ? &self.loopback : &self.network;
}

/* Returns how many of its bytes are to be sent. */
static inline size_t fill_header(am_header *ours, weft_process to, const weft_header *header,
                                 uint32_t number)
{
    ours->header = *header;
    ours->from = weft_here.rank;
    ours->number = number;
    if (to.job == WEFT_OWN_JOB) {
        return ours->signal ? sizeof *ours : offsetof(am_header, job);
    }
    ours->job = weft_job_name(WEFT_OWN_JOB);
    return sizeof *ours;
}

static inline bool is_needed(const am_header *packet)
{
    return !packet->signal && packet->header.kind != WEFT_DISPENSABLE_PACKET;
}

/* An owner whose operation has failed is never released, so its wait ends with the failure. */
static void finish(operation *op, ucs_status_t status)
{
    peer_of(op->peer)->unfinished -= op->is_packet;
    self.unfinished -= op->peer.job == WEFT_OWN_JOB;
    self.unsent_signals -= op->head.signal != WEFT_SIGNAL_NONE;
    if (op->registration) {
        weft_ucx.ucp_mem_unmap(worker_for(peer_of(op->peer))->context, op->registration);
    }
    if (status == UCS_OK) {
        if (op->unpacks) {
            weft_buffer_write(&op->data, 0, op->length, op->packed);
        }
    } else if (op->peer.job == WEFT_OWN_JOB && (op->is_packet || op->head.signal) && !op->owner) {
        weft_ucx_on_broken((void *)(intptr_t)op->peer.rank, NULL, status);
    } else if (op->peer.job == WEFT_OWN_JOB) {
        weft_ucx_report(op->peer.rank, status);
    } else if (!weft_ucx_failed_here(status)) {
        weft_jobs_lose(op->peer, op->owner != NULL);
    }
    self.owners.release(status == UCS_OK ? op->owner : NULL);
    free(op);
}

static void on_sent(void *request, ucs_status_t status, void *op)
{
    weft_ucx.ucp_request_free(request);
    finish(op, status);
}

static void on_got(void *request, ucs_status_t status, size_t length, void *op)
{
    (void)length;
    on_sent(request, status, op);
}

static operation *begin(weft_process peer, bool is_packet, size_t packed_bytes, void *owner)
{
    operation *op = allocate(sizeof *op + packed_bytes);
    *op = (operation){.peer = peer, .is_packet = is_packet, .owner = owner};
    peer_of(peer)->unfinished += is_packet;
    self.unfinished += peer.job == WEFT_OWN_JOB;
    self.owners.hold(owner);
    return op;
}

/* Takes what UCX returned for an operation. */
static void started(operation *op, ucs_status_ptr_t result)
{
    if (!UCS_PTR_IS_PTR(result)) {
        finish(op, UCS_PTR_STATUS(result));
    }
}

static ucp_request_param_t parameters_of(operation *op)
{
    return (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                        (op->registration ? UCP_OP_ATTR_FIELD_MEMH : 0),
        .cb.send = on_sent,
        .user_data = op,
        .memh = op->registration,
    };
}

static void connect_to(weft_process to)
{
    if (to.job != WEFT_OWN_JOB) {
        weft_jobs_connect(to);
        return;
    }
    const int error = weft_ucx_worker_connect(&self.network, to.rank, weft_ucx_on_broken,
                                              &self.peers[to.rank].endpoint);
    if (error && !weft_health_failure()) {
        weft_runtime_die(error);
    }
}

/* Connects if need be, but not from inside one of UCX's own calls. */
static bool has_room(weft_process to)
{
    weft_ucx_peer *peer = peer_of(to);
    if (!peer->endpoint && !peer->use.gone && !self.delivering) {
        connect_to(to);
    }
    return peer->use.gone || (peer->endpoint && peer->unfinished < MOST_UNFINISHED);
}

void weft_ucx_on_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    if (weft_farewell_break(&self.peers[(intptr_t)rank].use)) {
        weft_ucx_report((int)(intptr_t)rank, status);
    }
}

const weft_ucx_worker *weft_ucx_own_worker(void)
{
    return self.peers ? &self.network : NULL;
}

ucp_ep_h weft_ucx_endpoint(int rank)
{
    has_room((weft_process){WEFT_OWN_JOB, rank});
    return self.peers[rank].endpoint;
}

ucp_request_param_t weft_ucx_begin(int rank, void *owner)
{
    return parameters_of(begin((weft_process){WEFT_OWN_JOB, rank}, false, 0, owner));
}

ucp_request_param_t weft_ucx_begin_access(int rank, bool puts, void **local, size_t bytes,
                                          void *owner)
{
    const bool registers = self.network.on_rdma && bytes > LONGEST_BOUNCED;
    ucp_mem_h registration =
        registers ? weft_ucx_worker_register(&self.network, *local, bytes) : NULL;
    const bool bounces = self.network.on_rdma && !registration;
    operation *op = begin((weft_process){WEFT_OWN_JOB, rank}, false, bounces ? bytes : 0, owner);
    op->registration = registration;
    if (bounces) {
        op->data = weft_bytes(*local, bytes);
        op->length = bytes;
        op->unpacks = !puts;
        *local = puts ? memcpy(op->packed, *local, bytes) : op->packed;
    }
    if (bounces && registers &&
        !(op->registration = weft_ucx_worker_register(&self.network, *local, bytes))) {
        weft_runtime_die(weft_pinning_is_limited() ? weft_pinning_failure()
                                                   : weft_fail_memory(bytes));
    }
    return parameters_of(op);
}

void weft_ucx_started(const ucp_request_param_t *parameters, ucs_status_ptr_t result)
{
    started(parameters->user_data, result);
}

static void *start_packing(void *unused, const void *op, size_t count)
{
    (void)unused;
    (void)count;
    return (void *)op;
}

static size_t packed_length(void *op)
{
    return ((operation *)op)->length;
}

static size_t pack(void *state, size_t offset, void *out, size_t room)
{
    const operation *op = state;
    const size_t length = weft_min(op->length - offset, room);
    weft_buffer_read(&op->data, op->offset + offset, length, out);
    return length;
}

static void finish_packing(void *op)
{
    (void)op;
}

/* A `payload` that is the operation itself stands for its data, which UCX then has us pack. */
static void send_message(operation *op, const weft_header *header, const void *payload,
                         size_t length, uint32_t protocol)
{
    weft_ucx_peer *peer = peer_of(op->peer);
    if (weft_unlikely(peer->use.gone)) {
        finish(op, UCS_OK);
        return;
    }
    const size_t header_bytes = fill_header(&op->head, op->peer, header, peer->sent++);
    peer->use.wrote |= is_needed(&op->head);
    ucp_request_param_t parameters = parameters_of(op);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = protocol;
    if (payload == op) {
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        parameters.datatype = self.packed_by_us;
    }
    started(op, weft_ucx.ucp_am_send_nbx(peer->endpoint, WEFT_MESSAGE_ID, &op->head, header_bytes,
                                         payload, length, &parameters));
}

bool weft_ucx_send_now(weft_process to, const weft_header *header, const weft_buffer *data)
{
    weft_ucx_peer *peer = peer_of(to);
    if (!peer->endpoint || peer->use.gone) {
        return false;
    }
    char payload[WEFT_SHORT_PACKET];
    weft_buffer_read(data, 0, weft_min(data->bytes, sizeof payload), payload);
    am_header ours = {.signal = WEFT_SIGNAL_NONE};
    const size_t header_bytes = fill_header(&ours, to, header, peer->sent);
    const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    const bool sent = weft_ucx.ucp_am_send_nbx(peer->endpoint, WEFT_MESSAGE_ID, &ours, header_bytes,
                                               payload, data->bytes, &at_once) == NULL;
    peer->sent += sent;
    peer->use.wrote |= sent && is_needed(&ours);
    return sent;
}

/* Given a plain address, UCX might register it, which RDMA may refuse. So on RDMA a packet is
 * packed straight into UCX's own buffers, which are registered already. */
static void send_packet(operation *op, const weft_header *header, const weft_buffer *data,
                        size_t offset, size_t length)
{
    op->data = *data;
    op->offset = offset;
    op->length = length;
    if (length > 0 && worker_for(peer_of(op->peer))->on_rdma) {
        send_message(op, header, op, 1, UCP_AM_SEND_FLAG_EAGER);
    } else {
        send_message(op, header, weft_dense_address(data, offset), length, UCP_AM_SEND_FLAG_EAGER);
    }
}

ptrdiff_t weft_ucx_send(weft_process to, const weft_header *header, const weft_buffer *data,
                        size_t offset, void *owner)
{
    if (!has_room(to)) {
        return WEFT_NO_ROOM;
    }
    const size_t length = weft_min(data->bytes - offset, LONGEST_PACKET);
    const bool on_rdma = worker_for(peer_of(to))->on_rdma;
    if (on_rdma && offset == 0 && length <= WEFT_SHORT_PACKET &&
        weft_ucx_send_now(to, header, data)) {
        return (ptrdiff_t)length;
    }
    if (on_rdma || data->type->dense) {
        send_packet(begin(to, true, 0, owner), header, data, offset, length);
    } else {
        operation *op = begin(to, true, length, owner);
        weft_buffer_read(data, offset, length, op->packed);
        send_message(op, header, op->packed, length, UCP_AM_SEND_FLAG_EAGER);
    }
    return (ptrdiff_t)length;
}

bool weft_ucx_send_copy(weft_process to, const weft_header *header, const void *payload,
                        size_t length, void *owner)
{
    if (!has_room(to)) {
        return false;
    }
    operation *op = begin(to, true, length, owner);
    const weft_buffer copy = weft_bytes(memcpy(op->packed, payload, length), length);
    send_packet(op, header, &copy, 0, length);
    return true;
}

void weft_ucx_signal(weft_process to, weft_signal signal)
{
    has_room(to); /* It needs the connection, but no room. */
    if (peer_of(to)->use.gone) {
        return;
    }
    weft_farewell_tell(&peer_of(to)->use, signal);
    operation *op = begin(to, false, 0, NULL);
    op->head.signal = signal;
    self.unsent_signals++;
    send_message(op, &(weft_header){0}, NULL, 0, UCP_AM_SEND_FLAG_EAGER);
}

static void hear_signal(weft_process from, weft_signal signal)
{
    weft_connection *use = &peer_of(from)->use;
    const weft_signal answer = weft_farewell_hear(use, signal);
    if (answer) {
        weft_ucx_signal(from, answer);
    }
    use->gone |= (signal & WEFT_SIGNAL_FOR_GOOD) != 0;
}

void weft_ucx_say_farewell(void)
{
    for (int rank = 0; self.peers && rank < weft_here.size; rank++) {
        if (weft_connection_in_use(&self.peers[rank].use)) {
            weft_ucx_signal((weft_process){WEFT_OWN_JOB, rank},
                            WEFT_SIGNAL_FAREWELL | WEFT_SIGNAL_QUESTION);
        }
    }
}

bool weft_ucx_signals_have_left(void)
{
    return self.unsent_signals == 0;
}

/* NULL unless UCX can move the whole of a dense buffer by itself. Over TCP this pins nothing, but
 * it keeps UCX 1.18 from looking for the buffer in a cache that it does not have, when a connection
 * fails. */
static ucp_mem_h register_whole(weft_process peer, const weft_buffer *buffer)
{
    return weft_ucx_worker_register(worker_for(peer_of(peer)), weft_dense_address(buffer, 0),
                                    buffer->bytes);
}

bool weft_ucx_describe(weft_process to, const weft_header *header, const weft_buffer *data,
                       void *owner)
{
    if (weft_unlikely(peer_of(to)->use.gone)) {
        weft_jobs_lose(to, true); /* No answer will come. */
    }
    if (!has_room(to)) {
        return false;
    }
    ucp_mem_h registration =
        !data || data->bytes < SHORTEST_DESCRIBED ? NULL : register_whole(to, data);
    if (!registration) {
        const weft_descriptor none = {.type = WEFT_DESCRIPTOR_NONE};
        return weft_ucx_send_copy(to, header, &none, sizeof none, owner);
    }
    self.unfinished -= to.job == WEFT_OWN_JOB;
    /* It stays unfinished until it is answered, so it must not use up the room for packets. */
    operation *op = begin(to, false, 0, owner);
    op->registration = registration;
    send_message(op, header, weft_dense_address(data, 0), data->bytes, UCP_AM_SEND_FLAG_RNDV);
    return true;
}

bool weft_ucx_get(weft_process from, weft_descriptor descriptor, const weft_buffer *into,
                  weft_done *done, void *owner)
{
    void *data = (void *)descriptor.address;
    ucp_worker_h worker = worker_for(peer_of(from))->worker;
    self.unfinished += from.job == WEFT_OWN_JOB;
    ucp_mem_h registration = into ? register_whole(from, into) : NULL;
    if (!registration) {
        weft_ucx.ucp_am_data_release(worker, data);
        return false;
    }
    operation *op = begin(from, false, 0, owner);
    op->registration = registration;
    ucp_request_param_t parameters = parameters_of(op);
    parameters.cb.recv_am = on_got;
    started(op, weft_ucx.ucp_am_recv_data_nbx(worker, data, weft_dense_address(into, 0),
                                              into->bytes, &parameters));
    done(owner, MPI_SUCCESS); /* UCX holds both requests, so the answer can travel meanwhile. */
    return true;
}

static bool deliver_in_turn(weft_deliver *deliver, const am_header *theirs, const void *payload,
                            size_t length)
{
    weft_process from = {WEFT_OWN_JOB, theirs->from};
    if (theirs->job && !weft_jobs_find(theirs->job, theirs->from, &from)) {
        return false;
    }
    weft_ucx_peer *peer = peer_of(from);
    if (theirs->number != peer->delivered) {
        return false;
    }
    peer->delivered++;
    peer->use.heard |= is_needed(theirs);
    if (theirs->signal) {
        hear_signal(from, theirs->signal);
    } else {
        deliver(from, &theirs->header, payload, length);
    }
    return true;
}

static void keep(const am_header *theirs, const void *payload, size_t length)
{
    arrival *kept = allocate(sizeof *kept + length);
    kept->head = *theirs;
    kept->length = length;
    weft_move(kept->payload, payload, length);
    weft_list_append(&self.arrivals, &kept->link);
}

static ucs_status_t on_message(void *unused, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    am_header theirs = {.job = 0}; /* The header may be unaligned. */
    if (self.delivering && header_length == offsetof(am_header, job) && self.peers) {
        memcpy(&theirs, header, offsetof(am_header, job));
    } else if (self.delivering && header_length == sizeof theirs) {
        memcpy(&theirs, header, sizeof theirs);
    } else {
        return UCS_OK;
    }
    if (attributes->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
        const weft_descriptor descriptor = {WEFT_DESCRIPTOR_UCX, (uintptr_t)data};
        keep(&theirs, &descriptor, sizeof descriptor);
        return UCS_INPROGRESS;
    }
    if (theirs.signal || weft_shuffle_once_in(WEFT_SHUFFLE_POSTPONE, 2) ||
        !deliver_in_turn(self.delivering, &theirs, data, length)) {
        keep(&theirs, data, length);
    }
    return UCS_OK;
}

static bool deliver_arrivals(weft_deliver *deliver)
{
    bool found = false;
    for (weft_link *link = self.arrivals.first, *next; link; link = next) {
        next = link->next;
        arrival *kept = weft_container_of(link, arrival, link);
        /* Only the first is postponed, or a long list would be walked for each of its packets. */
        if (!found && weft_shuffle_once_in(WEFT_SHUFFLE_POSTPONE, 2)) {
            found = true;
        } else if (deliver_in_turn(deliver, &kept->head, kept->payload, kept->length)) {
            weft_list_remove(&self.arrivals, link);
            free(kept);
            found = true;
        }
    }
    return found;
}

bool weft_ucx_poll(weft_deliver *deliver)
{
    self.delivering = deliver;
    bool found = self.network.worker && weft_ucx.ucp_worker_progress(self.network.worker) > 0;
    found |= self.loopback.worker && weft_ucx.ucp_worker_progress(self.loopback.worker) > 0;
    self.delivering = NULL;
    weft_jobs_tend();
    return deliver_arrivals(deliver) || found;
}

void weft_ucx_arm(weft_wait_set *set)
{
    weft_ucx_worker_arm(&self.network, set);
    weft_ucx_worker_arm(&self.loopback, set);
}

uint32_t weft_ucx_in_transit(void)
{
    uint32_t packets = 0;
    for (int rank = 0; self.peers && rank < weft_here.size; rank++) {
        packets += self.peers[rank].sent - self.peers[rank].delivered;
    }
    return self.unfinished + packets;
}

void weft_ucx_start(weft_ownership ownership)
{
    self.owners = ownership;
    self.unfinished = 0;
    self.unsent_signals = 0;
}

static int make_datatype(void)
{
    static const ucp_generic_dt_ops_t packing = {
        .start_pack = start_packing,
        .packed_size = packed_length,
        .pack = pack,
        .finish = finish_packing,
    };
    return self.packed_by_us ? MPI_SUCCESS
                             : weft_ucx_worker_check(weft_ucx.ucp_dt_create_generic(
                                   &packing, NULL, &self.packed_by_us));
}

int weft_ucx_open(void)
{
    WEFT_TRY(WEFT_ALLOCATE(self.peers, weft_here.size));
    WEFT_TRY(weft_ucx_worker_open(&self.network, "weft.ucx", weft_here.size, on_message));
    return make_datatype();
}

int weft_ucx_worker_for_jobs(bool near, weft_ucx_worker **opened)
{
    weft_ucx_worker *wanted = *opened = near ? &self.loopback : &self.network;
    WEFT_TRY(wanted->worker ? MPI_SUCCESS
                            : weft_ucx_worker_open_for_jobs(wanted, near, on_message));
    return make_datatype();
}

void weft_ucx_hang_up(weft_ucx_peer *peer, bool wait)
{
    if (peer->endpoint) {
        weft_ucx_worker_disconnect(wait ? worker_for(peer) : NULL, peer->endpoint);
        peer->endpoint = NULL;
    }
}

void weft_ucx_close(void)
{
    for (int rank = 0; self.peers && rank < weft_here.size; rank++) {
        weft_ucx_hang_up(&self.peers[rank], true);
    }
    weft_jobs_stop();
    weft_ucx_worker_close(&self.network);
    weft_ucx_worker_close(&self.loopback);
    if (self.packed_by_us) {
        weft_ucx.ucp_dt_destroy(self.packed_by_us);
        self.packed_by_us = 0;
    }
    while (self.arrivals.first) {
        free(weft_container_of(weft_list_pop(&self.arrivals), arrival, link));
    }
    free(self.peers);
    self.peers = NULL;
}
