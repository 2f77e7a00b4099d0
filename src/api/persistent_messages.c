/* Persistent sends and receives. Each start is a call of the nonblocking function. */
#include "api/work.h"

#include <stdlib.h>

typedef int nonblocking_call(weft_buffer buffer, int rank, int tag, weft_comm *comm,
                             weft_request **request);

typedef struct {
    weft_persistent persistent;
    nonblocking_call *call;
    weft_buffer buffer;
    int rank;
    int tag;
} persistent_message;

static int start(weft_persistent *self, weft_request **made)
{
    const persistent_message *message = (persistent_message *)self;
    return message->call(message->buffer, message->rank, message->tag, self->comm, made);
}

static void destroy(weft_persistent *self)
{
    persistent_message *message = (persistent_message *)self;
    weft_datatype_release(message->buffer.type);
    weft_comm_release(self->comm);
    free(message);
}

static int make(nonblocking_call *call, weft_buffer buffer, int rank, int tag, weft_comm *comm,
                weft_persistent **made)
{
    persistent_message *message = malloc(sizeof *message);
    if (!message) {
        return weft_fail_memory(sizeof *message);
    }
    *message = (persistent_message){
        {.start = start, .destroy = destroy, .comm = comm}, call, buffer, rank, tag};
    weft_comm_retain(comm);
    weft_datatype_retain(buffer.type);
    *made = &message->persistent;
    return MPI_SUCCESS;
}

int weft_api_send_init(weft_buffer data, int dest, int tag, weft_comm *comm, weft_persistent **made)
{
    return make(weft_api_isend, data, dest, tag, comm, made);
}

int weft_api_ssend_init(weft_buffer data, int dest, int tag, weft_comm *comm,
                        weft_persistent **made)
{
    return make(weft_api_issend, data, dest, tag, comm, made);
}

int weft_api_bsend_init(weft_buffer data, int dest, int tag, weft_comm *comm,
                        weft_persistent **made)
{
    return make(weft_api_ibsend, data, dest, tag, comm, made);
}

int weft_api_recv_init(weft_buffer into, int source, int tag, weft_comm *comm,
                       weft_persistent **made)
{
    return make(weft_api_irecv, into, source, tag, comm, made);
}
