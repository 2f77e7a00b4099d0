/* What an MPI_Request stands for: a request, or a persistent operation. */
#pragma once

#include "api/checks.h"

static inline weft_persistent *weft_persistent_of(MPI_Request handle)
{
    return weft_handle_object((uintptr_t)handle, WEFT_KIND_PERSISTENT);
}

/* What is under way for a handle. NULL if that is null or inactive, and for the second of two equal
 * handles once the first is retired. */
static inline weft_request *weft_request_of(MPI_Request handle)
{
    weft_request *request = weft_handle_object((uintptr_t)handle, WEFT_KIND_REQUEST);
    if (weft_likely(request)) {
        return request;
    }
    const weft_persistent *persistent = weft_persistent_of(handle);
    return persistent ? persistent->active : NULL;
}

/* Sends this call's error to the handler of the object that a request was made on, if any. */
WEFT_COLD void weft_blame_request(const weft_request *request);

WEFT_COLD int weft_bad_request(const char *name, const MPI_Request *handles, int index, int count);

/* MPI_REQUEST_NULL passes. */
static inline int weft_check_request_handles(const char *name, const MPI_Request *handles,
                                             int count)
{
    WEFT_TRY(weft_check_array(name, handles, count));
    for (int i = 0; i < count; i++) {
        WEFT_TRY(WEFT_REQUIRE(weft_handle_object((uintptr_t)handles[i], WEFT_KIND_REQUEST) ||
                                  handles[i] == MPI_REQUEST_NULL || weft_persistent_of(handles[i]),
                              weft_bad_request(name, handles, i, count)));
    }
    return MPI_SUCCESS;
}

/* Makes a persistent send or receive, each start of which is one `call`. */
typedef int weft_nonblocking_call(weft_buffer buffer, int rank, int tag, weft_comm *comm,
                                  weft_request **request);
int weft_message_init(weft_nonblocking_call *call, weft_buffer buffer, int rank, int tag,
                      weft_comm *comm, weft_persistent **made);

/* Makes a partitioned send or receive. `buffer` is its first partition. */
int weft_partitioned_init(weft_request_kind kind, weft_buffer buffer, int partitions, int rank,
                          int tag, weft_comm *comm, weft_persistent **made);
