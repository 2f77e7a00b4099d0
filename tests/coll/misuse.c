/* Wrong arguments of collectives give their class and a message, and no rank is left waiting.
 * Three ranks or more. */
#include "coll/arena.h"

#define WORLD MPI_COMM_WORLD

static int data[4 * MOST_RANKS];
static int other[4 * MOST_RANKS];
static int ones[MOST_RANKS];
static int places[MOST_RANKS];
static MPI_Datatype ints[MOST_RANKS];

static void reset(void)
{
    for (int i = 0; i < size; i++) {
        ones[i] = 1;
        places[i] = i;
        ints[i] = MPI_INT;
    }
}

static void expect_usable(void)
{
    int sum = 0;
    EXPECT_EQUAL(MPI_Scan(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    EXPECT_EQUAL(sum, rank + 1);
}

/* Each rank names itself as the root, so all fail before anything is sent. */
static void arrays(void)
{
    MPI_Request request;
    reset();
    EXPECT_ERROR(MPI_Gatherv(data, 1, MPI_INT, other, NULL, places, MPI_INT, rank, WORLD),
                 MPI_ERR_ARG, "recvcounts is a null");
    EXPECT_ERROR(MPI_Scatterv(data, ones, NULL, MPI_INT, other, 1, MPI_INT, rank, WORLD),
                 MPI_ERR_ARG, "displs is a null");
    EXPECT_ERROR(MPI_Allgatherv(data, 1, MPI_INT, NULL, ones, places, MPI_INT, WORLD),
                 MPI_ERR_BUFFER, "recvbuf is a null");
    EXPECT_ERROR(MPI_Allgatherv(data, 1, MPI_INT, other, ones, places, MPI_DATATYPE_NULL, WORLD),
                 MPI_ERR_TYPE, "recvtype");
    EXPECT_ERROR(MPI_Alltoallw(data, ones, places, NULL, other, ones, places, ints, WORLD),
                 MPI_ERR_ARG, "sendtypes is a null");
    ints[2] = MPI_DATATYPE_NULL;
    EXPECT_ERROR(
        MPI_Ialltoallw(data, ones, places, ints, other, ones, places, ints, WORLD, &request),
        MPI_ERR_TYPE, "sendtypes[2]");
    ones[1] = -7;
    EXPECT_ERROR(MPI_Alltoallv(data, ones, places, MPI_INT, other, ones, places, MPI_INT, WORLD),
                 MPI_ERR_COUNT, "sendcounts[1] is -7");
    EXPECT_ERROR(MPI_Reduce_scatter(data, other, ones, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT,
                 "recvcounts[1] is -7");
    EXPECT_ERROR(MPI_Reduce_scatter(data, other, NULL, MPI_INT, MPI_SUM, WORLD), MPI_ERR_ARG,
                 "recvcounts is a null");

    const MPI_Count huge[MOST_RANKS] = {1, INT64_MAX};
    const MPI_Aint far[MOST_RANKS] = {INT64_MAX / 2};
    EXPECT_ERROR(MPI_Reduce_scatter_c(data, other, huge, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT,
                 "limit");
    EXPECT_ERROR(MPI_Allgatherv_c(data, 1, MPI_INT, other, huge, far, MPI_INT, WORLD), MPI_ERR_ARG,
                 "displs[0]");
    EXPECT_ERROR(MPI_Barrier_init(WORLD, (MPI_Info)WORLD, &request), MPI_ERR_INFO, "info");
    expect_usable();
}

static void buffers(void)
{
    reset();
    const int next = (rank + 1) % size;
    EXPECT_ERROR(MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, other, 1, MPI_INT, next, WORLD),
                 MPI_ERR_BUFFER, "sendbuf is MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Scatter(data, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, next, WORLD),
                 MPI_ERR_BUFFER, "recvbuf is MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Scatterv(MPI_IN_PLACE, ones, places, MPI_INT, data, 1, MPI_INT, rank, WORLD),
                 MPI_ERR_BUFFER, "sendbuf is MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Gather(data + rank, 1, MPI_INT, data, 1, MPI_INT, rank, WORLD), MPI_ERR_BUFFER,
                 "are both");
    EXPECT_ERROR(MPI_Scatter(data, 1, MPI_INT, data + rank, 1, MPI_INT, rank, WORLD),
                 MPI_ERR_BUFFER, "are both");
    EXPECT_ERROR(MPI_Scatterv(data, ones, places, MPI_INT, data + rank, 1, MPI_INT, rank, WORLD),
                 MPI_ERR_BUFFER, "are both");
    EXPECT_ERROR(MPI_Allgather(data + rank, 1, MPI_INT, data, 1, MPI_INT, WORLD), MPI_ERR_BUFFER,
                 "are both");
    EXPECT_ERROR(MPI_Allgatherv(data + rank, 1, MPI_INT, data, ones, places, MPI_INT, WORLD),
                 MPI_ERR_BUFFER, "are both");
    EXPECT_ERROR(MPI_Alltoallv(data, ones, places, MPI_INT, data, ones, places, MPI_INT, WORLD),
                 MPI_ERR_BUFFER, "are both");
    EXPECT_ERROR(MPI_Reduce_scatter(data, data, ones, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER,
                 "are both");
    EXPECT_ERROR(MPI_Exscan(data, data, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "are both");
    expect_usable();
}

static void communicators(void)
{
    reset();
    uint64_t seed = 1;
    arena a = new_arena(TWO_GROUPS, &seed);
    EXPECT_ERROR(MPI_Scan(data, other, 1, MPI_INT, MPI_SUM, a.comm), MPI_ERR_COMM, "intercomm");
    EXPECT_ERROR(MPI_Exscan(data, other, 1, MPI_INT, MPI_SUM, a.comm), MPI_ERR_COMM, "intercomm");
    EXPECT_ERROR(MPI_Bcast(data, 1, MPI_INT, a.other_size, a.comm), MPI_ERR_ROOT, "MPI_ROOT");
    EXPECT_ERROR(MPI_Bcast(data, 1, MPI_INT, MPI_ROOT, WORLD), MPI_ERR_ROOT, "root is");
    EXPECT_ERROR(MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, a.comm), MPI_ERR_BUFFER,
                 "MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Reduce_scatter(MPI_IN_PLACE, data, ones, MPI_INT, MPI_SUM, a.comm),
                 MPI_ERR_BUFFER, "MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, data, 1, MPI_INT, 0, a.comm), MPI_ERR_BUFFER,
                 "MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Neighbor_alltoall(data, 1, MPI_INT, other, 1, MPI_INT, WORLD),
                 MPI_ERR_TOPOLOGY, "no topology");
    EXPECT_EQUAL(MPI_Barrier(a.comm), MPI_SUCCESS);
    MPI_Comm_free(&a.comm);

    a = new_arena(GRID, &seed);
    EXPECT_ERROR(MPI_Neighbor_allgather(MPI_IN_PLACE, 1, MPI_INT, other, 1, MPI_INT, a.comm),
                 MPI_ERR_BUFFER, "MPI_IN_PLACE");
    MPI_Comm_free(&a.comm);
}

static void expect_mismatch(form *f, int error, bool should_fail)
{
    error = error ? error : complete(f);
    const int found = class_of(error);
    EXPECT(should_fail ? found == MPI_ERR_TRUNCATE || found == MPI_ERR_COUNT : !error);
    free_form(f);
}

/* One rank's count differs. Every rank whose result rests on that rank's data gets an error. */
static void lengths_that_disagree(void)
{
    reset();
    for (int round = 0; round < 6; round++) {
        form f = {.mode = round % 3, .request = MPI_REQUEST_NULL};
        const int odd = round < 3 ? 1 : 3;
        const int first = rank == 0 ? odd : 2;
        note("in round %d", round);
        expect_mismatch(&f, CALL(&f, Bcast, bcast, data, first, MPI_INT, 0, WORLD), rank > 0);
        expect_mismatch(
            &f, CALL(&f, Scatter, scatter, data, odd, MPI_INT, other, 2, MPI_INT, 0, WORLD), true);
        expect_mismatch(
            &f, CALL(&f, Allgather, allgather, data, first, MPI_INT, other, 2, MPI_INT, WORLD),
            true);
        expect_mismatch(
            &f, CALL(&f, Alltoall, alltoall, data, first, MPI_INT, other, 2, MPI_INT, WORLD), true);
        const int own = rank == 1 ? odd : 2;
        expect_mismatch(&f,
                        CALL(&f, Gather, gather, data, own, MPI_INT, other, 2, MPI_INT, 0, WORLD),
                        rank == 0);
        EXPECT(MPI_Barrier(WORLD) == MPI_SUCCESS);
    }
    const int error = MPI_Gatherv(data, rank != 1, MPI_INT, other, ones, places, MPI_INT, 0, WORLD);
    EXPECT_EQUAL(class_of(error), rank == 0 ? MPI_ERR_COUNT : MPI_SUCCESS);
    expect_usable();
}

/* Between hosts a short block travels otherwise than a long one, and the two ends may differ in
 * which it is. */
static void one_end_takes_a_long_block_for_a_short_one(void)
{
    enum {
        LONG = 100
    };
    static int blocks[LONG + MOST_RANKS];
    static int mine[LONG];
    const int last = size - 1;
    for (int round = 0; round < 6; round++) {
        form f = {.mode = round % 3, .request = MPI_REQUEST_NULL};
        reset();
        ones[last] = round < 3 ? LONG : 1;
        const int own = rank == last && round >= 3 ? LONG : 1;
        note("in round %d", round);
        expect_mismatch(&f,
                        CALL_AS(&f, , Gatherv, gatherv, mine, own, MPI_INT, blocks, ones, places,
                                MPI_INT, 0, WORLD),
                        rank == 0);
        expect_mismatch(&f,
                        CALL_AS(&f, , Scatterv, scatterv, blocks, ones, places, MPI_INT, mine, own,
                                MPI_INT, 0, WORLD),
                        rank == last);
    }
    expect_usable();
}

void run_cases(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    RUN(arrays);
    RUN(buffers);
    RUN(communicators);
    RUN(lengths_that_disagree);
    RUN(one_end_takes_a_long_block_for_a_short_one);
}
