/* Each wrong argument gives its class and a message, and leaves the library usable. Two ranks. */
#include "support/ranks.h"

#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int data[8];
static int other[8];

static void ranks_and_tags(void)
{
    MPI_Request request;
    EXPECT_ERROR(MPI_Send(data, 1, MPI_INT, 2, 0, WORLD), MPI_ERR_RANK, "dest is 2");
    EXPECT_ERROR(MPI_Send(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK, "0 to 1");
    EXPECT_ERROR(MPI_Irecv(data, 1, MPI_INT, -9, 0, WORLD, &request), MPI_ERR_RANK, "source is -9");
    EXPECT_ERROR(MPI_Probe(1, 0, MPI_COMM_SELF, IGNORE), MPI_ERR_RANK, "MPI_COMM_SELF");
    EXPECT_ERROR(MPI_Send(data, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG, "MPI_ANY_TAG");
    EXPECT_ERROR(MPI_Recv(data, 1, MPI_INT, 0, -5, WORLD, IGNORE), MPI_ERR_TAG, "tag is -5");
    EXPECT_ERROR(MPI_Bcast(data, 1, MPI_INT, 2, WORLD), MPI_ERR_ROOT, "root is 2");
    EXPECT_ERROR(MPI_Reduce(data, other, 1, MPI_INT, MPI_SUM, -1, WORLD), MPI_ERR_ROOT, "is -1");
}

static void counts_and_buffers(void)
{
    int position = 0;
    EXPECT_ERROR(MPI_Send(data, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "count is -1");
    EXPECT_ERROR(MPI_Send_c(data, INT64_MAX, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "limit");
    EXPECT_ERROR(MPI_Send(NULL, 3, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "null");
    EXPECT_ERROR(MPI_Waitall(-2, NULL, MPI_STATUSES_IGNORE), MPI_ERR_COUNT, "count is -2");
    EXPECT_ERROR(MPI_Comm_rank(WORLD, NULL), MPI_ERR_ARG, "rank is a null pointer");
    EXPECT_ERROR(MPI_Allreduce(data, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER,
                 "recvbuf is MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Allreduce(data, data, 2, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER,
                 "MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Reduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, 1 - rank, WORLD),
                 MPI_ERR_BUFFER, "sendbuf is MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Allgather(data, 2, MPI_INT, other, 1, MPI_INT, WORLD), MPI_ERR_TRUNCATE,
                 "8 bytes");
    EXPECT_ERROR(MPI_Alltoall(data, 1, MPI_INT, other, 2, MPI_INT, WORLD), MPI_ERR_COUNT,
                 "4 bytes");
    EXPECT_ERROR(MPI_Allgather(data, 1, MPI_INT, data, 4, MPI_BYTE, WORLD), MPI_ERR_BUFFER,
                 "MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Pack(data, 3, MPI_INT, other, 8, &position, WORLD), MPI_ERR_TRUNCATE,
                 "12 bytes");
    position = 9;
    EXPECT_ERROR(MPI_Unpack(data, 8, &position, other, 0, MPI_INT, WORLD), MPI_ERR_ARG,
                 "position is 9");
}

static void handles(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm freed = comm;
    MPI_Comm_free(&comm);
    EXPECT_ERROR(MPI_Barrier(comm), MPI_ERR_COMM, "MPI_COMM_NULL");
    MPI_Comm_dup(WORLD, &comm);
    EXPECT_ERROR(MPI_Barrier(freed), MPI_ERR_COMM, "freed");
    MPI_Comm_free(&comm);
    EXPECT_ERROR(MPI_Barrier((MPI_Comm)data), MPI_ERR_COMM, "not a communicator");
    EXPECT_ERROR(MPI_Barrier((MPI_Comm)MPI_INT), MPI_ERR_COMM, "0x209");
    EXPECT_ERROR(MPI_Barrier(NULL), MPI_ERR_COMM, "not a communicator");
    EXPECT_ERROR(MPI_Comm_free(&(MPI_Comm){WORLD}), MPI_ERR_COMM, "MPI_COMM_WORLD");
    EXPECT_ERROR(MPI_Comm_split(WORLD, -3, 0, &comm), MPI_ERR_ARG, "color is -3");
    EXPECT_ERROR(MPI_Comm_set_errhandler(WORLD, MPI_ERRHANDLER_NULL), MPI_ERR_ERRHANDLER, "_NULL");

    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Irecv(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Wait(&(MPI_Request){requests[1]}, IGNORE);
    EXPECT_ERROR(MPI_Wait(&requests[1], IGNORE), MPI_ERR_REQUEST, "completed");
    EXPECT_ERROR(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST, "requests[1]");
    EXPECT_ERROR(MPI_Request_free(&requests[0]), MPI_ERR_REQUEST, "MPI_REQUEST_NULL");
}

static void a_collective_may_be_freed_only_once_complete(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Ibarrier(WORLD, &request);
        EXPECT_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST, "collective");
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
        MPI_Barrier_init(MPI_COMM_SELF, MPI_INFO_NULL, &request);
        EXPECT(MPI_Start(&request) == MPI_SUCCESS && MPI_Request_free(&request) == MPI_SUCCESS);
        MPI_Ibarrier(WORLD, &request);
    }
    for (int complete = false; !complete;) {
        MPI_Request_get_status(request, &complete, IGNORE);
    }
    EXPECT(MPI_Request_free(&request) == MPI_SUCCESS && request == MPI_REQUEST_NULL);
}

static void no_data_needs_no_type(void)
{
    MPI_Datatype none = MPI_DATATYPE_NULL;
    const int zeros[2] = {0};
    MPI_Status status;
    EXPECT(!MPI_Sendrecv(NULL, 0, none, 1 - rank, 4, NULL, 0, none, 1 - rank, 4, WORLD, &status));
    EXPECT(status.MPI_SOURCE == 1 - rank && count_of(&status, MPI_INT) == 0);
    EXPECT(!MPI_Bcast(NULL, 0, none, 1, WORLD));
    EXPECT(!MPI_Alltoallv(NULL, zeros, zeros, none, NULL, zeros, zeros, none, WORLD));
    EXPECT(!MPI_Gatherv(&(int){7}, rank, rank ? MPI_INT : none, data, (int[]){0, 1}, zeros, MPI_INT,
                        0, WORLD));
    EXPECT(rank == 1 || data[0] == 7);
    EXPECT_ERROR(MPI_Bcast(NULL, 0, (MPI_Datatype)data, 1, WORLD), MPI_ERR_TYPE, "not a datatype");
}

static void a_message_must_not_end_inside_an_element_of_a_type_with_gaps(void)
{
    MPI_Datatype type;
    MPI_Type_vector(3, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int bytes = 0; bytes <= 12; bytes++) {
        MPI_Request request;
        MPI_Irecv(other, 1, type, 1 - rank, 0, WORLD, &request);
        (bytes % 2 ? MPI_Ssend : MPI_Send)(data, bytes, MPI_BYTE, 1 - rank, 0, WORLD);
        if (bytes % 4) {
            EXPECT_ERROR(MPI_Wait(&request, IGNORE), MPI_ERR_TYPE, "end inside a basic element");
        } else {
            EXPECT(MPI_Wait(&request, IGNORE) == MPI_SUCCESS);
        }
    }
    MPI_Type_free(&type);
}

static void types_and_operations(void)
{
    MPI_Datatype type;
    EXPECT_ERROR(MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE, "DATATYPE_NULL");
    EXPECT_ERROR(MPI_Type_free(&(MPI_Datatype){MPI_INT}), MPI_ERR_TYPE, "MPI_INT");
    EXPECT_ERROR(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT, "count is -1");
    EXPECT_ERROR(MPI_Type_indexed(2, NULL, data, MPI_INT, &type), MPI_ERR_ARG, "blocklengths");
    EXPECT_ERROR(MPI_Type_indexed(1, (int[]){-4}, data, MPI_INT, &type), MPI_ERR_ARG, "-4");
    EXPECT_ERROR(MPI_Type_create_struct(1, data, (MPI_Aint[]){0}, (MPI_Datatype[]){NULL}, &type),
                 MPI_ERR_TYPE, "array_of_types[0]");
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    EXPECT_ERROR(MPI_Send(data, 1, type, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_Type_commit");
    MPI_Type_commit(&type);
    EXPECT_ERROR(MPI_Allreduce(data, other, 1, type, MPI_SUM, WORLD), MPI_ERR_OP, "MPI_SUM");
    MPI_Type_free(&(MPI_Datatype){type});
    EXPECT_ERROR(MPI_Send(data, 1, type, 0, 0, WORLD), MPI_ERR_TYPE, "freed");
    EXPECT_ERROR(MPI_Allreduce(data, other, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP,
                 "MPI_FLOAT");
    EXPECT_ERROR(MPI_Allreduce(data, other, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP, "OP_NULL");
    EXPECT_ERROR(MPI_Op_free(&(MPI_Op){MPI_SUM}), MPI_ERR_OP, "MPI_SUM");
}

static void lengths_that_disagree(void)
{
    MPI_Request request;
    MPI_Irecv(other, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    MPI_Send(data, 3, MPI_INT, 1 - rank, 7, WORLD);
    EXPECT_ERROR(MPI_Wait(&request, IGNORE), MPI_ERR_TRUNCATE,
                 "(tag 7) has 12 bytes, but the buffer holds 8 (2 x MPI_INT)");
    EXPECT_ERROR(MPI_Allreduce(data, other, 1 + rank, MPI_INT, MPI_SUM, WORLD),
                 rank == 0 ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT, "expected");
}

static void every_class_has_a_string_and_is_its_own_class(void)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    for (int error_class = MPI_SUCCESS; error_class <= MPI_ERR_ABI; error_class++) {
        EXPECT_EQUAL(class_of(error_class), error_class);
        EXPECT(MPI_Error_string(error_class, text, &length) == MPI_SUCCESS && length > 5);
    }
    EXPECT_ERROR(MPI_Error_string(-1, text, &length), MPI_ERR_ARG, "errorcode is -1");
    EXPECT_ERROR(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "once");
}

static void a_new_communicator_inherits_the_handler(void)
{
    MPI_Comm copy;
    MPI_Errhandler handler;
    MPI_Comm_split(WORLD, 0, 0, &copy);
    MPI_Comm_get_errhandler(copy, &handler);
    EXPECT(handler == MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
    EXPECT(handler == MPI_ERRHANDLER_NULL);
    MPI_Comm_free(&copy);
}

static void a_handler_needs_a_function(void)
{
    MPI_Errhandler made;
    EXPECT_ERROR(MPI_Comm_create_errhandler(NULL, &made), MPI_ERR_ARG, "comm_errhandler_fn is");
    EXPECT_ERROR(MPI_File_create_errhandler(NULL, &made), MPI_ERR_ARG, "file_errhandler_fn is");
    EXPECT_ERROR(MPI_Win_create_errhandler(NULL, &made), MPI_ERR_ARG, "win_errhandler_fn is");
    EXPECT_ERROR(MPI_Session_create_errhandler(NULL, &made), MPI_ERR_ARG,
                 "session_errhandler_fn is");
}

static void an_argument_that_changes_nothing_is_still_checked(void)
{
    char port[MPI_MAX_PORT_NAME];
    EXPECT_ERROR(MPI_Pack_size(1, MPI_INT, MPI_COMM_NULL, data), MPI_ERR_COMM, "MPI_COMM_NULL");
    EXPECT_ERROR(MPI_Lookup_name("service", (MPI_Info)data, port), MPI_ERR_INFO, "not an info");
    EXPECT_ERROR(MPI_Cart_map(WORLD, 1, (int[]){2}, NULL, data), MPI_ERR_ARG, "periods is a null");
}

void run_cases(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    RUN(ranks_and_tags);
    RUN(counts_and_buffers);
    RUN(handles);
    RUN(types_and_operations);
    RUN(a_collective_may_be_freed_only_once_complete);
    RUN(no_data_needs_no_type);
    RUN(a_message_must_not_end_inside_an_element_of_a_type_with_gaps);
    RUN(lengths_that_disagree);
    RUN(every_class_has_a_string_and_is_its_own_class);
    RUN(a_new_communicator_inherits_the_handler);
    RUN(a_handler_needs_a_function);
    RUN(an_argument_that_changes_nothing_is_still_checked);
}
