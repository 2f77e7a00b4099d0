/* Buffered sends, and the buffers of the process and of communicators. */
#include "api/checks.h"
#include "api/status.h"
#include "api/work.h"
#include "p2p/buffered.h"

int weft_api_bsend(weft_buffer data, int dest, int tag, weft_comm *comm)
{
    return weft_send_buffered(comm, &data, dest, tag);
}

/* The request is complete at once, since the message is then the buffer's concern. */
int weft_api_ibsend(weft_buffer data, int dest, int tag, weft_comm *comm, weft_request **request)
{
    weft_request *send;
    WEFT_TRY(weft_request_new_empty(WEFT_REQUEST_SEND, comm, &send));
    weft_request_part_done(send);
    const int error = weft_send_buffered(comm, &data, dest, tag);
    if (error) {
        weft_request_free(send);
        return error;
    }
    *request = send;
    return MPI_SUCCESS;
}

/* From here on, a communicator of NULL stands for the process. */
static weft_send_buffer **buffer_of(weft_comm *comm)
{
    return comm ? &comm->send_buffer : &weft_process_buffer;
}

int weft_api_comm_attach_buffer(weft_comm *comm, void *address, int64_t size)
{
    if (address != MPI_BUFFER_AUTOMATIC) {
        WEFT_TRY(weft_check_count("size", size, MPI_ERR_ARG));
        WEFT_TRY(WEFT_REQUIRE(address != MPI_IN_PLACE && (address || size == 0),
                              weft_bad_address("buffer", address, size)));
    }
    return weft_send_buffer_attach(buffer_of(comm), address, (size_t)size);
}

int weft_api_comm_detach_buffer(weft_comm *comm, void *address, int64_t *size)
{
    void *attached;
    size_t bytes;
    weft_send_buffer_describe(*buffer_of(comm), &attached, &bytes);
    memcpy(address, &attached, sizeof attached);
    *size = (int64_t)bytes;
    return weft_send_buffer_detach(buffer_of(comm));
}

int weft_api_comm_flush_buffer(weft_comm *comm)
{
    weft_request *request;
    WEFT_TRY(weft_send_buffer_flush(*buffer_of(comm), &weft_no_comm, &request));
    return weft_finish(request, MPI_STATUS_IGNORE);
}

int weft_api_comm_iflush_buffer(weft_comm *comm, weft_request **request)
{
    return weft_send_buffer_flush(*buffer_of(comm), comm ? comm : &weft_no_comm, request);
}
