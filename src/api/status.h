/* What Weft keeps in an MPI_Status. */
#pragma once

#include "p2p/request.h"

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
        weft_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    }
    return request->error;
}
