/* Probing for messages, and receiving those that a probe has claimed. */
#include "api/probes.h"

#include "api/requests.h"
#include "api/status.h"
#include "api/work.h"
#include "p2p/p2p.h"

/* A probe looks for what this receive would take. */
static weft_request pattern_of(int source, int tag, weft_comm *comm)
{
    return (weft_request){.kind = WEFT_REQUEST_RECEIVE, .comm = comm, .rank = source, .tag = tag};
}

static bool has_arrived(const void *context)
{
    const weft_request *pattern = context;
    return pattern->rank == MPI_PROC_NULL ||
           weft_match_find_unexpected(pattern->comm, pattern->rank, pattern->tag);
}

/* Describes what has arrived, and returns it. That is NULL for MPI_PROC_NULL. */
static weft_message *describe(int source, int tag, const weft_comm *comm, MPI_Status *status)
{
    if (source == MPI_PROC_NULL) {
        weft_status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
        return NULL;
    }
    weft_message *message = weft_match_find_unexpected(comm, source, tag);
    weft_status_set(status, message->entry.envelope.source, message->entry.envelope.tag,
                    message->size);
    return message;
}

int weft_api_iprobe(int source, int tag, weft_comm *comm, int *flag, MPI_Status *status)
{
    const weft_request pattern = pattern_of(source, tag, comm);
    if (!has_arrived(&pattern)) {
        WEFT_TRY(weft_progress_once());
    }
    *flag = has_arrived(&pattern);
    if (*flag) {
        describe(source, tag, comm, status);
    }
    return MPI_SUCCESS;
}

int weft_api_probe(int source, int tag, weft_comm *comm, MPI_Status *status)
{
    const weft_request pattern = pattern_of(source, tag, comm);
    WEFT_TRY(weft_wait_for(has_arrived, &pattern, &pattern));
    describe(source, tag, comm, status);
    return MPI_SUCCESS;
}

/* Takes what a probe has just found out of the way of every other receive. */
static int claim(int source, int tag, const weft_comm *comm, MPI_Message *handle)
{
    weft_message *message = describe(source, tag, comm, MPI_STATUS_IGNORE);
    if (!message) {
        *handle = MPI_MESSAGE_NO_PROC;
        return MPI_SUCCESS;
    }
    uint32_t made;
    WEFT_TRY(weft_handle_new(WEFT_KIND_MESSAGE, message, &made));
    weft_match_release(message);
    *handle = (MPI_Message)(uintptr_t)made;
    return MPI_SUCCESS;
}

int weft_api_improbe(int source, int tag, weft_comm *comm, int *flag, MPI_Message *handle,
                     MPI_Status *status)
{
    *handle = MPI_MESSAGE_NULL;
    WEFT_TRY(weft_api_iprobe(source, tag, comm, flag, status));
    return *flag ? claim(source, tag, comm, handle) : MPI_SUCCESS;
}

int weft_api_mprobe(int source, int tag, weft_comm *comm, MPI_Message *handle, MPI_Status *status)
{
    WEFT_TRY(weft_api_probe(source, tag, comm, status));
    return claim(source, tag, comm, handle);
}

int weft_check_message(const MPI_Message *handle, weft_message **message)
{
    WEFT_TRY(weft_check_pointer("message", handle));
    *message = weft_handle_object((uintptr_t)*handle, WEFT_KIND_MESSAGE);
    return WEFT_REQUIRE(*message || *handle == MPI_MESSAGE_NO_PROC,
                        weft_bad_handle("*message", *handle, WEFT_KIND_MESSAGE));
}

void weft_blame_message(const MPI_Message *handle)
{
    const weft_message *message =
        handle ? weft_handle_object((uintptr_t)*handle, WEFT_KIND_MESSAGE) : NULL;
    if (message) {
        weft_blame(weft_object_in(message->comm));
    }
}

int weft_api_imrecv(weft_buffer into, weft_message *message, MPI_Message *handle,
                    weft_request **request)
{
    if (message) {
        WEFT_TRY(weft_request_new(WEFT_REQUEST_RECEIVE, message->comm, &into, MPI_ANY_SOURCE,
                                  MPI_ANY_TAG, request));
        weft_handle_free((uintptr_t)*handle);
        if (weft_checking()) {
            weft_checked_receive(WEFT_CALLER, *request, true);
        }
        weft_background_expect(message->size);
        weft_receive_claimed(*request, message);
    } else {
        WEFT_TRY(weft_api_irecv(into, MPI_PROC_NULL, MPI_ANY_TAG, &weft_no_comm, request));
    }
    *handle = MPI_MESSAGE_NULL;
    return MPI_SUCCESS;
}

int weft_api_mrecv(weft_buffer into, weft_message *message, MPI_Message *handle, MPI_Status *status)
{
    weft_request *receive;
    WEFT_TRY(weft_api_imrecv(into, message, handle, &receive));
    weft_wait(receive);
    if (weft_checking()) {
        weft_watch_drop(receive);
    }
    if (receive->error) {
        weft_blame_request(receive);
    }
    return weft_finish(receive, status);
}
