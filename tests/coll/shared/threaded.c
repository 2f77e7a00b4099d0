/* Threads share their rank's slots, and each runs collectives on a communicator of its own. */
#include "coll/shared/calls.h"

#include <pthread.h>

enum {
    THREADS = 4,
    CALLS = 100,
    LONGEST = 40000,
};

int thread_level = MPI_THREAD_MULTIPLE;

typedef struct {
    pthread_t thread;
    MPI_Comm comm;
    uint64_t seed;
} worker;

static void *run_collectives(void *argument)
{
    worker *w = argument;
    for (int i = 0; i < CALLS; i++) {
        check_call(draw_call(w->comm, i % 3, i % 10 == 0 ? LONGEST : LONGEST / 20, &w->seed));
    }
    return NULL;
}

static void each_thread_gets_its_own_results(void)
{
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i].seed = i;
        MPI_Comm_split(WORLD, 0, (rank + i) % size, &workers[i].comm);
    }
    for (int i = 0; i < THREADS; i++) {
        worker *w = &workers[(i + rank) % THREADS];
        EXPECT_EQUAL(pthread_create(&w->thread, NULL, run_collectives, w), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        MPI_Comm_free(&workers[i].comm);
    }
}

void run_cases(void)
{
    RUN(each_thread_gets_its_own_results);
}
