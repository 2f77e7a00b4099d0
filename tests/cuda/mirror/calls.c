/* The calls whose buffers are mirrored. Every other call keeps its host memory. */
#include "cuda/mirror/mirror.h"

#include <stddef.h>

static MPI_Count at_root(MPI_Count count, int root, MPI_Comm comm)
{
    int own;
    MPI_Comm_rank(comm, &own);
    return own == root ? count : 0;
}

#define LIST(...) __VA_ARGS__

#define BLOCKING(name, parameters, ...)                      \
    int MPI_##name(LIST parameters)                          \
    {                                                        \
        return end_mirrored(PMPI_##name(__VA_ARGS__), NULL); \
    }

#define NONBLOCKING(name, parameters, ...)                               \
    int MPI_##name(LIST parameters, MPI_Request *request)                \
    {                                                                    \
        return end_mirrored(PMPI_##name(__VA_ARGS__, request), request); \
    }

#define BOTH(blocking, nonblocking, ...) \
    BLOCKING(blocking, __VA_ARGS__)      \
    NONBLOCKING(nonblocking, __VA_ARGS__)

/* clang-format off */
#define SEND (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm),\
    mirrored(buf, count, datatype), count, datatype, dest, tag, comm
BOTH(Send, Isend, SEND)
BOTH(Ssend, Issend, SEND)
BOTH(Bsend, Ibsend, SEND)
BOTH(Rsend, Irsend, SEND)

#define RECEIVE void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm
BLOCKING(Recv, (RECEIVE, MPI_Status *status),
         mirrored(buf, count, datatype), count, datatype, source, tag, comm, status)
NONBLOCKING(Irecv, (RECEIVE), mirrored(buf, count, datatype), count, datatype, source, tag, comm)

#define MATCHED void *buf, int count, MPI_Datatype datatype, MPI_Message *message
BLOCKING(Mrecv, (MATCHED, MPI_Status *status),
         mirrored(buf, count, datatype), count, datatype, message, status)
NONBLOCKING(Imrecv, (MATCHED), mirrored(buf, count, datatype), count, datatype, message)

BLOCKING(Sendrecv_replace,
         (void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
          int recvtag, MPI_Comm comm, MPI_Status *status),
         mirrored(buf, count, datatype), count, datatype, dest, sendtag, source, recvtag, comm,
         status)
BLOCKING(Sendrecv,
         (const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
          void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
          MPI_Comm comm, MPI_Status *status),
         mirrored(sendbuf, sendcount, sendtype), sendcount, sendtype, dest, sendtag,
         mirrored(recvbuf, recvcount, recvtype), recvcount, recvtype, source, recvtag, comm, status)

BLOCKING(Pack,
         (const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize,
          int *position, MPI_Comm comm),
         mirrored(inbuf, incount, datatype), incount, datatype,
         mirrored(outbuf, outsize, MPI_BYTE), outsize, position, comm)
BLOCKING(Unpack,
         (const void *inbuf, int insize, int *position, void *outbuf, int outcount,
          MPI_Datatype datatype, MPI_Comm comm),
         mirrored(inbuf, insize, MPI_BYTE), insize, position,
         mirrored(outbuf, outcount, datatype), outcount, datatype, comm)

#define OPERANDS const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op
#define REDUCED(sent, received) mirrored(sendbuf, sent, datatype), \
    mirrored(recvbuf, received, datatype), count, datatype, op
BLOCKING(Reduce_local, (const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype, MPI_Op op),
         mirrored(inbuf, count, datatype), mirrored(inoutbuf, count, datatype), count, datatype, op)
BOTH(Allreduce, Iallreduce, (OPERANDS, MPI_Comm comm), REDUCED(count, count), comm)
BOTH(Reduce, Ireduce, (OPERANDS, int root, MPI_Comm comm),
     REDUCED(count, at_root(count, root, comm)), root, comm)
/* clang-format on */
