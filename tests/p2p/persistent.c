/* Persistent sends and receives. */
#include "support/ranks.h"

static void each_start_reads_the_buffer_anew(void)
{
    const int lengths[] = {0, 8, 5000, 500000};
    for (int i = 0; i < 4; i++) {
        char *out = allocate(lengths[i]);
        char *in = allocate(lengths[i]);
        const int previous = (rank + size - 1) % size;
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Recv_init(in, lengths[i], MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                      &requests[0]);
        MPI_Send_init(out, lengths[i], MPI_BYTE, (rank + 1) % size, i, MPI_COMM_WORLD,
                      &requests[1]);
        for (int round = 0; round < 3; round++) {
            fill_pattern(out, lengths[i], 10 * rank + round);
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, statuses);
            EXPECT(has_pattern(in, lengths[i], 10 * previous + round));
            EXPECT(statuses[0].MPI_SOURCE == previous && statuses[0].MPI_TAG == i);
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
        EXPECT(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
    }
}

static void expect_empty(const MPI_Status *status)
{
    EXPECT(status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG);
    EXPECT_EQUAL(count_of(status, MPI_INT), 0);
}

static void an_inactive_request_counts_as_null(void)
{
    MPI_Request request;
    MPI_Status statuses[7] = {0};
    int flags[5];
    int indices[6];
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Request made = request;
    MPI_Cancel(&request);
    MPI_Wait(&request, &statuses[0]);
    MPI_Waitall(1, &request, &statuses[1]);
    MPI_Waitany(1, &request, &indices[0], &statuses[2]);
    MPI_Waitsome(1, &request, &indices[1], &(int){0}, MPI_STATUSES_IGNORE);
    MPI_Test(&request, &flags[0], &statuses[3]);
    MPI_Testall(1, &request, &flags[1], &statuses[4]);
    MPI_Testany(1, &request, &indices[2], &flags[2], MPI_STATUS_IGNORE);
    MPI_Testsome(1, &request, &indices[3], &(int){0}, MPI_STATUSES_IGNORE);
    MPI_Request_get_status_all(1, &request, &flags[3], &statuses[5]);
    MPI_Request_get_status_any(1, &request, &indices[4], &flags[4], &statuses[6]);
    MPI_Request_get_status_some(1, &request, &indices[5], &(int){0}, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 7; i++) {
        expect_empty(&statuses[i]);
        EXPECT(flags[i % 5] && indices[i % 6] == MPI_UNDEFINED);
    }
    EXPECT(request == made);
    MPI_Request_free(&request);
}

static void asking_for_a_status_leaves_a_request_active(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int flag;
    int index;
    int found;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 4, MPI_COMM_SELF, &requests[0]);
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 5, MPI_COMM_SELF, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Request_get_status_any(2, requests, &index, &flag, statuses);
    EXPECT(!flag && index == MPI_UNDEFINED);

    MPI_Ssend(NULL, 0, MPI_INT, 0, 5, MPI_COMM_SELF);
    MPI_Request_get_status_any(2, requests, &index, &flag, statuses);
    EXPECT(flag && index == 1 && statuses[0].MPI_TAG == 5);
    MPI_Request_get_status_some(2, requests, &found, &index, statuses);
    MPI_Request_get_status_all(2, requests, &flag, statuses);
    EXPECT(found == 1 && index == 1 && !flag);

    MPI_Ssend(NULL, 0, MPI_INT, 0, 4, MPI_COMM_SELF);
    MPI_Request_get_status_all(2, requests, &flag, statuses);
    EXPECT(flag && statuses[0].MPI_TAG == 4 && statuses[1].MPI_TAG == 5);
    MPI_Testsome(2, requests, &found, (int[2]){0}, statuses);
    EXPECT(found == 2 && requests[0] == MPI_REQUEST_NULL);
    MPI_Request_free(&requests[1]);
}

void run_cases(void)
{
    RUN(each_start_reads_the_buffer_anew);
    RUN(an_inactive_request_counts_as_null);
    RUN(asking_for_a_status_leaves_a_request_active);
}
