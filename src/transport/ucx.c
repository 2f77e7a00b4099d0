#include "transport/ucx.h"

#include "core/error.h"
#include "core/list.h"
#include "runtime/runtime.h"
#include "transport/health.h"
#include "transport/ucx_library.h"

#include <stdlib.h>

enum {
    LONGEST_PACKET = 256 * 1024, /* UCX_TCP_RX_SEG_SIZE has room for it */
    SHORTEST_OFFER = 16 * 1024,
    MOST_UNFINISHED = 8, /* packets for one peer, which bounds the memory that they hold */
};

/* UCX does not promise that active messages arrive in order, so they are numbered. */
typedef struct {
    weft_header header;
    int32_t from;
    uint32_t number;
} label;

/* All zeros is a rank that has not been talked to. */
typedef struct {
    ucp_ep_h endpoint;
    uint32_t sent;
    uint32_t delivered;
    uint32_t unfinished;
} remote;

/* A send or a fetch that UCX may finish later, and what must last until then. */
typedef struct {
    int rank;
    bool is_packet;
    void *owner;
    label label;
    char packed[];
} operation;

/* A packet that came before its turn, or an offer, which cannot be answered inside UCX's call. */
typedef struct {
    weft_link link;
    label label;
    size_t length;
    char payload[];
} arrival;

static weft_port port;
static weft_ownership owners;
static remote *remotes;
static weft_list arrivals;
static weft_deliver *delivering; /* set while UCX may call us */

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory) {
        weft_runtime_die(weft_fail_memory(bytes)); /* There is no call to give the error to. */
    }
    return memory;
}

/* An owner whose operation has failed is never released, so its wait ends with the failure. */
static void finish(operation *op, ucs_status_t status)
{
    remotes[op->rank].unfinished -= op->is_packet;
    if (status != UCS_OK) {
        weft_health_report(weft_failure_of(op->rank, WEFT_UNREACHABLE));
    } else if (op->owner) {
        owners.release(op->owner);
    }
    free(op);
}

static void on_sent(void *request, ucs_status_t status, void *op)
{
    weft_ucx.ucp_request_free(request);
    finish(op, status);
}

static void on_fetched(void *request, ucs_status_t status, size_t length, void *op)
{
    (void)length;
    on_sent(request, status, op);
}

static operation *begin(int rank, bool is_packet, size_t packed_bytes, void *owner)
{
    operation *op = allocate(sizeof *op + packed_bytes);
    *op = (operation){.rank = rank, .is_packet = is_packet, .owner = owner};
    remotes[rank].unfinished += is_packet;
    if (owner) {
        owners.hold(owner);
    }
    return op;
}

/* Takes what UCX returned for an operation. */
static void started(operation *op, ucs_status_ptr_t result)
{
    if (!UCS_PTR_IS_PTR(result)) {
        finish(op, UCS_PTR_STATUS(result));
    }
}

/* Connects if need be, but not from inside one of UCX's own calls. */
static bool has_room(int to)
{
    remote *peer = &remotes[to];
    if (!peer->endpoint && !delivering) {
        const int error = weft_port_connect(&port, to, &peer->endpoint);
        if (error && !weft_health_failure()) {
            weft_runtime_die(error);
        }
    }
    return peer->endpoint && peer->unfinished < MOST_UNFINISHED;
}

static void send_message(operation *op, const weft_header *header, const void *payload,
                         size_t length, uint32_t protocol)
{
    remote *peer = &remotes[op->rank];
    op->label = (label){*header, weft_here.rank, peer->sent++};
    const ucp_request_param_t parameters = {
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS,
        .cb.send = on_sent,
        .user_data = op,
        .flags = protocol,
    };
    started(op, weft_ucx.ucp_am_send_nbx(peer->endpoint, WEFT_MESSAGE_ID, &op->label,
                                         sizeof op->label, payload, length, &parameters));
}

bool weft_ucx_send_now(int to, const weft_header *header, const weft_buffer *data)
{
    remote *peer = &remotes[to];
    if (!peer->endpoint) {
        return false;
    }
    char payload[WEFT_SHORT_PACKET];
    weft_buffer_read(data, 0, weft_min(data->bytes, sizeof payload), payload);
    const label ours = {*header, weft_here.rank, peer->sent};
    const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    const bool sent = weft_ucx.ucp_am_send_nbx(peer->endpoint, WEFT_MESSAGE_ID, &ours, sizeof ours,
                                               payload, data->bytes, &at_once) == NULL;
    peer->sent += sent;
    return sent;
}

ptrdiff_t weft_ucx_send(int to, const weft_header *header, const weft_buffer *data, size_t offset,
                        void *owner)
{
    if (!has_room(to)) {
        return WEFT_NO_ROOM;
    }
    const size_t length = weft_min(data->bytes - offset, LONGEST_PACKET);
    const bool dense = data->type->dense;
    operation *op = begin(to, true, dense ? 0 : length, owner);
    if (!dense) {
        weft_buffer_read(data, offset, length, op->packed);
    }
    send_message(op, header, dense ? weft_dense_address(data, offset) : op->packed, length,
                 UCP_AM_SEND_FLAG_EAGER);
    return (ptrdiff_t)length;
}

bool weft_ucx_send_copy(int to, const weft_header *header, const void *payload, size_t length)
{
    if (!has_room(to)) {
        return false;
    }
    operation *op = begin(to, true, length, NULL);
    memcpy(op->packed, payload, length);
    send_message(op, header, op->packed, length, UCP_AM_SEND_FLAG_EAGER);
    return true;
}

bool weft_ucx_offer(int to, const weft_header *header, const weft_buffer *data, void *owner)
{
    if (!data->type->dense || data->bytes < SHORTEST_OFFER) {
        const weft_buffer nothing = weft_bytes(NULL, 0);
        return weft_ucx_send(to, header, &nothing, 0, owner) != WEFT_NO_ROOM;
    }
    if (!has_room(to)) {
        return false;
    }
    /* It stays unfinished until it is answered, so it must not use up the room for packets. */
    send_message(begin(to, false, 0, owner), header, weft_dense_address(data, 0), data->bytes,
                 UCP_AM_SEND_FLAG_RNDV);
    return true;
}

bool weft_ucx_fetch(int from, weft_offer offer, const weft_buffer *into, void *owner)
{
    void *held = (void *)(uintptr_t)offer;
    if (!into || !into->type->dense) {
        weft_ucx.ucp_am_data_release(port.worker, held);
        return false;
    }
    operation *op = begin(from, false, 0, owner);
    const ucp_request_param_t parameters = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.recv_am = on_fetched,
        .user_data = op,
    };
    started(op, weft_ucx.ucp_am_recv_data_nbx(port.worker, held, weft_dense_address(into, 0),
                                              into->bytes, &parameters));
    return true;
}

static bool deliver_in_turn(weft_deliver *deliver, const label *theirs, const void *payload,
                            size_t length)
{
    remote *peer = &remotes[theirs->from];
    if (theirs->number != peer->delivered) {
        return false;
    }
    peer->delivered++;
    deliver((weft_process){WEFT_OWN_JOB, theirs->from}, &theirs->header, payload, length);
    return true;
}

static void keep(const label *theirs, const void *payload, size_t length)
{
    arrival *kept = allocate(sizeof *kept + length);
    kept->label = *theirs;
    kept->length = length;
    weft_move(kept->payload, payload, length);
    weft_list_append(&arrivals, &kept->link);
}

static ucs_status_t on_message(void *unused, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    label theirs;
    if (header_length != sizeof theirs || !delivering) {
        return UCS_OK;
    }
    memcpy(&theirs, header, sizeof theirs); /* It may be unaligned. */
    if (attributes->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
        const weft_offer offer = (uintptr_t)data;
        keep(&theirs, &offer, sizeof offer);
        return UCS_INPROGRESS;
    }
    if (!deliver_in_turn(delivering, &theirs, data, length)) {
        keep(&theirs, data, length);
    }
    return UCS_OK;
}

static bool deliver_arrivals(weft_deliver *deliver)
{
    bool found = false;
    for (weft_link *link = arrivals.first, *next; link; link = next) {
        next = link->next;
        arrival *kept = weft_container_of(link, arrival, link);
        if (deliver_in_turn(deliver, &kept->label, kept->payload, kept->length)) {
            weft_list_remove(&arrivals, link);
            free(kept);
            found = true;
        }
    }
    return found;
}

bool weft_ucx_poll(weft_deliver *deliver)
{
    delivering = deliver;
    const bool found = weft_ucx.ucp_worker_progress(port.worker) > 0;
    delivering = NULL;
    return deliver_arrivals(deliver) || found;
}

int weft_ucx_open(weft_ownership ownership)
{
    owners = ownership;
    remotes = calloc(weft_here.size, sizeof *remotes);
    if (!remotes) {
        return weft_fail_memory(weft_here.size * sizeof *remotes);
    }
    return weft_port_open(&port, "weft.ucx", on_message);
}

void weft_ucx_close(void)
{
    for (int rank = 0; rank < weft_here.size; rank++) {
        if (remotes[rank].endpoint) {
            weft_port_disconnect(&port, remotes[rank].endpoint);
        }
    }
    weft_port_close(&port);
    free(remotes);
}
