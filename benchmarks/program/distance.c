#include "distance.h"

#include "support.h"

#include <fcntl.h>
#include <math.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BATCHES = 4,
    ROUND_TRIPS = 40
};

/* On a page that both ranks map. Rank 0 moves when it is even, and rank 1 when it is odd.
 * It orders no other memory. */
static atomic_ulong *shared_turn;
static unsigned long my_turn;

void distance_prepare(int rank)
{
    char name[64];
    snprintf(name, sizeof name, "/weft-benchmark-%d", (int)getpid());
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);

    const int file = shm_open(name, O_RDWR | O_CREAT, 0600);
    MPI_Barrier(MPI_COMM_WORLD);
    shm_unlink(name);
    if (file < 0 || ftruncate(file, sizeof *shared_turn) != 0) {
        fail("cannot make a shared page");
    }
    shared_turn = mmap(NULL, sizeof *shared_turn, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared_turn == MAP_FAILED) {
        fail("cannot map the shared page");
    }
    close(file);
    my_turn = (unsigned long)rank;
}

static void take_turn(void)
{
    while (atomic_load_explicit(shared_turn, memory_order_relaxed) != my_turn) {
    }
    atomic_store_explicit(shared_turn, my_turn + 1, memory_order_relaxed);
    my_turn += 2;
}

double distance_measure(void)
{
    /* The fastest batch is the one that no interrupt, and no late partner, disturbed. */
    double fastest = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        const double start = now();
        for (int trip = 0; trip < ROUND_TRIPS; trip++) {
            take_turn();
        }
        fastest = fmin(fastest, now() - start);
    }
    return fastest / (2 * ROUND_TRIPS);
}
