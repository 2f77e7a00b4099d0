/* Barriers, on one group and on two. */
#include "coll/arena.h"

#include <unistd.h>

static bool is_peer(const arena *a, int world_rank)
{
    for (int i = 0; i < a->in_degree; i++) {
        if (a->in[i].from == world_rank) {
            return true;
        }
    }
    return false;
}

/* The late rank comes only once all the others have found the barrier unfinished. */
static void check_with_late_rank(const arena *a, form *f, int late, int tag)
{
    for (int i = 1; rank == late && i < size; i++) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (f->mode == PERSISTENT) {
        MPI_Start(&f->request);
    } else {
        MPI_Ibarrier(a->comm, &f->request);
    }
    for (int i = 0; rank != late && is_peer(a, late) && i < 10; i++) {
        int done;
        MPI_Test(&f->request, &done, MPI_STATUS_IGNORE);
        EXPECT(!done);
        usleep(100);
    }
    if (rank != late) {
        MPI_Send(NULL, 0, MPI_INT, late, tag, MPI_COMM_WORLD);
    }
    MPI_Wait(&f->request, MPI_STATUS_IGNORE);
}

static void nobody_leaves_a_barrier_before_all_its_peers_have_come(void)
{
    uint64_t seed = size;
    for (arena_kind kind = WHOLE; kind <= TWO_GROUPS; kind++) {
        arena a = new_arena(kind, &seed);
        form forms[] = {{.mode = NONBLOCKING}, {.mode = PERSISTENT}};
        MPI_Barrier_init(a.comm, MPI_INFO_NULL, &forms[1].request);
        for (int turn = 0; turn < 2 * size; turn++) {
            check_with_late_rank(&a, &forms[turn % 2], turn / 2, turn);
            MPI_Barrier(a.comm);
        }
        free_form(&forms[1]);
        MPI_Comm_free(&a.comm);
    }
}

/* The standard forbids it, but other libraries allow it, and mpi4py's tests do it. */
static void a_barrier_may_overtake_a_nonblocking_collective(void)
{
    MPI_Request request;
    int sum = 1;
    if (rank == 0) {
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 0) {
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(sum, size);
}

void run_cases(void)
{
    RUN(a_barrier_may_overtake_a_nonblocking_collective);
    RUN(nobody_leaves_a_barrier_before_all_its_peers_have_come);
}
