/* RDMA has no order of its own, and neither has a long access or a device's copy. So an endpoint
 * keeps the set of such *unordered* accesses, and an operation that must not overtake one waits at
 * the head of the queue until all of them are done. */
#include "rma/origin.h"

#include "base/error.h"
#include "base/observer.h"
#include "datatype/layout.h"
#include "datatype/runs.h"
#include "engine/wait.h"
#include "rma/ipc.h"
#include "rma/routes.h"

#include <stdlib.h>

enum {
    /* The bounds on the memory that one endpoint takes, at both ends. */
    MOST_OPERATIONS = 1024,
    MOST_ENCLOSED = 2 * WEFT_UPDATE_PIECE,
    ACCESSES_A_PROGRESS = 256, /* so that an origin which only sends hears of congestion */
};

/* Order */

/* A read is done once its operation is complete, but a write may still need a flush. */
static void forget_finished(weft_endpoint *endpoint)
{
    if (endpoint->unordered_operations == 0) {
        weft_access_set_clear(&endpoint->unordered, !endpoint->rdma_unflushed);
    }
    if (endpoint->replies_due == 0) {
        weft_access_set_clear(&endpoint->sent, !endpoint->unflushed);
    }
}

static bool is_local(const weft_window *window, const weft_target *target)
{
    return target->update_lock || target == window->own;
}

/* RDMA or a device could overtake messages, so an access that must follow one is a message too. */
static bool may_overtake_messages(const operation *op)
{
    const weft_access_set *sent = &op->endpoint->sent;
    return !(writes(op) && sent->written.count > 0) &&
           !weft_access_set_conflicts(sent, footprint_of(op));
}

static bool may_use_rdma(const operation *op)
{
    return op->endpoint->rkey && weft_is_plain_memory(own_buffer(op)) &&
           weft_is_plain_memory(&op->update.target) && may_overtake_messages(op);
}

/* A hold stops all of a target's origins, so one that is granted must be seen to even if the
 * program is then outside MPI. A rank's own target does nothing then either. */
static bool may_hold(const weft_window *window, const weft_target *target)
{
    return target == window->own ||
           !(weft_worker.background.stopping || weft_peek(&weft_tool_callbacks));
}

static bool uses_fast_lock(const operation *op)
{
    const weft_endpoint *endpoint = op->endpoint;
    return weft_rma_is_lock(op->opcode) ? endpoint->target->fast_lock || endpoint->lock_rkey
                                        : op->opcode == WEFT_AM_RMA_UNLOCK && endpoint->announced;
}

static route choose_route(const operation *op)
{
    const weft_endpoint *endpoint = op->endpoint;
    const weft_update *update = &op->update;
    if (weft_unlikely(op->reached.exists)) {
        return !update->atomic && may_overtake_messages(op) ? BY_DEVICE : BY_HOLD;
    }
    if (op->opcode != WEFT_AM_RMA_ACCESS) {
        return uses_fast_lock(op) ? BY_FAST_LOCK : BY_ACTIVE_MESSAGE;
    }
    if (weft_route_is_for_atomics(endpoint->target, update) && weft_route_is_aligned(update)) {
        return BY_ATOMICS;
    }
    if (is_local(endpoint->window, endpoint->target)) {
        return BY_COPY;
    }
    if (update->atomic) {
        return BY_ACTIVE_MESSAGE;
    }
    if (may_use_rdma(op)) {
        return BY_RDMA;
    }
    const bool is_cheap =
        weft_transport_is_network(process_of(endpoint)) && !own_buffer(op)->device;
    return op->whole_bytes > (is_cheap ? WEFT_UPDATE_PIECE : LONGEST_ENCLOSED) ? BY_TRANSFER
                                                                               : BY_ACTIVE_MESSAGE;
}

/* A write that is enclosed or held may be a flag for the accesses before it, so it passes none. A
 * copy by the processor waits for all that devices are doing, in holds too. */
static bool must_follow_unordered(const operation *op, route way)
{
    const weft_endpoint *endpoint = op->endpoint;
    if (op->opcode == WEFT_AM_RMA_FLUSH) {
        return endpoint->rdma_unflushed;
    }
    if (way == BY_COPY) {
        return !weft_access_set_is_empty(&endpoint->unordered) ||
               !weft_access_set_is_empty(&endpoint->sent);
    }
    if (op->opcode != WEFT_AM_RMA_ACCESS ||
        ((way == BY_ACTIVE_MESSAGE || way == BY_HOLD) && writes(op))) {
        return !weft_access_set_is_empty(&endpoint->unordered);
    }
    return weft_access_set_conflicts(&endpoint->unordered, footprint_of(op));
}

/* The life of an operation */

static void release(const reach *reached)
{
    if (weft_unlikely(reached->mapping)) {
        weft_ipc_release(reached->mapping);
    }
}

static void each_type(const weft_update *update, void (*change)(weft_datatype *type))
{
    change(update->target.type);
    change(update->data.type);
    change(update->result.type);
}

static void complete(operation *op)
{
    weft_endpoint *endpoint = op->endpoint;
    weft_keep_first(op->reported ? &op->reported->error : &endpoint->error, op->request->error);
    if (op->reported) {
        weft_request_part_done(op->reported);
    }
    if (op->handle) {
        weft_handle_free(op->handle);
        endpoint->replies_due--;
    }
    /* The processor's last fence may have come since the call. */
    endpoint->window->stored |= op->route == BY_COPY || op->reached.exists;
    endpoint->operations--;
    endpoint->started--;
    endpoint->unordered_operations -= is_unordered(op);
    endpoint->enclosed_bytes -= op->route == BY_ACTIVE_MESSAGE ? op->update.target.bytes : 0;
    endpoint->blocking = endpoint->blocking == op ? NULL : endpoint->blocking;
    release(&op->reached);
    each_type(&op->update, weft_datatype_release);
    weft_request_free(op->request);
    free(op);
}

/* Returns whether the operation has parts to wait for. If so, its task is resumed after them. */
static bool suspend(operation *op)
{
    if (op->request->pending > 1) {
        weft_request_suspend(op->request, &op->task);
    }
    return op->request->pending > 1;
}

/* Takes a started operation through its steps, until it must wait or is complete. */
static void proceed(operation *op)
{
    while (!suspend(op)) {
        operation_step *next = op->next;
        if (!next) {
            complete(op);
            return;
        }
        op->next = NULL;
        next(op);
    }
}

/* If it is not, the access has been given a fence to wait for, or has been made a message. */
WEFT_NOINLINE static bool is_fit_for_hold(operation *op)
{
    if (!may_hold(op->endpoint->window, op->endpoint->target) && !op->update.atomic) {
        release(&op->reached);
        op->reached = (reach){0};
        return false;
    }
    weft_route_await_fences(op);
    return !suspend(op);
}

/* Starts operations from the head of the queue, until one must wait. Whatever it waits for is a
 * part of some operation, whose task calls this again. */
static void advance(weft_endpoint *endpoint)
{
    while (endpoint->queue.first && !endpoint->blocking) {
        operation *op = weft_container_of(endpoint->queue.first, operation, link);
        if (op->request->task) {
            return;
        }
        forget_finished(endpoint);
        const route way = choose_route(op);
        if (weft_unlikely(way == BY_HOLD) && !is_fit_for_hold(op)) {
            continue;
        }
        if (is_alone(way) && endpoint->started > 0) {
            return;
        }
        const bool is_behind = !is_alone(way) && must_follow_unordered(op, way);
        if (is_behind && endpoint->rdma_unflushed) {
            endpoint->rdma_unflushed = false;
            weft_rdma_flush(endpoint->rkey, op->request);
            suspend(op);
            continue;
        }
        if (is_behind || (way == BY_ACTIVE_MESSAGE && endpoint->enclosed_bytes >= MOST_ENCLOSED)) {
            return;
        }
        if (weft_unlikely(needs_staging(op)) && way != BY_TRANSFER) {
            weft_request_set_error(op->request, weft_route_stage_data(op));
            suspend(op);
            continue;
        }
        weft_list_pop(&endpoint->queue);
        weft_route_start(op, way);
        proceed(op);
    }
}

static void resume(weft_task *task)
{
    operation *op = weft_container_of(task, operation, task);
    weft_endpoint *endpoint = op->endpoint;
    if (weft_unlikely(op->holds)) {
        op->holds = false;
        weft_route_send(op, WEFT_AM_RMA_RELEASE, NULL, false);
    }
    if (op->route != NOT_STARTED) {
        proceed(op);
    }
    advance(endpoint);
}

static void activate(weft_endpoint *endpoint)
{
    if (!endpoint->is_active) {
        endpoint->is_active = true;
        weft_list_append(&endpoint->window->active_endpoints, &endpoint->active_link);
    }
}

/* Makes an operation at the end of an endpoint's queue. */
static int enqueue(weft_endpoint *endpoint, weft_am_kind opcode, const weft_update *update,
                   operation **made)
{
    weft_request *request;
    WEFT_TRY(weft_request_new_empty(WEFT_REQUEST_PARENT, endpoint->window->comm, &request));
    operation *op = *made = malloc(sizeof *op);
    if (!op) {
        weft_request_free(request);
        return weft_fail_memory(sizeof *op);
    }
    *op = (operation){
        {resume}, .endpoint = endpoint, .opcode = opcode, .request = request, .update = *update};
    each_type(update, weft_datatype_retain);
    activate(endpoint);
    endpoint->operations++;
    endpoint->target->direct = false;
    weft_list_append(&endpoint->queue, &op->link);
    return MPI_SUCCESS;
}

static bool on_congested(const weft_packet *packet)
{
    weft_target_of(weft_rma_receive(packet), packet->header->source)->endpoint->congested = true;
    return false;
}

/* Takes a REPLY or an ERROR. */
static bool on_reply(const weft_packet *packet)
{
    const weft_header *header = packet->header;
    weft_window *window = weft_rma_receive(packet);
    if (!window) {
        return false;
    }
    weft_endpoint *endpoint = weft_target_of(window, header->source)->endpoint;
    endpoint->refused = header->kind == WEFT_AM_RMA_ERROR;
    if (endpoint->refused) {
        weft_keep_first(&endpoint->error,
                        weft_fail(header->tag, "an earlier access to rank %d failed there: %.*s",
                                  header->source, (int)packet->length,
                                  (const char *)packet->payload));
        return false;
    }
    operation *op = header->transfer ? weft_handle_object(header->transfer, WEFT_KIND_RMA_OPERATION)
                                     : endpoint->blocking;
    if (packet->length > 0) {
        const weft_buffer result = weft_bytes(packet->payload, packet->length);
        weft_request_set_error(op->request, weft_route_store_result(op, &result));
    } else if (weft_unlikely(op->route == BY_HOLD)) {
        op->holds = true;
        weft_route_start_on_device(op);
    }
    weft_request_part_done(op->request);
    return true;
}

/* Endpoints */

static int open_endpoint(weft_window *window, weft_target *target)
{
    if (target->endpoint) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(WEFT_ALLOCATE(target->endpoint, 1));
    weft_am_set_handler(WEFT_AM_RMA_REPLY, on_reply);
    weft_am_set_handler(WEFT_AM_RMA_ERROR, on_reply);
    weft_am_set_handler(WEFT_AM_RMA_CONGESTED, on_congested);
    weft_endpoint *endpoint = target->endpoint;
    endpoint->window = window;
    endpoint->target = target;
    endpoint->rkey = weft_route_unpack_rkey(endpoint, WEFT_REGION_PART, false);
    endpoint->keeps_sent = endpoint->rkey || target->ipc || target == window->own;
    weft_list_append(&window->endpoints, &endpoint->link);
    return MPI_SUCCESS;
}

static bool has_room(const void *endpoint)
{
    return ((const weft_endpoint *)endpoint)->operations <= MOST_OPERATIONS / 2;
}

static bool is_idle(const void *endpoint)
{
    return ((const weft_endpoint *)endpoint)->operations == 0;
}

static int await(const weft_endpoint *endpoint, weft_condition *over)
{
    const bool locking = endpoint->blocking && weft_rma_is_lock(endpoint->blocking->opcode);
    const weft_request_kind kind = locking ? WEFT_REQUEST_LOCK : WEFT_REQUEST_SEND;
    const weft_request described = {
        .kind = kind, .comm = endpoint->window->comm, .rank = endpoint->target->rank};
    return weft_wait_for(over, endpoint, &described);
}

/* An atomic access is cut into pieces, each of which carries the layout. A piece is no shorter
 * than the layout, or the access would take quadratic time. */
static size_t piece_of(const weft_target *target, const weft_update *update)
{
    if (weft_route_is_for_atomics(target, update)) {
        return MOST_ATOMICS * update->element->size;
    }
    const size_t piece = weft_update_piece(update);
    const weft_datatype *type = update->target.type;
    return type->dense ? piece : piece * (1 + weft_min(type->layout->bytes, 1 << 30) / piece);
}

static bool uses_device(const weft_update *update)
{
    return weft_update_is_from_device(update) || update->target.device;
}

/* An atomic update of host memory is the processor's to do. */
WEFT_NOINLINE static reach find_reach(const weft_window *window, const weft_target *target,
                                      const weft_update *update)
{
    reach found = {0};
    if (is_local(window, target)) {
        found = (reach){update->target.device || !update->atomic, update->target, NULL};
    } else if (!update->atomic || may_hold(window, target)) {
        found.mapping = weft_window_import(window, target, update, &found.target);
        found.exists = found.mapping != NULL;
    }
    return found;
}

/* `later` leaves the access to the next turn of progress. */
WEFT_NOINLINE static int enqueue_access(weft_endpoint *endpoint, const weft_update *update,
                                        weft_span span, weft_request *request, bool later)
{
    const size_t bytes = update->target.bytes;
    const bool has_device = uses_device(update);
    if (!request && endpoint->operations > MOST_OPERATIONS) {
        WEFT_TRY(await(endpoint, has_room));
    }
    const reach reached =
        has_device ? find_reach(endpoint->window, endpoint->target, update) : (reach){0};
    const size_t step = reached.exists ? bytes : piece_of(endpoint->target, update);
    for (size_t done = 0; done < bytes; done += step) {
        const weft_update piece = weft_update_slice(update, done, step);
        operation *op;
        const int error = enqueue(endpoint, WEFT_AM_RMA_ACCESS, &piece, &op);
        if (error) {
            release(&reached);
            return error;
        }
        op->span = span;
        op->whole_bytes = bytes;
        op->reached = reached;
        if (update->expected) {
            op->update.expected =
                memcpy(&op->expected, update->expected, update->expected_device ? 0 : bytes);
        }
        if (request) {
            op->reported = request;
            request->pending++;
        }
        if (weft_unlikely(has_device)) {
            weft_route_stage_early(op, update);
            suspend(op);
        } else if (later && done == 0) {
            weft_request_schedule(op->request, &op->task);
        }
        advance(endpoint);
    }
    return MPI_SUCCESS;
}

/* Each element must go the way of every other access to it, so one that is aligned is never in the
 * same operation as one that is not. */
WEFT_NOINLINE static int enqueue_for_atomics(weft_endpoint *endpoint, const weft_update *update,
                                             weft_span span, weft_request *request)
{
    if (weft_route_is_aligned(update)) {
        return enqueue_access(endpoint, update, span, request, false);
    }
    size_t done = 0;
    for (weft_run_walk run = weft_buffer_runs(&update->target); weft_next_run(&run);) {
        weft_update part = weft_update_slice(update, done, run.length);
        part.target = weft_buffer_of((void *)run.start, run.length, update->element);
        WEFT_TRY(
            enqueue_access(endpoint, &part, (weft_span){0, (int64_t)run.length}, request, false));
        done += run.length;
    }
    return MPI_SUCCESS;
}

int weft_endpoint_access(weft_window *window, weft_target *target, weft_update update,
                         weft_span span, weft_request *request)
{
    if (weft_unlikely(weft_route_is_for_atomics(target, &update))) {
        WEFT_TRY(open_endpoint(window, target));
        return enqueue_for_atomics(target->endpoint, &update, span, request);
    }
    WEFT_TRY(target == window->own ? weft_window_locate(window, &update.target, span)
                                   : MPI_SUCCESS);
    const bool later = weft_background_expect(update.target.bytes);
    if (!later && !uses_device(&update) && is_local(window, target) &&
        (!target->endpoint || is_idle(target->endpoint))) {
        return weft_update_apply(&update, &window->update_locks, target->update_lock);
    }
    WEFT_TRY(open_endpoint(window, target));
    if (weft_unlikely(++target->endpoint->accesses % ACCESSES_A_PROGRESS == 0) &&
        target->may_be_on_device) {
        weft_progress_while_moving(1);
    }
    if (!is_local(window, target) && weft_route_write_at_once(target->endpoint, &update, span)) {
        activate(target->endpoint);
        return MPI_SUCCESS;
    }
    return enqueue_access(target->endpoint, &update, span, request, later);
}

int weft_endpoint_synchronize(weft_window *window, weft_target *target, weft_am_kind opcode)
{
    const weft_endpoint *endpoint = target->endpoint;
    if (opcode == WEFT_AM_RMA_FLUSH &&
        !(endpoint && (endpoint->queue.first || endpoint->unflushed || endpoint->rdma_unflushed))) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(open_endpoint(window, target));
    if (weft_rma_is_lock(opcode) && !target->fast_lock && !target->endpoint->lock_rkey) {
        target->endpoint->lock_rkey = weft_route_unpack_rkey(target->endpoint, WEFT_REGION_LOCK,
                                                             window->locks_by == WEFT_RDMA_ATOMICS);
    }
    const weft_buffer none = weft_bytes(NULL, 0);
    operation *op;
    WEFT_TRY(
        enqueue(target->endpoint, opcode, &(weft_update){none, none, none, .atomic = false}, &op));
    advance(op->endpoint);
    return MPI_SUCCESS;
}

int weft_endpoint_flush(weft_window *window, weft_target *target, bool remotely)
{
    if (!target->endpoint) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(remotely ? weft_endpoint_synchronize(window, target, WEFT_AM_RMA_FLUSH) : MPI_SUCCESS);
    WEFT_TRY(await(target->endpoint, is_idle));
    while (target->endpoint->refused) {
        WEFT_TRY(weft_endpoint_synchronize(window, target, WEFT_AM_RMA_FLUSH));
        WEFT_TRY(await(target->endpoint, is_idle));
    }
    target->direct = weft_target_may_be_direct(target);
    const int error = target->endpoint->error;
    target->endpoint->error = MPI_SUCCESS;
    return error;
}

static weft_endpoint *active_at(weft_link *link)
{
    return weft_container_of(link, weft_endpoint, active_link);
}

static void deactivate_finished(weft_window *window)
{
    for (weft_link *link = window->active_endpoints.first, *next; link; link = next) {
        next = link->next;
        weft_endpoint *endpoint = active_at(link);
        endpoint->is_active = !is_idle(endpoint) || endpoint->unflushed ||
                              endpoint->rdma_unflushed || endpoint->refused || endpoint->error;
        if (!endpoint->is_active) {
            weft_list_remove(&window->active_endpoints, link);
        }
    }
}

int weft_endpoints_flush(weft_window *window, bool remotely)
{
    weft_background_relieve();
    int first = MPI_SUCCESS;
    for (weft_link *link = window->active_endpoints.first; link && remotely; link = link->next) {
        weft_keep_first(
            &first, weft_endpoint_synchronize(window, active_at(link)->target, WEFT_AM_RMA_FLUSH));
    }
    window->flushers++; /* Other threads run during a wait, and must not shorten the list. */
    for (weft_link *link = window->active_endpoints.first; link; link = link->next) {
        weft_keep_first(&first, weft_endpoint_flush(window, active_at(link)->target, false));
    }
    if (--window->flushers == 0) {
        deactivate_finished(window);
    }
    return first;
}

void weft_endpoints_free(weft_window *window)
{
    for (weft_link *link; (link = weft_list_pop(&window->endpoints));) {
        weft_endpoint *endpoint = weft_container_of(link, weft_endpoint, link);
        weft_rkey_free(endpoint->rkey);
        weft_rkey_free(endpoint->atomics_rkey);
        weft_rkey_free(endpoint->lock_rkey);
        weft_access_set_free(&endpoint->unordered);
        weft_access_set_free(&endpoint->sent);
        free(endpoint);
    }
}
