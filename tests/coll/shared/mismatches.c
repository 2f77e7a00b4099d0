/* One rank's length differs from the others', across the limits of chunks, rounds and algorithms.
 * The ranks that rely on it fail, none waits, and the communicator still works. Three ranks or
 * more.
 */
#include "coll/shared/calls.h"

/* In doubles, of a rank's whole vector: beside the flag, in the pool, divided among the ranks, in
 * two chunks of a broadcast, in two rounds, and in more rounds than a stage has flags. */
static const int lengths[] = {1, 100, 2000, 4100, 33000, 140000};

/* A broadcast's root relies on no one, and its other ranks perhaps only on the root. */
static bool must_fail(const call *c, int odd_rank)
{
    return c->which != BCAST || (rank != c->root && (odd_rank == c->root || odd_rank == rank));
}

/* A barrier that uses no slot, so that all are free afterwards. The messages that would otherwise
 * stand in for one do not tell the whole length. */
static void meet(void)
{
    for (int step = 1; step < size; step++) {
        MPI_Sendrecv(NULL, 0, MPI_INT, (rank + step) % size, 0, NULL, 0, MPI_INT,
                     (rank + size - step) % size, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void check_mismatch(collective which, int usual, int odd, int turn)
{
    const int odd_rank = turn % 2 ? size - 1 : 0;
    const int length = rank == odd_rank ? odd : usual;
    const bool is_cut = which == ALLTOALL || which == REDUCE_SCATTER;
    call c = new_call((call){.which = which,
                             .comm = WORLD,
                             .count = is_cut ? length / size + 1 : length,
                             .salt = turn,
                             .form.mode = turn / 2 % 3});
    note("in mode %d, where rank %d has %d and the others %d", c.form.mode, odd_rank, odd, usual);
    meet();
    const int found = class_of(make_and_complete(&c));
    if (found != MPI_SUCCESS || must_fail(&c, odd_rank)) {
        EXPECT(found == MPI_ERR_COUNT || found == MPI_ERR_TRUNCATE);
        EXPECT(c.in[c.in_count] == UNWRITTEN);
    } else {
        expect_result(&c);
    }
    free_call(&c);
    check_call(new_call(
        (call){.which = which, .comm = WORLD, .count = 50, .salt = turn, .form.mode = turn % 3}));
}

static void check_pairs(collective which)
{
    int turn = 0;
    for (int usual = 0; usual < LENGTH_OF(lengths); usual++) {
        for (int odd = 0; odd < LENGTH_OF(lengths); odd++) {
            const int more = usual == odd ? size : 0;
            check_mismatch(which, lengths[usual], lengths[odd] + more, turn++);
            check_mismatch(which, lengths[usual], lengths[odd] + more, turn++);
        }
        turn += 2;
    }
}

static void in_a_broadcast(void)
{
    check_pairs(BCAST);
}

static void in_an_allreduce(void)
{
    check_pairs(ALLREDUCE);
}

static void in_a_reduce_scatter(void)
{
    check_pairs(REDUCE_SCATTER);
}

/* Among more ranks, the two algorithms would wait for each other before either had read a slot. */
static void in_an_allgather(void)
{
    if (size <= 8) {
        check_pairs(ALLGATHER);
    }
}

static void in_an_alltoall(void)
{
    check_pairs(ALLTOALL);
}

/* Rank 1 finds rank 0's slot, which has nothing for it and so is not its to release. */
static void in_an_alltoallv_where_a_rank_sends_nothing(void)
{
    int sent[MOST_RANKS];
    int expected[MOST_RANKS];
    int places[MOST_RANKS];
    int out[MOST_RANKS] = {0};
    int in[MOST_RANKS];
    for (int peer = 0; peer < size; peer++) {
        sent[peer] = rank != 0 || peer != 1;
        expected[peer] = 1;
        places[peer] = peer;
    }
    for (int turn = 0; turn < 70; turn++) {
        meet();
        const int error =
            MPI_Alltoallv(out, sent, places, MPI_INT, in, expected, places, MPI_INT, WORLD);
        EXPECT_EQUAL(class_of(error), rank == 1 ? MPI_ERR_COUNT : MPI_SUCCESS);
    }
}

/* Each rank first uses up its slots, in broadcasts that the others join only afterwards. */
static void where_messages_serve_instead_of_slots(void)
{
    enum {
        HELD = 100
    };
    MPI_Comm comms[MOST_RANKS];
    static MPI_Request requests[MOST_RANKS][HELD];
    static char bytes[MOST_RANKS][HELD];
    for (int root = 0; root < size; root++) {
        MPI_Comm_dup(WORLD, &comms[root]);
    }
    for (int i = 0; i < HELD; i++) {
        MPI_Ibcast(&bytes[rank][i], 1, MPI_CHAR, rank, comms[rank], &requests[rank][i]);
    }
    const collective kinds[] = {BCAST, ALLREDUCE, REDUCE_SCATTER, ALLGATHER, ALLTOALL};
    for (int turn = 0; turn < 2 * LENGTH_OF(kinds); turn++) {
        check_mismatch(kinds[turn / 2], 100, 101 + size, turn);
    }
    for (int root = 0; root < size; root++) {
        for (int i = 0; root != rank && i < HELD; i++) {
            MPI_Ibcast(&bytes[root][i], 1, MPI_CHAR, root, comms[root], &requests[root][i]);
        }
    }
    for (int root = 0; root < size; root++) {
        MPI_Waitall(HELD, requests[root], MPI_STATUSES_IGNORE);
        MPI_Comm_free(&comms[root]);
    }
}

void run_cases(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    RUN(in_a_broadcast);
    RUN(in_an_allreduce);
    RUN(in_a_reduce_scatter);
    RUN(in_an_allgather);
    RUN(in_an_alltoallv_where_a_rank_sends_nothing);
    RUN(in_an_alltoall);
    RUN(where_messages_serve_instead_of_slots);
}
