/* Wrong arguments of the calls on messages and datatypes. Only the communicator that an error
 * belongs to returns it, so one that goes to another handler ends the job. */
#include "support/ranks.h"

#include <sys/mman.h>

static MPI_Comm comm;
static int data[8];

static void requests_of_the_wrong_kind(void)
{
    MPI_Request requests[2];
    MPI_Recv_init(data, 1, MPI_INT, 0, 0, comm, &requests[0]);
    requests[1] = requests[0];
    EXPECT_ERROR(MPI_Startall(2, requests), MPI_ERR_REQUEST, "array_of_requests[1] is active");
    MPI_Send(data + 1, 2, MPI_INT, 0, 0, comm);
    EXPECT_ERROR(MPI_Wait(requests, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, "8 bytes");
    EXPECT(MPI_Start(requests) == MPI_SUCCESS && MPI_Cancel(requests) == MPI_SUCCESS);
    EXPECT(MPI_Request_free(requests) == MPI_SUCCESS);

    MPI_Isend(data, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[0]);
    MPI_Ibarrier(comm, &requests[1]);
    EXPECT_ERROR(MPI_Start(&requests[0]), MPI_ERR_REQUEST, "not persistent");
    EXPECT_ERROR(MPI_Cancel(&requests[1]), MPI_ERR_REQUEST, "may not be cancelled");
    EXPECT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) == MPI_SUCCESS);
}

static void a_claimed_message_outlasts_a_wrong_receive(void)
{
    MPI_Message message;
    MPI_Send(data, 2, MPI_INT, 0, 0, comm);
    EXPECT_ERROR(MPI_Mprobe(0, 0, comm, NULL, MPI_STATUS_IGNORE), MPI_ERR_ARG, "message is a null");
    MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
    EXPECT_ERROR(MPI_Mrecv(data, -1, MPI_INT, &message, MPI_STATUS_IGNORE), MPI_ERR_COUNT, "-1");
    EXPECT_ERROR(MPI_Mrecv(data, 1, MPI_INT, &message, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE,
                 "holds 4");
    EXPECT(message == MPI_MESSAGE_NULL);
}

static void buffers_that_will_not_do(void)
{
    char memory[16];
    MPI_Request request;
    EXPECT_ERROR(MPI_Bsend(data, 1, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER, "no buffer is attached");
    EXPECT_ERROR(MPI_Comm_attach_buffer(comm, memory, -4), MPI_ERR_ARG, "size is -4");
    EXPECT_ERROR(MPI_Comm_attach_buffer(comm, NULL, 16), MPI_ERR_BUFFER, "null pointer");
    MPI_Comm_attach_buffer(comm, memory, sizeof memory);
    EXPECT_ERROR(MPI_Comm_attach_buffer(comm, data, 8), MPI_ERR_BUFFER, "attached already");
    EXPECT_ERROR(MPI_Ibsend(data, 8, MPI_INT, 0, 0, comm, &request), MPI_ERR_BUFFER, "32 bytes");
    MPI_Bsend_init(data, 8, MPI_INT, 0, 0, comm, &request);
    EXPECT_ERROR(MPI_Start(&request), MPI_ERR_BUFFER, "only 16");
    MPI_Request_free(&request);
    EXPECT_ERROR(MPI_Comm_detach_buffer(comm, NULL, data), MPI_ERR_ARG, "buffer_addr");
    EXPECT(MPI_Comm_detach_buffer(comm, &(void *){NULL}, data) == MPI_SUCCESS);
}

static MPI_Datatype integer_at(MPI_Aint address)
{
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Fortran's MPI_ADDRESS makes such addresses. */
static void an_address_of_32_bits_must_be_mapped(void)
{
    int *low = mmap((void *)0x50000000, sizeof *low, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(low == (void *)0x50000000);
    *low = 7;
    MPI_Datatype positive = integer_at(0x50000000);
    MPI_Datatype negative = integer_at(-0x50000000);
    MPI_Gather(MPI_BOTTOM, 1, positive, data, 1, MPI_INT, 0, comm);
    EXPECT_EQUAL(data[0], 7);
    munmap(low, sizeof *low);
    EXPECT_ERROR(MPI_Send(MPI_BOTTOM, 1, positive, 0, 0, comm), MPI_ERR_BUFFER, "at 1342177280");
    EXPECT_ERROR(MPI_Send(MPI_BOTTOM, 1, negative, 0, 0, comm), MPI_ERR_BUFFER, "MPI_Get_address");
    MPI_Type_free(&positive);
    MPI_Type_free(&negative);
    EXPECT_ERROR(MPI_Alltoallw(MPI_BOTTOM, (int[]){1}, (int[]){0x50000000},
                               (MPI_Datatype[]){MPI_INT}, data, (int[]){1}, (int[]){0},
                               (MPI_Datatype[]){MPI_INT}, comm),
                 MPI_ERR_BUFFER, "begins at 1342177280");
}

static void null_handles_and_statuses(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    EXPECT_ERROR(MPI_Start(&request), MPI_ERR_REQUEST, "MPI_REQUEST_NULL");
    EXPECT_ERROR(MPI_Cancel(&request), MPI_ERR_REQUEST, "MPI_REQUEST_NULL");
    EXPECT_ERROR(MPI_Grequest_complete(request), MPI_ERR_REQUEST, "MPI_Grequest_start");
    EXPECT_ERROR(MPI_Mrecv(data, 1, MPI_INT, &message, &status), MPI_ERR_REQUEST,
                 "MPI_MESSAGE_NULL");
    EXPECT_ERROR(MPI_Test_cancelled(MPI_STATUS_IGNORE, data), MPI_ERR_ARG, "status");
    EXPECT_ERROR(MPI_Status_set_elements(&status, MPI_INT, -1), MPI_ERR_COUNT, "-1");
    EXPECT_ERROR(MPI_Status_set_elements_c(&status, MPI_INT, INT64_MAX), MPI_ERR_COUNT, "elements");
}

static void types_that_cannot_be_decoded_or_found(void)
{
    MPI_Datatype type;
    MPI_Datatype old;
    EXPECT_ERROR(MPI_Type_get_contents(MPI_INT, 8, 0, 1, data, NULL, &old), MPI_ERR_TYPE, "NAMED");
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    EXPECT_ERROR(MPI_Type_get_contents(type, 2, 0, 1, data, NULL, &old), MPI_ERR_ARG,
                 "max_integers is 2");
    EXPECT_ERROR(MPI_Type_get_contents(type, 3, 0, 1, data, NULL, NULL), MPI_ERR_ARG,
                 "array_of_datatypes");
    MPI_Type_free(&type);
    MPI_Type_vector_c(2, 1, 2, MPI_INT, &type);
    EXPECT_ERROR(MPI_Type_get_envelope(type, data, data, data, data), MPI_ERR_TYPE, "envelope_c");
    EXPECT_ERROR(MPI_Type_get_contents(type, 8, 0, 1, data, NULL, &old), MPI_ERR_TYPE,
                 "contents_c");
    MPI_Type_free(&type);

    EXPECT_ERROR(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG, "size is 3");
    EXPECT_ERROR(MPI_Type_match_size(7, 4, &type), MPI_ERR_ARG, "typeclass is 7");
    EXPECT_ERROR(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG, "r is 39");
    EXPECT_ERROR(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG, "p is 34");
    EXPECT_ERROR(MPI_Type_create_f90_complex(MPI_UNDEFINED, MPI_UNDEFINED, &type), MPI_ERR_ARG,
                 "both");
    MPI_Type_create_f90_real(5, 5, &type);
    EXPECT_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE, "predefined");
}

static void data_that_cannot_be_external(void)
{
    const long values[] = {1, 1L << 31};
    MPI_Aint position = 0;
    EXPECT_ERROR(MPI_Pack_external("native", values, 1, MPI_LONG, data, 32, &position),
                 MPI_ERR_UNSUPPORTED_DATAREP, "native");
    EXPECT_ERROR(MPI_Pack_external("external32", values, 2, MPI_LONG, data, 7, &position),
                 MPI_ERR_TRUNCATE, "has 7");
    EXPECT_ERROR(MPI_Pack_external("external32", values, 2, MPI_LONG, data, 8, &position),
                 MPI_ERR_CONVERSION, "0x80000000");
    EXPECT_EQUAL(position, 0);
    EXPECT_ERROR(MPI_Unpack_external("external32", values, 3, &position, data, 1, MPI_INT),
                 MPI_ERR_TRUNCATE, "has 3");
}

void run_cases(void)
{
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    RUN(requests_of_the_wrong_kind);
    RUN(a_claimed_message_outlasts_a_wrong_receive);
    RUN(buffers_that_will_not_do);
    RUN(an_address_of_32_bits_must_be_mapped);
    MPI_Comm_free(&comm);

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    RUN(null_handles_and_statuses);
    RUN(types_that_cannot_be_decoded_or_found);
    RUN(data_that_cannot_be_external);
}
