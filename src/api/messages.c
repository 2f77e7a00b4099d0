/* Sending, receiving and probing. */
#include "api/status.h"
#include "api/work.h"
#include "p2p/p2p.h"

static int finish(weft_request *request, MPI_Status *status)
{
    weft_wait(request);
    const int error = weft_status_of(request, status);
    weft_request_free(request);
    return error;
}

static int start_send(const weft_buffer *data, int dest, int tag, weft_comm *comm,
                      weft_send_mode mode, weft_request **send)
{
    WEFT_TRY(weft_request_new(WEFT_REQUEST_SEND, comm, data, dest, tag, send));
    weft_send_start(*send, mode);
    return MPI_SUCCESS;
}

static int send_and_wait(const weft_buffer *data, int dest, int tag, weft_comm *comm,
                         weft_send_mode mode)
{
    weft_request *send;
    WEFT_TRY(start_send(data, dest, tag, comm, mode, &send));
    return finish(send, MPI_STATUS_IGNORE);
}

int weft_api_isend(weft_buffer data, int dest, int tag, weft_comm *comm, weft_request **request)
{
    return start_send(&data, dest, tag, comm, WEFT_SEND_NONBLOCKING, request);
}

int weft_api_issend(weft_buffer data, int dest, int tag, weft_comm *comm, weft_request **request)
{
    return start_send(&data, dest, tag, comm, WEFT_SEND_SYNCHRONOUS, request);
}

int weft_api_send(weft_buffer data, int dest, int tag, weft_comm *comm)
{
    if (weft_send_now(comm, &data, dest, tag)) {
        return MPI_SUCCESS;
    }
    return send_and_wait(&data, dest, tag, comm, WEFT_SEND_BLOCKING);
}

int weft_api_ssend(weft_buffer data, int dest, int tag, weft_comm *comm)
{
    return send_and_wait(&data, dest, tag, comm, WEFT_SEND_SYNCHRONOUS);
}

int weft_api_irecv(weft_buffer into, int source, int tag, weft_comm *comm, weft_request **request)
{
    WEFT_TRY(weft_request_new(WEFT_REQUEST_RECEIVE, comm, &into, source, tag, request));
    weft_receive_start(*request);
    return MPI_SUCCESS;
}

int weft_api_recv(weft_buffer into, int source, int tag, weft_comm *comm, MPI_Status *status)
{
    weft_request *receive;
    WEFT_TRY(weft_api_irecv(into, source, tag, comm, &receive));
    return finish(receive, status);
}

/* The receive stands for both halves, since the status is its own. */
int weft_api_isendrecv(weft_buffer data, int dest, int sendtag, weft_buffer into, int source,
                       int recvtag, weft_comm *comm, weft_request **request)
{
    weft_request *receive;
    WEFT_TRY(weft_request_new(WEFT_REQUEST_RECEIVE, comm, &into, source, recvtag, &receive));
    const int error = weft_send_for(receive, &data, dest, sendtag);
    if (error) {
        weft_request_free(receive);
        return error;
    }
    weft_receive_start(receive);
    *request = receive;
    return MPI_SUCCESS;
}

int weft_api_sendrecv(weft_buffer data, int dest, int sendtag, weft_buffer into, int source,
                      int recvtag, weft_comm *comm, MPI_Status *status)
{
    weft_request *both;
    WEFT_TRY(weft_api_isendrecv(data, dest, sendtag, into, source, recvtag, comm, &both));
    return finish(both, status);
}

static bool probe(int source, int tag, const weft_comm *comm, MPI_Status *status)
{
    weft_arrival arrival;
    const bool found = weft_probe(comm, source, tag, &arrival);
    if (found) {
        weft_status_set(status, arrival.source, arrival.tag, arrival.bytes);
    }
    return found;
}

int weft_api_iprobe(int source, int tag, weft_comm *comm, int *flag, MPI_Status *status)
{
    *flag = probe(source, tag, comm, status);
    if (!*flag) {
        WEFT_TRY(weft_progress_once());
        *flag = probe(source, tag, comm, status);
    }
    return MPI_SUCCESS;
}

int weft_api_probe(int source, int tag, weft_comm *comm, MPI_Status *status)
{
    const weft_request awaited = {
        .kind = WEFT_REQUEST_RECEIVE, .comm = comm, .rank = source, .tag = tag};
    weft_waiter waiter = {0};
    int error = MPI_SUCCESS;
    while (!error && !probe(source, tag, comm, status)) {
        error = weft_waiter_turn(&waiter, &awaited);
    }
    weft_waiter_stop(&waiter);
    return error;
}
