/* Starting, cancelling and freeing requests. */
#include "api/requests.h"

#include "api/generalized.h"
#include "api/work.h"
#include "p2p/p2p.h"
#include "p2p/partitioned.h"

enum {
    TURNS_A_FREE = 4 /* more than the packets that one transfer waits for */
};

void weft_blame_request(const weft_request *request)
{
    if (request->comm != &weft_no_comm) {
        weft_blame(weft_comm_known_as(request->comm));
    } else if (request->kind == WEFT_REQUEST_FLUSH && weft_object_find(request->session)) {
        weft_blame(weft_object_find(request->session));
    }
}

int weft_bad_request(const char *name, const MPI_Request *handles, int index, int count)
{
    const weft_entry_name entry = weft_name_entry(name, index);
    name = count > 1 ? entry.text : name;
    return weft_bad_handle(name, handles[index], WEFT_KIND_REQUEST);
}

WEFT_COLD static int cannot_start(const char *name, const MPI_Request *handles, int index,
                                  int count)
{
    const weft_request *request = weft_request_of(handles[index]);
    if (!request) {
        return weft_bad_request(name, handles, index, count);
    }
    const weft_entry_name entry = weft_name_entry(name, index);
    name = count > 1 ? entry.text : name;
    weft_blame_request(request);
    if (weft_persistent_of(handles[index])) {
        return weft_fail(MPI_ERR_REQUEST,
                         "%s is active already. Complete it with MPI_Wait or MPI_Test first.",
                         name);
    }
    return weft_fail(MPI_ERR_REQUEST,
                     "%s is not persistent. Pass a request from a function whose name ends in "
                     "_init.",
                     name);
}

static int start(const char *name, const MPI_Request *handles, int index, int count)
{
    weft_persistent *persistent = weft_persistent_of(handles[index]);
    if (weft_unlikely(!persistent || persistent->active)) {
        return cannot_start(name, handles, index, count);
    }
    weft_request *made;
    const int error = persistent->start(persistent, &made);
    if (weft_unlikely(error)) {
        weft_blame(&persistent->comm->object);
        return error;
    }
    persistent->active = made;
    return MPI_SUCCESS;
}

static int start_all(const char *name, const MPI_Request *handles, int count)
{
    for (int i = 0; i < count; i++) {
        WEFT_TRY(start(name, handles, i, count));
    }
    return MPI_SUCCESS;
}

int weft_api_start(MPI_Request *handle)
{
    return start_all("request", handle, 1);
}

int weft_api_startall(int count, MPI_Request handles[])
{
    return start_all("array_of_requests", handles, count);
}

/* Checks that a handle is not null, nor that of an active collective or partitioned request. */
static int check_may_be(const char *treated, const MPI_Request *handle)
{
    if (*handle == MPI_REQUEST_NULL) {
        return weft_bad_request("request", handle, 0, 1);
    }
    const weft_request *request = weft_request_of(*handle);
    if (request && request->kind == WEFT_REQUEST_PARENT) {
        weft_blame_request(request);
        return weft_fail(MPI_ERR_REQUEST,
                         "the request is a collective's, which may not be %s. Complete it with "
                         "MPI_Wait or MPI_Test.",
                         treated);
    }
    if (request && weft_partitioned_of(weft_persistent_of(*handle), request->kind)) {
        weft_blame_request(request);
        return weft_fail(MPI_ERR_REQUEST,
                         "the request is partitioned and active, so it may not be %s. Complete it "
                         "with MPI_Wait or MPI_Test.",
                         treated);
    }
    return MPI_SUCCESS;
}

int weft_api_cancel(MPI_Request *handle)
{
    WEFT_TRY(check_may_be("cancelled", handle));
    weft_request *request = weft_request_of(*handle);
    if (!request || request->kind == WEFT_REQUEST_FLUSH || request->kind == WEFT_REQUEST_FILE) {
        return MPI_SUCCESS;
    }
    if (request->kind == WEFT_REQUEST_GENERALIZED) {
        return weft_generalized_cancel(request);
    }
    const int error = weft_cancel(request);
    if (error) {
        weft_blame_request(request);
    } else if (request->kind == WEFT_REQUEST_SEND && !request->comm->local &&
               request->rank == request->comm->rank) {
        /* mpi4py's tests expect the outcome at once. The envelope, the cancellation and the answer
         * may each take a turn. */
        weft_progress_while_moving(3);
    }
    return error;
}

int weft_api_request_free(MPI_Request *handle)
{
    MPI_Request freed = *handle;
    weft_persistent *persistent = weft_persistent_of(freed);
    weft_request *request = weft_request_of(freed);
    /* Programs free a collective that MPI_Request_get_status has found complete. */
    if (!request || request->kind != WEFT_REQUEST_PARENT || !weft_request_complete(request)) {
        WEFT_TRY(check_may_be("freed", handle));
    }
    *handle = MPI_REQUEST_NULL;
    if (request && request->kind == WEFT_REQUEST_GENERALIZED) {
        return weft_generalized_detach(request, freed);
    }
    if (request && weft_checking()) {
        weft_watch_drop(request);
    }
    /* A file's accesses are left to go on by themselves, since closing the file ends them. */
    const bool under_way =
        request && !weft_request_complete(request) && request->kind != WEFT_REQUEST_FILE;
    if (request) {
        weft_request_detach(request);
    }
    if (persistent) {
        persistent->destroy(persistent);
    }
    weft_handle_free((uintptr_t)freed);
    /* A program that frees all its requests may make no other call that would finish them. */
    weft_progress_while_moving(under_way ? TURNS_A_FREE : 0);
    return MPI_SUCCESS;
}
