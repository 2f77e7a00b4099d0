#include "api/generalized.h"

#include "api/requests.h"
#include "api/status.h"
#include "api/work.h"

#include <stdlib.h>

typedef struct weft_callbacks {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
    bool freed; /* by MPI_Request_free, before it was complete */
} weft_callbacks;

int weft_generalized_query(const weft_request *request, MPI_Status *status)
{
    const weft_callbacks callbacks = *request->callbacks;
    MPI_Status filled = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
    const char *call = weft_callback_begin();
    const int code = callbacks.query ? callbacks.query(callbacks.state, &filled) : MPI_SUCCESS;
    weft_callback_end(call);
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = filled.MPI_SOURCE;
        status->MPI_TAG = filled.MPI_TAG;
        memcpy(status->MPI_internal, filled.MPI_internal, sizeof filled.MPI_internal);
    }
    return request->error ? request->error
                          : weft_callback_error(code, "generalised request's query_fn");
}

int weft_generalized_cancel(const weft_request *request)
{
    const weft_callbacks callbacks = *request->callbacks;
    const bool complete = weft_request_complete(request);
    const char *call = weft_callback_begin();
    const int code = callbacks.cancel ? callbacks.cancel(callbacks.state, complete) : MPI_SUCCESS;
    weft_callback_end(call);
    return weft_callback_error(code, "generalised request's cancel_fn");
}

int weft_generalized_free(weft_request *request)
{
    const weft_callbacks callbacks = *request->callbacks;
    free(request->callbacks);
    weft_request_free(request);
    const char *call = weft_callback_begin();
    const int code = callbacks.free ? callbacks.free(callbacks.state) : MPI_SUCCESS;
    weft_callback_end(call);
    return weft_callback_error(code, "generalised request's free_fn");
}

int weft_generalized_detach(weft_request *request, MPI_Request handle)
{
    if (!weft_request_complete(request)) {
        request->callbacks->freed = true;
        return MPI_SUCCESS;
    }
    weft_handle_free((uintptr_t)handle);
    return weft_generalized_free(request);
}

int weft_api_grequest_start(MPI_Grequest_query_function *query_fn,
                            MPI_Grequest_free_function *free_fn,
                            MPI_Grequest_cancel_function *cancel_fn, void *state,
                            weft_request **made)
{
    weft_callbacks *callbacks = malloc(sizeof *callbacks);
    const int error = callbacks
                          ? weft_request_new_empty(WEFT_REQUEST_GENERALIZED, &weft_no_comm, made)
                          : weft_fail_memory(sizeof *callbacks);
    if (error) {
        free(callbacks);
        return error;
    }
    *callbacks = (weft_callbacks){query_fn, free_fn, cancel_fn, state, false};
    (*made)->callbacks = callbacks;
    return MPI_SUCCESS;
}

int weft_api_grequest_complete(MPI_Request handle)
{
    weft_request *request = weft_request_of(handle);
    if (!request || request->kind != WEFT_REQUEST_GENERALIZED) {
        return weft_fail(MPI_ERR_REQUEST, "request is not a generalised one. Pass a request from "
                                          "MPI_Grequest_start.");
    }
    if (weft_request_complete(request)) {
        return weft_fail(MPI_ERR_REQUEST, "request is complete already. Complete it only once.");
    }
    weft_request_part_done(request);
    return request->callbacks->freed ? weft_generalized_detach(request, handle) : MPI_SUCCESS;
}
