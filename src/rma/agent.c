#include "rma/agent.h"

#include "base/error.h"
#include "engine/timer.h"
#include "p2p/p2p.h"
#include "rma/access_set.h"
#include "rma/protocol.h"
#include "rma/rwlock.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct weft_agent {
    weft_task task;
    weft_window *window;
    weft_request *listening;
    weft_request *all; /* the parent of that, and of the servers' */
    int greeter;       /* MPI_PROC_NULL tells it to stop */
    weft_rwlock *lock;
    weft_timer timer;  /* for its deadline */
    weft_list waiting; /* servers, for the lock */
} weft_agent;

typedef struct server server;

/* Starts transfers, and names the step that follows once they are done, or NULL to end. */
typedef void step(server *self);

struct server {
    weft_task task;
    step *next;
    weft_agent *agent;
    int origin;
    weft_request *request;         /* the parent of what the next step waits for */
    weft_request *background;      /* of long puts and of gets, which later commands may pass */
    weft_access_set in_background; /* what those touch */
    weft_link link;
    weft_verdict verdict;

    weft_letter letter;
    weft_update update; /* its data and result are rooms for one piece */
    bool refused;       /* Its messages still pass, so that the origin is not left waiting. */
    size_t done;
    weft_scratch *scratch;
};

static step await_command;
static step await_piece;

/* For want of memory. There is no call to give the error to. */
static void insist(int error)
{
    if (error) {
        weft_runtime_die(error);
    }
}

static void receive(weft_request *parent, weft_buffer into, int rank, int tag)
{
    weft_request *made;
    insist(weft_request_new(WEFT_REQUEST_RECEIVE, parent->comm, &into, rank, tag, &made));
    weft_start_for(parent, made);
}

static void reply(const server *self, weft_request *parent, weft_buffer data)
{
    insist(weft_send_for(parent, &data, false, self->origin, WEFT_TAG_REPLY));
}

static void note(server *self, int error)
{
    if (error && !self->verdict.error_class) {
        self->verdict.error_class = weft_error_class(error);
        snprintf(self->verdict.text, sizeof self->verdict.text, "%s", weft_error_message(error));
    }
}

static void after_background(server *self, step *next)
{
    if (self->background) {
        weft_request_adopt(self->request, self->background);
        weft_request_part_done(self->background);
        self->background = NULL;
        weft_access_set_clear(&self->in_background);
    }
    self->next = next;
}

/* Accesses */

static weft_touch touch_of(const weft_command *command)
{
    return weft_touch_of((void *)command->base, command->span, command->given > 0);
}

static bool goes_in_background(const weft_command *command)
{
    return !command->op && !weft_command_encloses(command);
}

/* A write that is done at once may be a flag for the data before it, so it passes nothing. */
static bool may_pass_background(const server *self)
{
    const weft_command *command = &self->letter.command;
    if (!self->background || self->background->pending == 1) {
        return true;
    }
    return (command->given == 0 || goes_in_background(command)) &&
           !weft_access_set_conflicts(&self->in_background, touch_of(command));
}

static void end_access(server *self)
{
    weft_datatype_release(self->update.target.type);
    weft_scratch_free(self->scratch);
    self->scratch = NULL;
    await_command(self);
}

static weft_update current_piece(const server *self)
{
    const size_t given = self->letter.command.given;
    weft_update piece = self->update;
    piece.target = weft_slice(piece.target, self->done, weft_update_piece(&piece));
    piece.data.bytes = weft_min(given - weft_min(given, self->done), piece.target.bytes);
    piece.result.bytes = self->letter.command.fetches ? piece.target.bytes : 0;
    return piece;
}

static void apply_piece(server *self)
{
    const weft_window *window = self->agent->window;
    weft_update piece = current_piece(self);
    if (!self->refused) {
        const int error = weft_update_apply(&piece, &window->guards, window->guards.own);
        self->refused = error != MPI_SUCCESS;
        note(self, error);
    }
    if (piece.result.bytes) {
        reply(self, self->request, weft_slice(piece.result, 0, self->refused ? 0 : SIZE_MAX));
    }
    self->done += piece.target.bytes;
    if (self->done < self->update.target.bytes) {
        await_piece(self);
    } else {
        self->next = end_access;
    }
}

static void await_piece(server *self)
{
    const weft_buffer data = current_piece(self).data;
    if (data.bytes && !weft_command_encloses(&self->letter.command)) {
        receive(self->request, data, self->origin, WEFT_TAG_DATA);
    }
    self->next = apply_piece;
}

/* A put or a get goes straight to or from the window. */
static void transfer(server *self)
{
    const weft_buffer target = weft_slice(self->update.target, 0, self->refused ? 0 : SIZE_MAX);
    if (!self->background) {
        insist(weft_request_new_empty(WEFT_REQUEST_PARENT, self->request->comm, &self->background));
    }
    if (self->background->pending == 1) {
        weft_access_set_clear(&self->in_background);
    }
    insist(weft_access_set_add(&self->in_background, touch_of(&self->letter.command)));
    if (self->letter.command.fetches) {
        reply(self, self->background, target);
    } else {
        receive(self->background, target, self->origin, WEFT_TAG_DATA);
    }
    end_access(self);
}

static weft_buffer room_for_piece(server *self, bool needed)
{
    const size_t bytes = weft_min(self->update.target.bytes, weft_update_piece(&self->update));
    weft_buffer room = weft_bytes(NULL, needed ? bytes : 0);
    if (needed) {
        insist(weft_scratch_new(&self->scratch, &room, &room));
    }
    return room;
}

static void start_access(server *self)
{
    const weft_command *command = &self->letter.command;
    weft_update *update = &self->update;
    const int error = weft_window_locate(self->agent->window, &update->target, command->span);
    self->refused = error != MPI_SUCCESS;
    note(self, error);
    if (goes_in_background(command)) {
        transfer(self);
        return;
    }
    const bool enclosed = weft_command_encloses(command);
    update->data = enclosed ? weft_bytes(self->letter.enclosed, command->given)
                            : room_for_piece(self, command->given > 0);
    update->result = room_for_piece(self, command->fetches);
    self->done = 0;
    await_piece(self);
}

static void begin_access(server *self)
{
    const weft_command *command = &self->letter.command;
    weft_update *update = &self->update;
    update->target = weft_bytes((void *)command->base, command->bytes);
    update->expected =
        command->order == WEFT_SWAP_IF_EQUAL ? self->letter.enclosed + command->given : NULL;
    update->atomic = command->op != 0;
    if (update->atomic) {
        update->op = weft_op_predefined((MPI_Op)(uintptr_t)command->op);
        update->element = weft_datatype_predefined((MPI_Datatype)(uintptr_t)command->element);
        insist(weft_update_prepare(update));
    }
    if (command->layout_bytes) {
        insist(weft_datatype_of_layout(command->layout_bytes, &update->target.type));
        receive(self->request, weft_bytes(update->target.type->layout, command->layout_bytes),
                self->origin, WEFT_TAG_DATA);
    } else {
        weft_datatype_retain(update->target.type);
    }
    if (may_pass_background(self)) {
        self->next = start_access;
    } else {
        after_background(self, start_access);
    }
}

/* Locks and verdicts */

static void resume_server(void *context, int origin)
{
    weft_agent *agent = context;
    server *waiter = weft_container_of(agent->waiting.first, server, link);
    while (waiter->origin != origin) {
        waiter = weft_container_of(waiter->link.next, server, link);
    }
    weft_list_remove(&agent->waiting, &waiter->link);
    weft_request_part_done(waiter->request);
}

static weft_rwlock_caller caller_for(weft_agent *agent)
{
    return (weft_rwlock_caller){weft_now(), resume_server, agent};
}

static void meet_deadline(weft_timer *timer)
{
    weft_agent *agent = weft_container_of(timer, weft_agent, timer);
    insist(weft_rwlock_expire(agent->lock, caller_for(agent)));
}

static void set_timer(weft_agent *agent)
{
    weft_timer_stop(&agent->timer);
    if (agent->lock->deadline) {
        weft_timer_start(&agent->timer, agent->lock->deadline);
    }
}

static void lock(server *self, bool exclusive)
{
    weft_agent *agent = self->agent;
    if (!weft_rwlock_try(agent->lock, exclusive)) {
        self->request->pending++;
        weft_list_append(&agent->waiting, &self->link);
        insist(weft_rwlock_request(agent->lock, self->origin, exclusive, caller_for(agent)));
        set_timer(agent);
    }
}

static void unlock(const server *self)
{
    weft_agent *agent = self->agent;
    if (!weft_rwlock_try_release(agent->lock)) {
        insist(weft_rwlock_release(agent->lock, self->origin, caller_for(agent)));
        set_timer(agent);
    }
}

static void forget_verdict(server *self)
{
    self->verdict.error_class = MPI_SUCCESS;
    await_command(self);
}

static void give_verdict(server *self)
{
    if (self->letter.command.order == WEFT_UNLOCK) {
        unlock(self);
    }
    const size_t bytes = self->verdict.error_class ? sizeof self->verdict : 0;
    reply(self, self->request, weft_bytes(&self->verdict, bytes));
    self->next = forget_verdict;
}

/* Servers */

static void obey(server *self)
{
    switch (self->letter.command.order) {
    case WEFT_LOCK_SHARED:
    case WEFT_LOCK_EXCLUSIVE:
        lock(self, self->letter.command.order == WEFT_LOCK_EXCLUSIVE);
        self->next = await_command;
        break;
    case WEFT_CONFIRM:
    case WEFT_UNLOCK:
        after_background(self, give_verdict);
        break;
    case WEFT_FAREWELL:
        after_background(self, NULL);
        break;
    default:
        weft_letter_restore(&self->letter);
        begin_access(self);
    }
}

static void await_command(server *self)
{
    receive(self->request, weft_bytes(&self->letter, sizeof self->letter), self->origin,
            WEFT_TAG_COMMAND);
    self->next = obey;
}

static void serve(weft_task *task)
{
    server *self = weft_container_of(task, server, task);
    weft_request *request = self->request;
    while (request->pending == 1) {
        note(self, request->error);
        request->error = MPI_SUCCESS;
        if (!self->next) {
            weft_access_set_free(&self->in_background);
            free(self);
            weft_request_part_done(request);
            return;
        }
        self->next(self);
    }
    weft_request_suspend(request, task);
}

static void start_server(weft_agent *agent, int origin)
{
    server *made = malloc(sizeof *made);
    if (!made) {
        weft_runtime_die(weft_fail_memory(sizeof *made));
    }
    *made = (server){.task = {serve}, .next = await_command, .agent = agent, .origin = origin};
    insist(weft_request_new_empty(WEFT_REQUEST_PARENT, agent->window->comm, &made->request));
    weft_request_adopt(agent->all, made->request);
    serve(&made->task);
}

static void listen_for_greetings(weft_task *task)
{
    weft_agent *agent = weft_container_of(task, weft_agent, task);
    while (agent->listening->pending == 1) {
        if (agent->greeter == MPI_PROC_NULL) {
            weft_request_part_done(agent->listening);
            return;
        }
        if (agent->greeter != MPI_UNDEFINED) {
            start_server(agent, agent->greeter);
        }
        receive(agent->listening, weft_bytes(&agent->greeter, sizeof agent->greeter),
                MPI_ANY_SOURCE, WEFT_TAG_GREETING);
    }
    weft_request_suspend(agent->listening, task);
}

int weft_agent_start(weft_window *window)
{
    const size_t bytes = sizeof(weft_agent) + weft_rwlock_bytes(window->comm->size);
    weft_agent *agent = calloc(1, bytes);
    if (!agent) {
        return weft_fail_memory(bytes);
    }
    *agent = (weft_agent){{listen_for_greetings},
                          window,
                          .greeter = MPI_UNDEFINED,
                          .lock = (weft_rwlock *)(agent + 1),
                          .timer.expire = meet_deadline};
    int error = weft_request_new_empty(WEFT_REQUEST_PARENT, window->comm, &agent->all);
    if (!error &&
        (error = weft_request_new_empty(WEFT_REQUEST_PARENT, window->comm, &agent->listening))) {
        weft_request_free(agent->all);
    }
    if (error) {
        free(agent);
        return error;
    }
    window->agent = agent;
    weft_request_adopt(agent->all, agent->listening);
    listen_for_greetings(&agent->task);
    return MPI_SUCCESS;
}

int weft_agent_stop(weft_window *window)
{
    weft_agent *agent = window->agent;
    if (!agent) {
        return MPI_SUCCESS;
    }
    static const int nobody = MPI_PROC_NULL;
    const weft_buffer last = weft_bytes(&nobody, sizeof nobody);
    WEFT_TRY(weft_send_for(agent->all, &last, false, window->comm->rank, WEFT_TAG_GREETING));
    weft_wait_until(agent->all, 1);
    WEFT_TRY(agent->all->error);
    weft_request_free(agent->all);
    free(agent);
    return MPI_SUCCESS;
}
