/* What Weft keeps in an MPI_Status. */
#pragma once

#include "p2p/p2p.h"

/* MPI_internal begins with the number of bytes, and this is the index of what follows. */
enum {
    WEFT_STATUS_CANCELLED = sizeof(size_t) / sizeof(int)
};

static inline void weft_status_set_bytes(MPI_Status *status, size_t bytes)
{
    memcpy(status->MPI_internal, &bytes, sizeof bytes);
}

/* Leaves MPI_ERROR alone, as the standard asks. `status` may be MPI_STATUS_IGNORE. */
static inline void weft_status_set(MPI_Status *status, int source, int tag, size_t bytes)
{
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = source;
        status->MPI_TAG = tag;
        memset(status->MPI_internal, 0, sizeof status->MPI_internal);
        weft_status_set_bytes(status, bytes);
    }
}

static inline size_t weft_status_bytes(const MPI_Status *status)
{
    size_t bytes;
    memcpy(&bytes, status->MPI_internal, sizeof bytes);
    return bytes;
}

/* Fills in the status of a complete request, and returns its error. */
static inline int weft_status_of(const weft_request *request, MPI_Status *status)
{
    if (request->kind == WEFT_REQUEST_RECEIVE) {
        weft_status_set(status, request->rank, request->tag,
                        weft_min(request->length, request->buffer.bytes));
    } else {
        weft_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG,
                        request->kind == WEFT_REQUEST_FILE ? request->length : 0);
    }
    if (weft_unlikely(request->cancelled) && status != MPI_STATUS_IGNORE) {
        status->MPI_internal[WEFT_STATUS_CANCELLED] = true;
    }
    return request->error;
}

/* Ends a blocking call: waits for its request, reports it and frees it. */
static inline int weft_finish(weft_request *request, MPI_Status *status)
{
    weft_wait(request);
    const int error = weft_status_of(request, status);
    weft_request_free(request);
    return error;
}
