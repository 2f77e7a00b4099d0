/* Generalised requests: which callbacks run, in what order, and what becomes of their errors. */
#include "support/ranks.h"

#include <string.h>

/* A letter for each callback: q, f, and c or, once the request is complete, C. */
static char calls[16];
static int query_result;
static int free_result;

static void record(void *state, char letter)
{
    EXPECT(state == calls);
    calls[strlen(calls)] = letter;
}

static int on_query(void *state, MPI_Status *status)
{
    record(state, 'q');
    MPI_Status_set_source(status, 5);
    MPI_Status_set_tag(status, 6);
    MPI_Status_set_error(status, MPI_ERR_INTERN);
    MPI_Status_set_elements(status, MPI_DOUBLE_INT, 7);
    MPI_Status_set_cancelled(status, strchr(calls, 'c') != NULL);
    return query_result;
}

static int on_free(void *state)
{
    record(state, 'f');
    return free_result;
}

static int on_cancel(void *state, int complete)
{
    record(state, complete ? 'C' : 'c');
    return MPI_SUCCESS;
}

static MPI_Request start(int query_gives, int free_gives)
{
    MPI_Request request;
    memset(calls, 0, sizeof calls);
    query_result = query_gives;
    free_result = free_gives;
    MPI_Grequest_start(on_query, on_free, on_cancel, calls, &request);
    return request;
}

static void the_status_is_the_programs_own(void)
{
    MPI_Request request = start(MPI_SUCCESS, MPI_SUCCESS);
    MPI_Status status = {.MPI_ERROR = 77};
    int flag;
    MPI_Test(&request, &flag, &status);
    EXPECT(!flag);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Cancel(&request);
    MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    MPI_Wait(&request, &status);
    EXPECT(request == MPI_REQUEST_NULL && strcmp(calls, "cCqqf") == 0);

    int source;
    int tag;
    int error;
    int elements;
    MPI_Status_get_source(&status, &source);
    MPI_Status_get_tag(&status, &tag);
    MPI_Status_get_error(&status, &error);
    MPI_Get_elements(&status, MPI_DOUBLE_INT, &elements);
    MPI_Test_cancelled(&status, &flag);
    EXPECT(source == 5 && tag == 6 && error == 77 && elements == 7 && flag);
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), 4 * sizeof(double) + 3 * sizeof(int));
}

static void it_is_freed_once_both_freed_and_complete(void)
{
    MPI_Request request = start(MPI_SUCCESS, MPI_SUCCESS);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    EXPECT(request == MPI_REQUEST_NULL && strcmp(calls, "") == 0);
    EXPECT(MPI_Grequest_complete(copy) == MPI_SUCCESS && strcmp(calls, "f") == 0);
    EXPECT_EQUAL(class_of(MPI_Grequest_complete(copy)), MPI_ERR_REQUEST);

    request = start(MPI_SUCCESS, MPI_ERR_IO);
    MPI_Grequest_complete(request);
    EXPECT_EQUAL(class_of(MPI_Grequest_complete(request)), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Request_free(&request), MPI_ERR_IO, "generalised request's free_fn returned");
    EXPECT(request == MPI_REQUEST_NULL && strcmp(calls, "f") == 0);
}

static void a_callbacks_error_is_the_calls(void)
{
    const int rows[][3] = {{MPI_ERR_IO, MPI_SUCCESS, MPI_ERR_IO},
                           {MPI_ERR_IO, MPI_ERR_FILE, MPI_ERR_FILE},
                           {-12345, MPI_SUCCESS, MPI_ERR_OTHER}};
    for (int i = 0; i < 3; i++) {
        MPI_Request request = start(rows[i][0], rows[i][1]);
        MPI_Grequest_complete(request);
        EXPECT_EQUAL(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)), rows[i][2]);

        MPI_Status status;
        request = start(rows[i][0], rows[i][1]);
        MPI_Grequest_complete(request);
        EXPECT_EQUAL(class_of(MPI_Waitall(1, &request, &status)), MPI_ERR_IN_STATUS);
        EXPECT(class_of(status.MPI_ERROR) == rows[i][2] && strcmp(calls, "qf") == 0);
    }
}

void run_cases(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    RUN(the_status_is_the_programs_own);
    RUN(it_is_freed_once_both_freed_and_complete);
    RUN(a_callbacks_error_is_the_calls);
}
