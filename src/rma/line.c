#include "rma/line.h"

#include "base/error.h"
#include "datatype/layout.h"
#include "p2p/p2p.h"
#include "rma/direct.h"

#include <stdlib.h>

/* Transfers that a line may have under way, which bounds the memory at both ends. */
enum {
    MOST_UNDER_WAY = 1024
};

typedef struct weft_line {
    weft_link link;
    int rank;
    bool unconfirmed; /* commands have been sent since the last request for a verdict */
    bool locking;     /* a lock may not have been granted yet, so accesses must queue behind it */
    weft_request *transfers; /* their parent, which is never complete */
    weft_verdict verdict;

    weft_direct direct;
    /* The accesses that the agent may not have finished. It is kept only if there is a reach. */
    weft_access_set sent;
    bool unanswered; /* one of those writes, and no reply that is to come will show it done */
} weft_line;

/* Tells the program's request when the transfers of one access are done. */
typedef struct {
    weft_task task;
    weft_request *transfers;
    weft_request *request;
} messenger;

static weft_line *line_at(weft_link *link)
{
    return link ? weft_container_of(link, weft_line, link) : NULL;
}

/* A command is worth nothing without its other transfers, so all are made before any is started. */
typedef struct {
    weft_line *line;
    weft_list transfers;
    int error;
} batch;

static void add(batch *all, int tag, weft_buffer buffer, bool from_copy)
{
    const weft_request_kind kind = tag == WEFT_TAG_REPLY ? WEFT_REQUEST_RECEIVE : WEFT_REQUEST_SEND;
    weft_comm *comm = all->line->transfers->comm;
    weft_request *transfer;
    if (all->error ||
        (all->error = weft_request_new(kind, comm, &buffer, all->line->rank, tag, &transfer))) {
        return;
    }
    weft_list_append(&all->transfers, &transfer->link);
    if (from_copy) { /* of plain bytes, so its type stays */
        all->error = weft_request_keep(transfer, &buffer, &transfer->buffer);
    }
}

static void start_all(batch *all, weft_request *parent)
{
    for (weft_request *transfer; (transfer = weft_request_at(all->transfers.first));) {
        weft_list_remove(&all->transfers, &transfer->link);
        if (all->error) {
            weft_request_free(transfer);
        } else {
            weft_direct_follow(&all->line->direct, parent, transfer);
        }
    }
}

/* The command goes first, and needs no request if it can leave at once. */
static int launch(batch *all, weft_buffer command, weft_request *parent)
{
    const weft_line *line = all->line;
    if (!all->error && (line->direct.flush ||
                        !weft_send_now(parent->comm, &command, line->rank, WEFT_TAG_COMMAND))) {
        weft_list later = all->transfers;
        all->transfers = (weft_list){0};
        add(all, WEFT_TAG_COMMAND, command, true);
        start_all(all, parent);
        all->transfers = later;
    }
    start_all(all, parent);
    return all->error;
}

static int open_line(weft_window *window, weft_line *line)
{
    weft_comm *comm = window->comm;
    WEFT_TRY(weft_request_new_empty(WEFT_REQUEST_PARENT, comm, &line->transfers));
    const weft_buffer greeting = weft_bytes(&comm->rank, sizeof comm->rank);
    const int error =
        weft_send_for(line->transfers, &greeting, false, line->rank, WEFT_TAG_GREETING);
    if (error) {
        weft_request_free(line->transfers);
    } else if (window->targets[line->rank].exposed) {
        line->direct.transfers = line->transfers;
        line->direct.reach = weft_reach_open(weft_group_member(comm->group, line->rank),
                                             window->keys + line->rank * window->key_bytes);
    }
    return error;
}

static int line_to(weft_window *window, int rank, weft_line **found)
{
    weft_line *line = window->targets[rank].line;
    if (!line) {
        if (!(line = malloc(sizeof *line))) {
            return weft_fail_memory(sizeof *line);
        }
        *line = (weft_line){.rank = rank};
        const int error = open_line(window, line);
        if (error) {
            free(line);
            return error;
        }
        window->targets[rank].line = line;
        weft_list_append(&window->lines, &line->link);
    }
    *found = line;
    return MPI_SUCCESS;
}

static weft_command command_for(const weft_update *update, weft_span span)
{
    const weft_buffer *target = &update->target;
    weft_command command;
    memset(&command, 0, sizeof command); /* Its padding is sent too. */
    command.order = update->expected ? WEFT_SWAP_IF_EQUAL : WEFT_ACCESS;
    command.fetches = update->result.bytes > 0;
    command.op = update->atomic ? (uintptr_t)update->op->handle : 0;
    command.element = update->atomic ? (uintptr_t)update->element->handle : 0;
    command.bytes = target->bytes;
    command.given = update->data.bytes;
    if (target->type->dense || (target->type->single_run && target->bytes <= target->type->size)) {
        command.base = (uintptr_t)weft_dense_address(target, 0);
        command.span.high = (int64_t)target->bytes;
    } else {
        command.base = (uintptr_t)target->base;
        command.layout_bytes = target->type->layout->bytes;
        command.span = span;
    }
    return command;
}

static int enclose(weft_letter *letter, const weft_update *update, size_t *length)
{
    const weft_buffer room =
        weft_slice(weft_bytes(letter, sizeof *letter), *length, update->data.bytes);
    *length += room.bytes;
    if (update->expected) {
        memcpy(letter->enclosed + room.bytes, update->expected, room.bytes);
        *length += room.bytes;
    }
    return weft_buffer_copy(&room, &update->data);
}

static int send_access(batch *all, const weft_update *update, weft_span span, weft_request *parent)
{
    weft_letter letter;
    letter.command = command_for(update, span);
    const bool enclosed = weft_command_encloses(&letter.command);
    size_t length = sizeof letter.command;
    if (enclosed && !all->error) {
        all->error = enclose(&letter, update, &length);
    }
    if (letter.command.layout_bytes) {
        add(all, WEFT_TAG_DATA,
            weft_bytes(update->target.type->layout, letter.command.layout_bytes), true);
    }
    const size_t step = weft_update_piece(update);
    for (size_t done = 0; done < update->target.bytes; done += step) {
        const weft_update piece = weft_update_slice(update, done, step);
        if (piece.data.bytes && !enclosed) {
            add(all, WEFT_TAG_DATA, piece.data, false);
        }
        if (piece.result.bytes) {
            add(all, WEFT_TAG_REPLY, piece.result, false);
        }
    }
    return launch(all, weft_bytes(&letter, weft_letter_shorten(&letter, length)), parent);
}

static void report(weft_task *task)
{
    messenger *done = weft_container_of(task, messenger, task);
    weft_request_set_error(done->request, done->transfers->error);
    done->transfers->error = MPI_SUCCESS;
    weft_request_part_done(done->request);
    weft_request_part_done(done->transfers);
    free(done);
}

/* Once nothing is under way, every result has come. A put may still be on its way then. */
static void forget_finished(weft_line *line)
{
    if (line->transfers->pending > 1) {
        return;
    }
    line->direct.unfinished.read.count = 0;
    line->sent.read.count = 0;
    if (!line->unanswered) {
        line->sent.written.count = 0;
    }
}

/* Whether an access must go the same way as those that the agent has been sent. */
static bool follows_messages(const weft_line *line, weft_touch touch)
{
    return line->locking || (touch.writes && line->sent.written.count > 0) ||
           weft_access_set_conflicts(&line->sent, touch);
}

/* Puts an access that is for the agent behind the direct ones that it must not overtake. */
static int queue_for_agent(weft_line *line, const weft_update *update, weft_touch touch)
{
    if (touch.writes || weft_access_set_conflicts(&line->direct.unfinished, touch)) {
        WEFT_TRY(weft_direct_flush(&line->direct));
    }
    WEFT_TRY(weft_access_set_add(&line->sent, touch));
    if (touch.writes) {
        /* The agent does an atomic write after all earlier accesses, so its result speaks for them.
         */
        line->unanswered = update->result.bytes == 0;
    }
    return MPI_SUCCESS;
}

static int start_access(weft_line *line, const weft_update *update, weft_span span,
                        weft_request *parent)
{
    if (line->direct.reach) {
        const weft_touch touch = weft_touch_of(update->target.base, span, update->data.bytes > 0);
        forget_finished(line);
        if (weft_direct_can_do(&line->direct, update) && !follows_messages(line, touch)) {
            return weft_direct_start(&line->direct, update, touch, parent);
        }
        WEFT_TRY(queue_for_agent(line, update, touch));
    }
    /* A result that has come shows that the access is done, unless the target may refuse it. */
    line->unconfirmed |=
        update->data.bytes > 0 || !((weft_window *)parent->comm->owner)->guards.own;
    batch all = {.line = line};
    return send_access(&all, update, span, parent);
}

/* Starts an access that both the line and the program's request wait for. */
static int start_for_request(weft_line *line, const weft_update *update, weft_span span,
                             weft_request *request)
{
    weft_request *transfers;
    WEFT_TRY(weft_request_new_empty(WEFT_REQUEST_PARENT, request->comm, &transfers));
    messenger *made = malloc(sizeof *made);
    const int error =
        made ? start_access(line, update, span, transfers) : weft_fail_memory(sizeof *made);
    if (error) {
        free(made);
        weft_request_free(transfers);
        return error;
    }
    *made = (messenger){{report}, transfers, request};
    request->pending++;
    weft_request_adopt(line->transfers, transfers);
    if (transfers->pending == 1) {
        report(&made->task);
    } else {
        weft_request_suspend(transfers, &made->task);
    }
    return MPI_SUCCESS;
}

int weft_line_access(weft_window *window, int rank, const weft_update *update, weft_span span,
                     weft_request *request)
{
    weft_line *line;
    WEFT_TRY(line_to(window, rank, &line));
    if (request) {
        return start_for_request(line, update, span, request);
    }
    if (line->transfers->pending > MOST_UNDER_WAY) {
        weft_wait_until(line->transfers, MOST_UNDER_WAY / 2);
    }
    return start_access(line, update, span, line->transfers);
}

static int send_order(weft_line *line, weft_order order)
{
    const bool answered = order == WEFT_CONFIRM || order == WEFT_UNLOCK;
    const uint8_t first_byte = order;
    batch all = {.line = line};
    if (answered) {
        add(&all, WEFT_TAG_REPLY, weft_bytes(&line->verdict, sizeof line->verdict), false);
    }
    WEFT_TRY(launch(&all, weft_bytes(&first_byte, sizeof first_byte), line->transfers));
    line->unconfirmed = !answered;
    line->unanswered &= !answered;
    line->locking |= order == WEFT_LOCK_SHARED || order == WEFT_LOCK_EXCLUSIVE;
    return MPI_SUCCESS;
}

/* The flush comes second, so that it does not hold the order back. A get needs none. */
static int confirm(weft_line *line)
{
    WEFT_TRY(line->unconfirmed ? send_order(line, WEFT_CONFIRM) : MPI_SUCCESS);
    return line->direct.unfinished.written.count > 0 ? weft_direct_flush(&line->direct)
                                                     : MPI_SUCCESS;
}

int weft_line_order(weft_window *window, int rank, weft_order order)
{
    weft_line *line = window->targets[rank].line;
    if (order == WEFT_CONFIRM) {
        return line ? confirm(line) : MPI_SUCCESS;
    }
    WEFT_TRY(line_to(window, rank, &line));
    /* The agent knows nothing of direct accesses, so they must be done before the lock goes. */
    forget_finished(line);
    WEFT_TRY(weft_direct_flush(&line->direct));
    return send_order(line, order);
}

int weft_line_wait(weft_window *window, int rank)
{
    weft_line *line = window->targets[rank].line;
    if (!line) {
        return MPI_SUCCESS;
    }
    weft_wait_until(line->transfers, 1);
    line->locking &= line->unconfirmed;
    int error = line->transfers->error;
    if (line->verdict.error_class) {
        error =
            weft_fail(line->verdict.error_class, "an earlier access to rank %d failed there: %s",
                      rank, line->verdict.text);
    }
    line->verdict.error_class = MPI_SUCCESS;
    line->transfers->error = weft_worker.failed ? error : MPI_SUCCESS;
    return error;
}

int weft_lines_flush(weft_window *window, bool done)
{
    int first = MPI_SUCCESS;
    for (weft_link *link = window->lines.first; link && done; link = link->next) {
        weft_keep_first(&first, weft_line_order(window, line_at(link)->rank, WEFT_CONFIRM));
    }
    for (weft_link *link = window->lines.first; link; link = link->next) {
        weft_keep_first(&first, weft_line_wait(window, line_at(link)->rank));
    }
    return first;
}

int weft_lines_close(weft_window *window)
{
    for (weft_link *link = window->lines.first; link; link = link->next) {
        WEFT_TRY(weft_line_order(window, line_at(link)->rank, WEFT_FAREWELL));
    }
    WEFT_TRY(weft_lines_flush(window, false));
    for (weft_line *line; (line = line_at(window->lines.first));) {
        weft_list_remove(&window->lines, &line->link);
        weft_request_free(line->transfers);
        weft_direct_close(&line->direct);
        weft_access_set_free(&line->sent);
        free(line);
    }
    return MPI_SUCCESS;
}
