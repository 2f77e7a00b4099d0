/* Rank 1 receives long messages whose RTS has come already, and works before it waits for each. */
#include "support/ranks.h"

#include <unistd.h>

enum {
    BYTES = 1 << 20,
    ROUNDS = 4,
};

static void start_receive(int round, char *data, MPI_Request *request)
{
    MPI_Message message;
    if (round == 2) {
        MPI_Mprobe(0, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(data, BYTES, MPI_BYTE, &message, request);
        return;
    }
    MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (round == 3) {
        MPI_Recv_init(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, request);
        MPI_Start(request);
    } else {
        MPI_Irecv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, request);
    }
}

static void long_messages_arrive_during_work(void)
{
    char *data = allocate(BYTES);
    MPI_Request request = MPI_REQUEST_NULL;
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0) {
            fill_pattern(data, BYTES, round);
            MPI_Send(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        } else {
            start_receive(round, data, &request);
            usleep(10000);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            EXPECT(has_pattern(data, BYTES, round));
        }
    }
    if (rank == 1) {
        MPI_Request_free(&request);
    }
}

void run_cases(void)
{
    RUN(long_messages_arrive_during_work);
}
