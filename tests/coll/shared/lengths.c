/* Each collective from short to long, among any number of ranks. */
#include "coll/shared/calls.h"

static void check_lengths(MPI_Comm comm)
{
    /* In doubles, of a rank's whole vector. */
    const int lengths[] = {1, 13, 701, 5003, 34001};
    int ranks;
    MPI_Comm_size(comm, &ranks);
    uint64_t seed = ranks;
    for (int i = 0; i < LENGTH_OF(lengths); i++) {
        for (collective which = 0; which < COLLECTIVES; which++) {
            const bool is_one_block = which == BCAST || which == REDUCE || which == ALLREDUCE;
            call c = {.which = which, .comm = comm, .form.mode = (i + which) % 3};
            c.count = is_one_block ? lengths[i] : lengths[i] / ranks + 1;
            c.root = (int)random_between(&seed, 0, ranks - 1);
            c.salt = random_next(&seed);
            check_call(new_call(c));
        }
    }
}

static void results_are_right_among_all_ranks(void)
{
    check_lengths(WORLD);
}

static void results_are_right_among_most_in_another_order(void)
{
    uint64_t seed = rank;
    MPI_Comm comm;
    MPI_Comm_split(WORLD, rank == 1, (int)random_between(&seed, 0, 1000), &comm);
    check_lengths(comm);
    MPI_Comm_free(&comm);
}

void run_cases(void)
{
    RUN(results_are_right_among_all_ranks);
    RUN(results_are_right_among_most_in_another_order);
}
