#include "engine/request.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    MOST_SPARE = 8192
};

weft_comm weft_no_comm = {.object.kind = WEFT_KIND_COMM, .references = 1};

int weft_request_new(weft_request_kind kind, weft_comm *comm, const weft_buffer *buffer, int rank,
                     int tag, weft_request **made)
{
    weft_request *request = weft_request_at(weft_worker.spare);
    if (weft_likely(request)) {
        weft_worker.spare = weft_worker.spare->next;
        weft_worker.spare_count--;
    } else if (!(request = malloc(sizeof *request))) {
        return weft_fail_memory(sizeof *request);
    }
    weft_background_disarm();
    weft_worker.under_way++;
    request->pending = 1;
    request->error = MPI_SUCCESS;
    request->kind = kind;
    request->matched = false;
    request->cancelled = false;
    request->copying = false;
    request->state = 0;
    request->detached = false;
    request->parent = NULL;
    request->task = NULL;
    request->comm = comm;
    request->buffer = *buffer;
    request->combiner.kernel = NULL;
    request->rank = rank;
    request->tag = tag;
    request->length = 0;
    request->moved = 0;
    request->scratch = NULL;
    request->pipeline = NULL;
    request->holds = 0;
    weft_comm_retain(comm);
    weft_datatype_retain(buffer->type);
    *made = request;
    return MPI_SUCCESS;
}

int weft_request_new_empty(weft_request_kind kind, weft_comm *comm, weft_request **made)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    return weft_request_new(kind, comm, &nothing, MPI_ANY_SOURCE, MPI_ANY_TAG, made);
}

int weft_request_room(weft_request *request, const weft_buffer *data, weft_buffer *room)
{
    weft_buffer like = weft_bytes(NULL, data->bytes);
    like.device = data->device;
    return weft_scratch_new(&request->scratch, &like, room);
}

int weft_request_keep(weft_request *request, const weft_buffer *data, weft_buffer *copy)
{
    WEFT_TRY(weft_request_room(request, data, copy));
    return weft_buffer_copy(copy, data);
}

WEFT_NOINLINE static void free_scratch(const weft_request *request)
{
    weft_scratch_free(request->scratch);
}

void weft_request_free(weft_request *request)
{
    if (weft_unlikely(weft_worker.failed)) {
        return;
    }
    weft_worker.under_way -= !weft_request_complete(request);
    weft_comm_release(request->comm);
    weft_datatype_release(request->buffer.type);
    if (weft_unlikely(request->scratch)) {
        free_scratch(request);
    }
    if (weft_unlikely(weft_worker.spare_count == MOST_SPARE)) {
        free(request);
        return;
    }
    request->link.next = weft_worker.spare;
    weft_worker.spare = &request->link;
    weft_worker.spare_count++;
}

static void count_detached(weft_comm *comm)
{
    if (comm->detached++ == 0 && comm != &weft_no_comm) {
        comm->undrained.envelope = weft_envelope_of_number(comm->group ? comm->group->session : 0);
        weft_table_add(&weft_worker.undrained, &comm->undrained);
    }
}

WEFT_NOINLINE static void uncount_detached(weft_comm *comm)
{
    if (--comm->detached == 0 && comm != &weft_no_comm) {
        weft_table_remove(&weft_worker.undrained, &comm->undrained);
    }
}

weft_comm *weft_find_undrained(uint32_t session)
{
    weft_entry *entry = *weft_table_find(&weft_worker.undrained, weft_envelope_of_number(session));
    return entry ? weft_container_of(entry, weft_comm, undrained) : NULL;
}

void weft_request_detach(weft_request *request)
{
    request->detached = true;
    if (weft_request_complete(request)) {
        weft_request_free(request);
    } else {
        weft_worker.filling_detached += request->matched;
        count_detached(request->comm);
    }
}

void weft_request_part_done(weft_request *request)
{
    while (--request->pending == 0) {
        weft_worker.under_way--;
        weft_request *parent = request->parent;
        if (parent && weft_unlikely(request->error) && !parent->error) {
            parent->error = request->error;
        }
        if (weft_unlikely(request->detached)) {
            weft_worker.filling_detached -= request->matched;
            uncount_detached(request->comm);
        }
        if (parent || request->detached) {
            weft_request_free(request);
        }
        if (!parent) {
            return;
        }
        request = parent;
    }
    if (request->task && request->pending == 1) {
        weft_list_append(&weft_worker.ready, &request->link);
    }
}

void weft_request_end_part(void *request, int error)
{
    weft_request_set_error(request, error);
    weft_request_part_done(request);
}

void weft_request_schedule(weft_request *request, weft_task *task)
{
    weft_background_disarm();
    request->task = task;
    weft_list_append(&weft_worker.ready, &request->link);
}

void weft_request_postpone(weft_request *request, weft_task *task)
{
    request->task = task;
    weft_list_append(&weft_worker.postponed, &request->link);
}

/* Tasks that become ready meanwhile wait for the next turn, so that one which keeps scheduling
 * itself holds nothing up. A task may let go of the lock, so the list is never held across one. */
WEFT_NOINLINE static bool resume_from(weft_list *list)
{
    size_t count = 0;
    for (const weft_link *link = list->first; link; link = link->next) {
        count++;
    }
    for (; count > 0 && list->first; count--) {
        weft_request *request = weft_request_at(weft_list_pop(list));
        weft_task *task = request->task;
        request->task = NULL;
        task->resume(task);
    }
    return true;
}

bool weft_requests_resume(void)
{
    const bool any = weft_worker.ready.first && resume_from(&weft_worker.ready);
    return (weft_unlikely(weft_worker.postponed.first) && !weft_in_background &&
            resume_from(&weft_worker.postponed)) ||
           any;
}

void weft_requests_start(void)
{
    weft_table_start(&weft_worker.undrained);
}

void weft_requests_stop(void)
{
    weft_table_stop(&weft_worker.undrained, NULL);
    for (; weft_worker.spare_count > 0; weft_worker.spare_count--) {
        weft_request *request = weft_request_at(weft_worker.spare);
        weft_worker.spare = weft_worker.spare->next;
        free(request);
    }
}
