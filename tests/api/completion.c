/* The wait and test families, on messages that a rank sends to itself. */
#include "support/ranks.h"

enum {
    COUNT = 4
};

static MPI_Request requests[COUNT];
static MPI_Status statuses[COUNT];
static int values[COUNT];

/* Request 0 is null, and each other one waits for its own tag. */
static void post_receives(void)
{
    requests[0] = MPI_REQUEST_NULL;
    for (int i = 1; i < COUNT; i++) {
        MPI_Irecv(&values[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
    }
}

/* Returns only once the receive is complete. */
static void complete(int index, int count)
{
    MPI_Ssend((int[]){10 * index, 0}, count, MPI_INT, 0, index, MPI_COMM_SELF);
    for (int flag = false; !flag;) {
        MPI_Request_get_status(requests[index], &flag, MPI_STATUS_IGNORE);
    }
}

static void expect_retired(int index, const MPI_Status *status)
{
    EXPECT(requests[index] == MPI_REQUEST_NULL && values[index] == 10 * index);
    EXPECT(status->MPI_SOURCE == 0 && status->MPI_TAG == index && count_of(status, MPI_INT) == 1);
}

static void expect_empty(const MPI_Status *status)
{
    EXPECT(status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG);
    EXPECT(status->MPI_ERROR == MPI_SUCCESS && count_of(status, MPI_INT) == 0);
}

static void one_at_a_time(void)
{
    int flag;
    post_receives();
    MPI_Test(&requests[1], &flag, statuses);
    EXPECT(!flag && requests[1] != MPI_REQUEST_NULL);
    for (int i = 1; i < COUNT; i++) {
        complete(i, 1);
        statuses[i].MPI_ERROR = 77;
        EXPECT_EQUAL(i == 1 ? MPI_Test(&requests[i], &flag, &statuses[i])
                            : MPI_Wait(&requests[i], &statuses[i]),
                     MPI_SUCCESS);
        expect_retired(i, &statuses[i]);
        EXPECT(flag && statuses[i].MPI_ERROR == 77);
    }
    MPI_Wait(&requests[0], &statuses[1]);
    expect_empty(&statuses[1]);
    MPI_Test(&requests[0], &flag, &statuses[2]);
    expect_empty(&statuses[2]);
}

static void any(void)
{
    int flag;
    int index;
    post_receives();
    MPI_Testany(COUNT, requests, &index, &flag, statuses);
    EXPECT(!flag && index == MPI_UNDEFINED);
    complete(2, 1);
    MPI_Testany(COUNT, requests, &index, &flag, statuses);
    EXPECT(flag && index == 2);
    expect_retired(2, statuses);
    for (int i = 3; i > 0; i -= 2) {
        MPI_Request send;
        values[0] = 10 * i;
        MPI_Isend(values, 1, MPI_INT, 0, i, MPI_COMM_SELF, &send);
        MPI_Waitany(COUNT, requests, &index, statuses);
        EXPECT_EQUAL(index, i);
        expect_retired(i, statuses);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
    MPI_Waitany(COUNT, requests, &index, statuses);
    EXPECT_EQUAL(index, MPI_UNDEFINED);
    expect_empty(statuses);
    MPI_Testany(0, NULL, &index, &flag, statuses);
    EXPECT(flag && index == MPI_UNDEFINED);
}

static void some(void)
{
    int found;
    int indices[COUNT];
    post_receives();
    MPI_Testsome(COUNT, requests, &found, indices, statuses);
    EXPECT_EQUAL(found, 0);
    complete(3, 1);
    complete(1, 1);
    statuses[1].MPI_ERROR = 77;
    MPI_Waitsome(COUNT, requests, &found, indices, statuses);
    EXPECT(found == 2 && indices[0] == 1 && indices[1] == 3);
    EXPECT_EQUAL(statuses[1].MPI_ERROR, MPI_SUCCESS);
    expect_retired(1, &statuses[0]);
    expect_retired(3, &statuses[1]);
    complete(2, 1);
    MPI_Testsome(COUNT, requests, &found, indices, statuses);
    EXPECT(found == 1 && indices[0] == 2);
    expect_retired(2, statuses);
    MPI_Waitsome(COUNT, requests, &found, indices, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(found, MPI_UNDEFINED);
}

static void all(void)
{
    int flag;
    post_receives();
    complete(1, 1);
    complete(2, 1);
    MPI_Testall(COUNT, requests, &flag, statuses);
    EXPECT(!flag && requests[1] != MPI_REQUEST_NULL);
    complete(3, 1);
    statuses[1].MPI_ERROR = 77;
    MPI_Testall(COUNT, requests, &flag, statuses);
    EXPECT(flag && statuses[1].MPI_ERROR == MPI_SUCCESS);
    expect_empty(statuses);
    for (int i = 1; i < COUNT; i++) {
        expect_retired(i, &statuses[i]);
    }
}

/* If each call completed one, looking through them all each time would take quadratic time. */
static void many_that_have_arrived_complete_together(void)
{
    enum {
        MANY = 500
    };
    MPI_Request many[MANY];
    int indices[MANY];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < MANY; i++) {
            MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &many[i]);
            MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
        }
        int found;
        (round ? MPI_Testsome : MPI_Waitsome)(MANY, many, &found, indices, MPI_STATUSES_IGNORE);
        EXPECT_EQUAL(found, MANY);
    }
}

static void one_failure_among_many_is_in_its_status(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    post_receives();
    for (int i = 1; i < COUNT; i++) {
        complete(i, i == 2 ? 2 : 1);
        statuses[i].MPI_ERROR = 77;
    }
    EXPECT_EQUAL(class_of(MPI_Waitall(COUNT, requests, statuses)), MPI_ERR_IN_STATUS);
    for (int i = 1; i < COUNT; i++) {
        expect_retired(i, &statuses[i]);
        EXPECT_EQUAL(class_of(statuses[i].MPI_ERROR), i == 2 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    }
}

void run_cases(void)
{
    RUN(one_at_a_time);
    RUN(any);
    RUN(some);
    RUN(all);
    RUN(many_that_have_arrived_complete_together);
    RUN(one_failure_among_many_is_in_its_status);
}
