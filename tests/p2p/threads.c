/* Several threads of each rank in MPI at once. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    THREADS = 3,
    ROUNDS = 150,
    LONGEST = 30000,
};

static int rank;
static int size;

static void expect(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "rank %d: wrong: %s\n", rank, what);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static void *exchange_and_reduce(void *argument)
{
    MPI_Comm comm = argument;
    int is_main;
    MPI_Is_thread_main(&is_main);
    expect(!is_main, "which thread is the main one");
    int out[LONGEST] = {0};
    int in[LONGEST];
    for (int round = 0; round < ROUNDS; round++) {
        const int count = round % 5 ? 1 + round : LONGEST;
        const int previous = (rank + size - 1) % size;
        out[count - 1] = round + rank;
        MPI_Sendrecv(out, count, MPI_INT, (rank + 1) % size, 0, in, count, MPI_INT, previous, 0,
                     comm, MPI_STATUS_IGNORE);
        expect(in[count - 1] == round + previous, "a message");
        MPI_Request request;
        MPI_Iallreduce(out, in, count, MPI_INT, MPI_MAX, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(in[count - 1] == round + size - 1, "a maximum");
    }
    return NULL;
}

static void *wait_for_main(void *value)
{
    MPI_Recv(value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    return NULL;
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect(provided == MPI_THREAD_MULTIPLE, "the thread level");

    int value = 0;
    pthread_t blocked;
    pthread_create(&blocked, NULL, wait_for_main, &value);
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        pthread_create(&threads[i], NULL, exchange_and_reduce, comms[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
    usleep(20000);
    MPI_Send((int[]){7}, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    pthread_join(blocked, NULL);
    expect(value == 7, "the blocked thread's message");
    MPI_Finalize();
}
