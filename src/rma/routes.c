#include "rma/routes.h"

#include "base/error.h"
#include "base/observer.h"
#include "datatype/layout.h"
#include "p2p/protocol.h"
#include "rma/device_update.h"

/* Devices */

WEFT_NOINLINE int weft_route_stage_data(operation *op)
{
    const weft_buffer data = op->update.data;
    weft_buffer *copy = &op->update.data;
    *copy = weft_bytes(NULL, data.bytes);
    weft_datatype_retain(copy->type);
    const int error = weft_scratch_new(&op->request->scratch, copy, copy);
    if (!error) {
        weft_copy_as_part(op->request, copy, &data);
    }
    weft_datatype_release(data.type);
    return error;
}

WEFT_NOINLINE void weft_route_stage_early(operation *op, const weft_update *update)
{
    if (update->expected_device) {
        const weft_buffer copy = weft_bytes(&op->expected, op->whole_bytes);
        weft_buffer expected = weft_bytes(update->expected, op->whole_bytes);
        expected.device = update->expected_device;
        weft_copy_as_part(op->request, &copy, &expected);
    }
    if (needs_staging(op) && op->whole_bytes <= LONGEST_ENCLOSED) {
        weft_request_set_error(op->request, weft_route_stage_data(op));
    }
}

static void await_fence(weft_request *request, weft_buffer *buffer)
{
    if (!weft_is_unordered(buffer->device)) {
        return;
    }
    if (!weft_device_is_ready(buffer->device)) {
        const int error = weft_device_when_ready(buffer->device, weft_request_end_part, request);
        request->pending += !error;
        weft_request_set_error(request, error);
    }
    weft_buffer_set_ordered(buffer);
}

void weft_route_await_fences(operation *op)
{
    await_fence(op->request, &op->update.data);
    await_fence(op->request, &op->update.result);
    await_fence(op->request, &op->reached.target);
}

void weft_route_start_on_device(operation *op)
{
    weft_update update = op->update;
    update.target = op->reached.target;
    weft_device_update_start(op->request, &update);
}

int weft_route_store_result(operation *op, const weft_buffer *result)
{
    if (weft_likely(!op->update.result.device)) {
        return weft_buffer_copy(&op->update.result, result);
    }
    weft_buffer kept;
    WEFT_TRY(weft_request_keep(op->request, result, &kept));
    weft_copy_as_part(op->request, &op->update.result, &kept);
    return MPI_SUCCESS;
}

/* Starting */

/* The target is on the host, and so is the data by now. */
static int apply_here(operation *op)
{
    weft_window *window = op->endpoint->window;
    weft_update update = op->update;
    if (update.result.device) {
        update.result = weft_bytes(NULL, update.result.bytes);
        WEFT_TRY(weft_scratch_new(&op->request->scratch, &update.result, &update.result));
    }
    WEFT_TRY(weft_update_apply(&update, &window->update_locks, op->endpoint->target->update_lock));
    if (op->update.result.device) {
        weft_copy_as_part(op->request, &op->update.result, &update.result);
    }
    return MPI_SUCCESS;
}

void weft_route_send(operation *op, weft_am_kind kind, const weft_buffer *message, bool wants_reply)
{
    weft_endpoint *endpoint = op->endpoint;
    if (wants_reply && !op->handle) {
        weft_insist(weft_handle_new(WEFT_KIND_RMA_OPERATION, op, &op->handle));
        endpoint->replies_due++;
    }
    if (wants_reply) {
        op->request->pending++;
        endpoint->unflushed = false;
    }
    const weft_header header = {.transfer = weft_rma_is_lock(kind) ? 0 : op->handle, .kind = kind};
    weft_rma_send(endpoint->window, endpoint->target->rank, header, message, op->request);
}

static weft_rma_descriptor describe(const weft_update *update, weft_span span, size_t whole_bytes)
{
    const weft_datatype *type = update->target.type;
    weft_rma_descriptor descriptor = {
        .base = (uintptr_t)update->target.base,
        .bytes = update->target.bytes,
        .op = update->atomic ? weft_handle_toint(update->op->handle) : 0,
        .element = update->atomic ? weft_handle_toint(update->element->handle) : 0,
        .fetches = update->result.bytes > 0,
        .compares = update->expected != NULL,
        .whole_bytes = whole_bytes,
        .offset = update->target.offset,
        .span = span,
    };
    if (type->dense || (type->single_run && whole_bytes <= type->size)) {
        descriptor.base += type->true_lb;
        descriptor.span = (weft_span){0, (int64_t)whole_bytes};
        descriptor.is_brief = update->target.bytes == whole_bytes;
    } else {
        descriptor.layout_bytes = type->layout->bytes;
    }
    return descriptor;
}

static int send_access(operation *op)
{
    weft_rma_descriptor descriptor = describe(&op->update, op->span, op->whole_bytes);
    descriptor.is_long = op->route == BY_TRANSFER;
    const weft_buffer data = weft_slice(op->update.data, 0, descriptor.is_long ? 0 : SIZE_MAX);
    const weft_buffer parts[] = {
        weft_bytes(&descriptor, weft_rma_descriptor_bytes(descriptor.is_brief)),
        weft_bytes(op->update.target.type->layout, descriptor.layout_bytes),
        data,
        weft_bytes(&op->expected, descriptor.compares ? data.bytes : 0),
    };
    weft_buffer message =
        weft_bytes(NULL, parts[0].bytes + parts[1].bytes + parts[2].bytes + parts[3].bytes);
    WEFT_TRY(weft_scratch_new(&op->request->scratch, &message, &message));
    for (size_t index = 0, filled = 0; filled < message.bytes; filled += parts[index++].bytes) {
        const weft_buffer room = weft_slice(message, filled, parts[index].bytes);
        WEFT_TRY(room.bytes ? weft_buffer_copy(&room, &parts[index]) : MPI_SUCCESS);
    }
    op->endpoint->unflushed = true;
    weft_route_send(op, op->opcode, &message,
                    descriptor.fetches || descriptor.is_long || op->endpoint->congested);
    return MPI_SUCCESS;
}

static int start_access(operation *op)
{
    weft_endpoint *endpoint = op->endpoint;
    WEFT_TRY(op->request->error); /* of its staging */
    if (op->route == BY_COPY) {
        return apply_here(op);
    }
    WEFT_TRY(is_unordered(op) ? weft_access_set_add(&endpoint->unordered, footprint_of(op))
                              : MPI_SUCCESS);
    if (op->route == BY_RDMA) {
        endpoint->rdma_unflushed |= writes(op);
        (writes(op) ? weft_rdma_put : weft_rdma_get)(
            endpoint->rkey, (uintptr_t)weft_dense_address(&op->update.target, 0),
            weft_dense_address(own_buffer(op), 0), op->whole_bytes, op->request);
        return MPI_SUCCESS;
    }
    if (op->route == BY_DEVICE) {
        weft_route_start_on_device(op);
        return MPI_SUCCESS;
    }
    WEFT_TRY(endpoint->keeps_sent ? weft_access_set_add(&endpoint->sent, footprint_of(op))
                                  : MPI_SUCCESS);
    if (op->route == BY_HOLD) {
        weft_route_send(op, WEFT_AM_RMA_HOLD, NULL, true);
        return MPI_SUCCESS;
    }
    WEFT_TRY(send_access(op));
    if (op->route == BY_TRANSFER) {
        weft_rma_transfer(op->request, own_buffer(op), endpoint->target->rank, writes(op),
                          writes(op) ? WEFT_TAG_PUT : WEFT_TAG_GET);
    }
    return MPI_SUCCESS;
}

weft_rkey *weft_route_unpack_rkey(const weft_endpoint *endpoint, weft_window_region region,
                                  bool for_atomics)
{
    const weft_directory *directory = &endpoint->window->directory;
    const int rank = endpoint->target->rank;
    const weft_process owner = process_of(endpoint);
    const char *packed = weft_directory_rkey(directory, rank, region);
    if (!weft_directory_record(directory, rank)->has_rkey[region]) {
        return NULL;
    }
    if (!for_atomics) {
        return weft_transport_is_network(owner) ? weft_rkey_unpack(owner, packed) : NULL;
    }
    const int place = weft_directory_local_place(directory, rank);
    const char *address = place < 0 ? NULL : weft_directory_local_record(directory, place)->address;
    return weft_rkey_unpack_for_atomics(owner, address, packed);
}

void *weft_route_make_state(operation *op, size_t bytes)
{
    weft_buffer room = weft_bytes(NULL, bytes);
    weft_insist(weft_scratch_new(&op->request->scratch, &room, &room));
    op->state = weft_dense_address(&room, 0);
    return memset(op->state, 0, bytes);
}

void weft_route_request_lock(operation *op)
{
    op->request->pending++;
    weft_route_send(op, op->opcode, NULL, false);
}

/* Earlier operations are complete here, so its first step is to complete them at the target. */
static void start_alone(operation *op)
{
    weft_endpoint *endpoint = op->endpoint;
    if (endpoint->rdma_unflushed) {
        endpoint->rdma_unflushed = false;
        weft_rdma_flush(endpoint->rkey, op->request);
    }
    if (endpoint->unflushed) {
        weft_route_send(op, WEFT_AM_RMA_FLUSH, NULL, true);
    }
    op->next = op->route == BY_ATOMICS ? weft_route_atomics : weft_route_fast_lock;
}

void weft_route_start(operation *op, route way)
{
    weft_endpoint *endpoint = op->endpoint;
    op->route = way;
    endpoint->started++;
    endpoint->unordered_operations += is_unordered(op);
    endpoint->enclosed_bytes += way == BY_ACTIVE_MESSAGE ? op->update.target.bytes : 0;
    if (is_alone(way)) {
        endpoint->blocking = op;
        start_alone(op);
    } else if (op->opcode == WEFT_AM_RMA_ACCESS) {
        weft_request_set_error(op->request, start_access(op));
    } else if (weft_rma_is_lock(op->opcode)) {
        endpoint->blocking = op;
        weft_route_request_lock(op);
    } else if (op->opcode == WEFT_AM_RMA_UNLOCK || endpoint->unflushed) {
        weft_route_send(op, op->opcode, NULL, true);
    }
}

WEFT_FLATTEN bool weft_route_write_at_once(weft_endpoint *endpoint, const weft_update *update,
                                           weft_span span)
{
    const size_t front = weft_rma_descriptor_bytes(true);
    const size_t bytes = update->data.bytes;
    const weft_rma_descriptor descriptor = describe(update, span, bytes);
    char message[WEFT_SHORT_PACKET];
    if (endpoint->operations > 0 || endpoint->keeps_sent || endpoint->congested ||
        descriptor.fetches || !descriptor.is_brief || bytes > sizeof message - front ||
        update->data.device || weft_observed) {
        return false;
    }
    memcpy(message, &descriptor, front);
    weft_buffer_read(&update->data, 0, bytes, message + front);
    const weft_buffer whole = weft_bytes(message, front + bytes);
    const weft_header header = weft_header_of(WEFT_AM_RMA_ACCESS, endpoint->window->comm,
                                              endpoint->target->rank, 0, whole.bytes);
    const bool sent = weft_am_send_now(process_of(endpoint), &header, &whole);
    endpoint->unflushed |= sent;
    return sent;
}
