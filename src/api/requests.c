/* Starting and freeing requests. */
#include "api/requests.h"

#include "api/work.h"

#include <stdio.h>

weft_request_name weft_name_request(const char *name, int index, int count)
{
    weft_request_name made;
    if (count == 1) {
        snprintf(made.text, sizeof made.text, "%s", name);
    } else {
        snprintf(made.text, sizeof made.text, "%s[%d]", name, index);
    }
    return made;
}

int weft_bad_request(const char *name, const MPI_Request *handles, int index, int count)
{
    const weft_request_name entry = weft_name_request(name, index, count);
    return weft_bad_handle(entry.text, handles[index], WEFT_KIND_REQUEST);
}

WEFT_COLD static int cannot_start(const char *name, const MPI_Request *handles, int index,
                                  int count)
{
    const weft_request *request = weft_request_of(handles[index]);
    if (!request) {
        return weft_bad_request(name, handles, index, count);
    }
    const weft_request_name entry = weft_name_request(name, index, count);
    weft_blame(request->comm);
    if (weft_persistent_of(handles[index])) {
        return weft_fail(MPI_ERR_REQUEST,
                         "%s is active already. Complete it with MPI_Wait or MPI_Test first.",
                         entry.text);
    }
    return weft_fail(MPI_ERR_REQUEST,
                     "%s is not persistent. Pass a request from a function whose name ends in "
                     "_init.",
                     entry.text);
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
        weft_blame(persistent->comm);
        return error;
    }
    persistent->active = made;
    return MPI_SUCCESS;
}

int weft_api_start(MPI_Request *handle)
{
    return start("request", handle, 0, 1);
}

int weft_api_startall(int count, MPI_Request handles[])
{
    for (int i = 0; i < count; i++) {
        WEFT_TRY(start("array_of_requests", handles, i, count));
    }
    return MPI_SUCCESS;
}

int weft_api_request_free(MPI_Request *handle)
{
    if (*handle == MPI_REQUEST_NULL) {
        return weft_bad_request("request", handle, 0, 1);
    }
    weft_persistent *persistent = weft_persistent_of(*handle);
    weft_request *request = weft_request_of(*handle);
    if (request && (persistent ? persistent->collective : request->kind == WEFT_REQUEST_PARENT)) {
        weft_blame(request->comm);
        return weft_fail(MPI_ERR_REQUEST, "the request is a collective's, which may not be freed. "
                                          "Complete it with MPI_Wait or MPI_Test.");
    }
    if (request) {
        weft_request_detach(request);
    }
    if (persistent) {
        persistent->destroy(persistent);
    }
    weft_handle_free((uintptr_t)*handle);
    *handle = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}
