#include "rma/target.h"

#include "base/error.h"
#include "engine/wait.h"
#include "rma/device_update.h"
#include "rma/protocol.h"
#include "rma/target_lock.h"

#include <stdlib.h>

enum {
    MOST_BACKLOG = 1024 * 1024 /* bytes, beyond which origins are told to wait for replies */
};

/* A long put or get. Its request has the target as its buffer, which is empty if it is refused. */
typedef struct {
    weft_task task;
    weft_window *window;
    weft_request *request;
    uint32_t operation;
    bool gets;
} long_access;

/* What the backlog waits for: an access on a device, or a hold. Its request has the access's target
 * as its buffer. */
typedef struct {
    weft_task task;
    weft_window *window;
    uint32_t operation; /* to reply to when it is over, or 0 */
    weft_buffer result;
} turn;

/* A message in the backlog. */
typedef struct {
    weft_link link;
    weft_header header;
    char payload[];
} waiting_message;

/* Accesses */

static void report(weft_window *window, int origin, int error)
{
    if (error && !weft_target_of(window, origin)->refused) {
        const char *message = weft_error_message(error);
        const weft_buffer text = weft_bytes(message, strlen(message));
        const weft_header header = {.tag = weft_error_class(error), .kind = WEFT_AM_RMA_ERROR};
        weft_rma_send(window, origin, header, &text, NULL);
        weft_target_of(window, origin)->refused = true;
    }
}

static weft_request *new_part(const weft_window *window, const weft_buffer *target, int origin)
{
    weft_request *made;
    weft_insist(
        weft_request_new(WEFT_REQUEST_PARENT, window->comm, target, origin, MPI_ANY_TAG, &made));
    weft_request_adopt(window->serving, made);
    return made;
}

/* A put is answered once its data has come, and a get once its data is on its way. */
static void answer_long(weft_task *task)
{
    long_access *access = weft_container_of(task, long_access, task);
    weft_request *request = access->request;
    report(access->window, request->rank, request->buffer.bytes ? request->error : MPI_SUCCESS);
    if (access->gets) {
        weft_rma_transfer(request, &request->buffer, request->rank, true, WEFT_TAG_GET);
    }
    weft_rma_reply(access->window, request->rank, access->operation, NULL, NULL);
    weft_request_part_done(request);
    free(access);
}

static void start_long(weft_window *window, const weft_header *header, const weft_buffer *target,
                       bool gets)
{
    long_access *access;
    weft_insist(WEFT_ALLOCATE(access, 1));
    weft_request *request = new_part(window, target, header->source);
    *access = (long_access){{answer_long}, window, request, header->transfer, gets};
    if (!gets) {
        weft_rma_transfer(request, target, header->source, false, WEFT_TAG_PUT);
    }
    weft_request_resume_later(request, &access->task);
}

static int prepare(const weft_rma_descriptor *descriptor, weft_update *update)
{
    if (descriptor->compares) {
        update->data.bytes /= 2;
        update->expected = weft_dense_address(&update->data, update->data.bytes);
    }
    update->atomic = descriptor->op != 0;
    if (update->atomic) {
        update->op = weft_op_predefined(weft_handle_fromint(descriptor->op));
        update->element = weft_datatype_predefined(weft_handle_fromint(descriptor->element));
        WEFT_TRY(weft_update_prepare(update));
    }
    return MPI_SUCCESS;
}

static int apply(const weft_window *window, const weft_rma_descriptor *descriptor,
                 weft_update *update)
{
    WEFT_TRY(prepare(descriptor, update));
    return weft_update_apply(update, &window->update_locks, window->update_locks.own);
}

/* The result is a copy, since later accesses may change the window before all of it has left. */
static void apply_and_reply(weft_window *window, const weft_header *header,
                            const weft_rma_descriptor *descriptor, weft_update *update)
{
    weft_request *request = new_part(window, &update->result, header->source);
    update->result.bytes = descriptor->fetches ? update->target.bytes : 0;
    weft_insist(weft_scratch_new(&request->scratch, &update->result, &update->result));
    const int error = update->target.bytes ? apply(window, descriptor, update) : MPI_SUCCESS;
    report(window, header->source, error);
    weft_rma_reply(window, header->source, header->transfer, error ? NULL : &update->result,
                   request);
    weft_request_part_done(request);
}

static void end_turn(weft_task *task);

static turn *begin_turn(weft_window *window, const weft_buffer *target, int origin)
{
    turn *made;
    weft_insist(WEFT_ALLOCATE(made, 1));
    *made = (turn){{end_turn}, window, .result = weft_bytes(NULL, 0)};
    window->current = new_part(window, target, origin);
    return made;
}

WEFT_NOINLINE static void start_on_device(weft_window *window, const weft_header *header,
                                          const weft_rma_descriptor *descriptor, weft_update update)
{
    turn *access = begin_turn(window, &update.target, header->source);
    weft_request *request = window->current;
    const weft_buffer in_packet = update.data;
    weft_insist(weft_request_keep(request, &in_packet, &update.data));
    if (descriptor->fetches) {
        update.result.bytes = update.target.bytes;
        weft_insist(weft_scratch_new(&request->scratch, &update.result, &update.result));
    }
    access->operation = header->transfer;
    access->result = update.result;
    request->error = prepare(descriptor, &update);
    if (!request->error) {
        weft_device_update_start(request, &update);
    }
    weft_request_resume_later(request, &access->task);
}

/* The hold has a part until the origin's RELEASE. */
static void start_hold(weft_window *window, const weft_header *header)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    turn *hold = begin_turn(window, &nothing, header->source);
    window->current->pending++;
    weft_request_suspend(window->current, &hold->task);
    weft_rma_reply(window, header->source, header->transfer, NULL, NULL);
}

/* Gives the whole target of the program's access, with a type that the caller releases. Returns
 * where the message's data begins. */
static const char *unpack(const char *message, weft_rma_descriptor *descriptor, weft_buffer *whole)
{
    memcpy(descriptor, message, weft_rma_descriptor_bytes(true));
    if (descriptor->is_brief) {
        descriptor->whole_bytes = descriptor->bytes;
        descriptor->span.high = (int64_t)descriptor->bytes;
    } else {
        memcpy(descriptor, message, sizeof *descriptor);
    }
    message += weft_rma_descriptor_bytes(descriptor->is_brief);
    *whole = weft_bytes((void *)descriptor->base, descriptor->whole_bytes);
    if (descriptor->layout_bytes) {
        weft_insist(weft_datatype_of_layout(descriptor->layout_bytes, &whole->type));
        memcpy(whole->type->layout, message, descriptor->layout_bytes);
    } else {
        weft_datatype_retain(whole->type);
    }
    return message + descriptor->layout_bytes;
}

/* The whole of the program's access is checked with each piece, so that all or none are done. */
static void handle_access(weft_window *window, const weft_header *header, const char *payload)
{
    weft_rma_descriptor descriptor = {0};
    weft_buffer whole;
    const char *data = unpack(payload, &descriptor, &whole);
    const int error = weft_window_locate(window, &whole, descriptor.span);
    report(window, header->source, error);
    weft_update update; /* To clear all of it would take a twentieth of a short put's time. */
    update.target = weft_slice(whole, descriptor.offset, error ? 0 : descriptor.bytes);
    update.data = weft_bytes(data, payload + header->size - data);
    update.result = weft_bytes(NULL, 0);
    update.atomic = false;
    update.expected = NULL;
    update.expected_device = NULL;
    if (descriptor.is_long) {
        start_long(window, header, &update.target, descriptor.fetches);
    } else if (weft_unlikely(whole.device) && !error) {
        start_on_device(window, header, &descriptor, update);
    } else if (header->transfer) {
        apply_and_reply(window, header, &descriptor, &update);
    } else if (!error) {
        report(window, header->source, apply(window, &descriptor, &update));
    }
    weft_datatype_release(whole.type);
}

/* The order of messages */

/* Takes an unlock or a flush. An origin that leaves the fast lock may send the latter. */
static void synchronize(weft_window *window, const weft_header *header)
{
    if (header->kind == WEFT_AM_RMA_UNLOCK) {
        weft_target_lock_release(window, header->source);
    } else {
        weft_target_lock_review(window);
    }
    weft_rma_reply(window, header->source, header->transfer, NULL, NULL);
}

static void handle(weft_window *window, const weft_header *header, const char *payload)
{
    if (header->kind == WEFT_AM_RMA_ACCESS) {
        handle_access(window, header, payload);
    } else if (weft_unlikely(header->kind == WEFT_AM_RMA_HOLD)) {
        start_hold(window, header);
    } else if (weft_rma_is_lock(header->kind)) {
        weft_target_lock_request(window, header->source,
                                 header->kind == WEFT_AM_RMA_LOCK_EXCLUSIVE);
    } else {
        synchronize(window, header);
    }
}

static void end_turn(weft_task *task)
{
    turn *over = weft_container_of(task, turn, task);
    weft_window *window = over->window;
    weft_request *request = window->current;
    report(window, request->rank, request->error);
    if (over->operation) {
        weft_rma_reply(window, request->rank, over->operation,
                       request->error ? NULL : &over->result, request);
    }
    free(over);
    window->current = NULL;
    weft_request_part_done(request);
    for (weft_link *link; !window->current && (link = weft_list_pop(&window->backlog));) {
        waiting_message *message = weft_container_of(link, waiting_message, link);
        window->backlog_bytes -= sizeof *message + message->header.size;
        handle(window, &message->header, message->payload);
        free(message);
    }
}

/* An origin bounds the accesses that await a reply, but nothing else holds back the others. */
WEFT_NOINLINE static void add_to_backlog(weft_window *window, const weft_packet *packet)
{
    const weft_header *header = packet->header;
    waiting_message *message = weft_insist_on_memory(sizeof *message + header->size);
    message->header = *header;
    weft_move(message->payload, packet->payload, header->size);
    weft_list_append(&window->backlog, &message->link);
    window->backlog_bytes += sizeof *message + header->size;
    weft_target *origin = weft_target_of(window, header->source);
    if (window->backlog_bytes > MOST_BACKLOG && header->kind == WEFT_AM_RMA_ACCESS &&
        !header->transfer && !origin->throttled) {
        origin->throttled = true;
        weft_rma_send(window, header->source, (weft_header){.kind = WEFT_AM_RMA_CONGESTED}, NULL,
                      NULL);
    }
}

static bool on_message(const weft_packet *packet)
{
    weft_window *window = weft_rma_receive(packet);
    if (!window) {
        return false;
    }
    if (weft_unlikely(window->current)) {
        add_to_backlog(window, packet);
    } else {
        handle(window, packet->header, packet->payload);
    }
    return false;
}

static bool on_release(const weft_packet *packet)
{
    weft_request_part_done(weft_rma_receive(packet)->current);
    return false;
}

int weft_target_start(weft_window *window)
{
    for (weft_am_kind kind = WEFT_AM_RMA_ACCESS; kind <= WEFT_AM_RMA_HOLD; kind++) {
        weft_am_set_handler(kind, on_message);
    }
    weft_am_set_handler(WEFT_AM_RMA_RELEASE, on_release);
    WEFT_TRY(weft_target_lock_start(window));
    return weft_request_new_empty(WEFT_REQUEST_PARENT, window->comm, &window->serving);
}

/* An origin may have all of a get before this rank has heard that it has. */
int weft_target_stop(weft_window *window)
{
    if (window->serving) {
        weft_wait_until(window->serving, 1);
        WEFT_TRY(weft_worker.failed ? window->serving->error : MPI_SUCCESS);
        weft_request_free(window->serving);
    }
    weft_target_lock_stop(window);
    return MPI_SUCCESS;
}
