#include "distance.h"

#include "support.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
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
    shared_turn = share_memory(rank, sizeof *shared_turn);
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

double distance_between(int core, int other_core)
{
    shared_turn = map_shared(-1, sizeof *shared_turn);
    bind_to_cores(other_core, other_core);
    const pid_t partner = fork();
    if (partner < 0) {
        fail("cannot start a partner");
    }
    if (partner == 0) {
        my_turn = 1;
        distance_measure();
        _exit(EXIT_SUCCESS);
    }
    bind_to_cores(core, core);
    const double distance = distance_measure();
    waitpid(partner, NULL, 0);
    return distance;
}
