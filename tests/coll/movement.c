/* The collectives that only move data, in both forms. Each rank describes the same ints its own
 * way. */
#include "support/ranks.h"

#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum {
    ROUNDS = 72,
    GAP = -1,
};

/* Room for some blocks of ints, every `stride` ints, and the count and type of one block. */
typedef struct {
    int *data;
    int stride;
    int length;
    int blocks;
    int count;
    MPI_Datatype type;
} array;

static array new_array(int blocks, int length, uint64_t *own_seed)
{
    array a = {.stride = (int)random_between(own_seed, 1, 2), .length = length, .blocks = blocks};
    const bool as_one = random_between(own_seed, 0, 1);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, a.stride * (MPI_Aint)sizeof(int), &spaced);
    MPI_Type_contiguous(as_one ? length : 1, spaced, &a.type);
    MPI_Type_commit(&a.type);
    MPI_Type_free(&spaced);
    a.count = as_one ? 1 : length;

    const size_t total = (size_t)blocks * length * a.stride;
    a.data = allocate(total * sizeof(int));
    for (size_t i = 0; i < total; i++) {
        a.data[i] = GAP;
    }
    return a;
}

static int value_of(int from, int to, int position)
{
    return (position * size + from) * size + to;
}

static void fill_block(array *a, int block, int from, int to)
{
    for (int i = 0; i < a->length; i++) {
        a->data[(block * a->length + i) * a->stride] = value_of(from, to, i);
    }
}

static void expect_block(const array *a, int block, int from, int to)
{
    const int *data = a->data + block * a->length * a->stride;
    for (int i = 0; i < a->length * a->stride; i++) {
        EXPECT_EQUAL(data[i], i % a->stride ? GAP : value_of(from, to, i / a->stride));
    }
}

typedef struct {
    int length;
    int root;
    bool in_place;
    bool blocking;
    uint64_t *own_seed;
} trial;

static void check_bcast(trial t)
{
    array a = new_array(1, t.length * size, t.own_seed);
    if (rank == t.root) {
        fill_block(&a, 0, t.root, 0);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    if (t.blocking) {
        MPI_Bcast(a.data, a.count, a.type, t.root, WORLD);
    } else {
        MPI_Ibcast(a.data, a.count, a.type, t.root, WORLD, &request);
    }
    MPI_Type_free(&a.type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_block(&a, 0, t.root, 0);
}

/* An allgather is an alltoall in which each rank has one block, meant for rank 0. */
static void check_exchange(trial t, bool alltoall)
{
    array out = new_array(alltoall ? size : 1, t.length, t.own_seed);
    array in = new_array(size, t.length, t.own_seed);
    for (int to = 0; to < out.blocks; to++) {
        fill_block(t.in_place ? &in : &out, t.in_place && !alltoall ? rank : to, rank, to);
    }
    const void *data = t.in_place ? MPI_IN_PLACE : out.data;
    const int count = t.in_place ? -1 : out.count;
    MPI_Datatype type = t.in_place ? MPI_DATATYPE_NULL : out.type;
    MPI_Request request = MPI_REQUEST_NULL;
    if (t.blocking) {
        (alltoall ? MPI_Alltoall : MPI_Allgather)(data, count, type, in.data, in.count, in.type,
                                                  WORLD);
    } else {
        (alltoall ? MPI_Ialltoall : MPI_Iallgather)(data, count, type, in.data, in.count, in.type,
                                                    WORLD, &request);
    }
    MPI_Type_free(&out.type);
    MPI_Type_free(&in.type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int from = 0; from < size; from++) {
        expect_block(&in, from, from, alltoall ? rank : 0);
    }
}

static void blocks_arrive_as_in_the_model(void)
{
    const int most[] = {1, 3, 9, 40, 300, 2000, 6000, 200000 / size};
    uint64_t seed = size;
    uint64_t own_seed = 100 + rank;
    for (int round = 0; round < ROUNDS; round++) {
        trial t = {.own_seed = &own_seed};
        t.length = (int)random_between(&seed, most[round % 8] / 2, most[round % 8]);
        t.root = (int)random_between(&seed, 0, size - 1);
        t.in_place = random_between(&seed, 0, 1);
        t.blocking = random_between(&seed, 0, 1);
        note("in round %d, with %d ints", round, t.length);
        if (round % 3 == 0) {
            check_bcast(t);
        } else {
            check_exchange(t, round % 3 == 1);
        }
        release_memory();
    }
}

/* The late rank comes only once all the others have found the barrier unfinished. */
static void nobody_leaves_a_barrier_before_all_have_come(void)
{
    for (int late = 0; late < size; late++) {
        MPI_Request barrier;
        int done = false;
        if (rank == late) {
            for (int i = 1; i < size; i++) {
                MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, late, WORLD, MPI_STATUS_IGNORE);
            }
        }
        MPI_Ibarrier(WORLD, &barrier);
        for (int i = 0; rank != late && i < 10; i++) {
            MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
            EXPECT(!done);
            usleep(100);
        }
        if (rank != late) {
            MPI_Send(NULL, 0, MPI_INT, late, late, WORLD);
        }
        MPI_Wait(&barrier, MPI_STATUS_IGNORE);
    }
}

void run_cases(void)
{
    RUN(blocks_arrive_as_in_the_model);
    RUN(nobody_leaves_a_barrier_before_all_have_come);
}
