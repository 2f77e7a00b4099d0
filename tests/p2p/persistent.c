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

void run_cases(void)
{
    RUN(each_start_reads_the_buffer_anew);
}
