/* Collective rows, for any number of ranks. Where a collective deals in one block for each rank,
 * the state's size is that of a block. Reductions are sums of doubles. */
#include "rows.h"
#include "support.h"

#include <math.h>
#include <time.h>

static void prepare_nothing(row_state *state)
{
    (void)state;
}

static void barrier_step(row_state *state)
{
    (void)state;
    MPI_Barrier(MPI_COMM_WORLD);
}

/* With the root made late, no rank may leave a barrier before the last has entered it. */
static bool barrier_waits(row_state *state)
{
    if (state->rank == root(state)) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    const double entered = now();
    barrier_step(state);
    const double left = now();
    double last_entered = INFINITY;
    MPI_Allreduce(&entered, &last_entered, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return left >= last_entered;
}

static int doubles(const row_state *state)
{
    return state->size / (int)sizeof(double);
}

/* Whole numbers, whose sum is exact in any order. */
static double term(int rank, size_t index)
{
    return (double)(index + 1) * (rank + 1);
}

static void fill_terms(double *terms, size_t count, int rank)
{
    for (size_t index = 0; index < count; index++) {
        terms[index] = term(rank, index);
    }
}

/* Whether the output holds the sums of the terms of the first `ranks`, from index `first` on. */
static bool holds_sums(const row_state *state, int ranks, size_t first)
{
    const double *sums = state->output;
    const int sum_of_factors = ranks * (ranks + 1) / 2;
    for (int index = 0; index < doubles(state); index++) {
        if (sums[index] != term(0, first + index) * sum_of_factors) {
            return false;
        }
    }
    return true;
}

static void prepare_terms(row_state *state)
{
    state->input = new_buffer(state->size);
    state->output = new_buffer(state->size);
    fill_terms(state->input, doubles(state), state->rank);
}

static bool holds_all_sums(row_state *state)
{
    return holds_sums(state, state->ranks, 0);
}

static void allreduce_step(row_state *state)
{
    MPI_Allreduce(state->input, state->output, doubles(state), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void iallreduce_step(row_state *state)
{
    MPI_Request request;
    MPI_Iallreduce(state->input, state->output, doubles(state), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                   &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void prepare_persistent(row_state *state)
{
    prepare_terms(state);
    state->scratch = new_buffer(sizeof(MPI_Request));
    MPI_Allreduce_init(state->input, state->output, doubles(state), MPI_DOUBLE, MPI_SUM,
                       MPI_COMM_WORLD, MPI_INFO_NULL, state->scratch);
}

static void persistent_step(row_state *state)
{
    MPI_Start(state->scratch);
    MPI_Wait(state->scratch, MPI_STATUS_IGNORE);
}

static bool finish_persistent(row_state *state)
{
    MPI_Request_free(state->scratch);
    return holds_all_sums(state);
}

static void in_place_step(row_state *state)
{
    MPI_Allreduce(MPI_IN_PLACE, state->output, doubles(state), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* The timed steps add zeros, since any other sum would overflow, so this takes one more step. */
static bool in_place_is_correct(row_state *state)
{
    fill_terms(state->output, doubles(state), state->rank);
    in_place_step(state);
    return holds_all_sums(state);
}

static void reduce_step(row_state *state)
{
    MPI_Reduce(state->input, state->output, doubles(state), MPI_DOUBLE, MPI_SUM, root(state),
               MPI_COMM_WORLD);
}

static bool reduce_is_correct(row_state *state)
{
    const bool has_been_root = state->steps > state->rank;
    return !has_been_root || holds_all_sums(state);
}

static void prepare_blocks_of_terms(row_state *state)
{
    state->input = new_buffer((size_t)state->size * state->ranks);
    state->output = new_buffer(state->size);
    fill_terms(state->input, (size_t)doubles(state) * state->ranks, state->rank);
}

static void reduce_scatter_step(row_state *state)
{
    MPI_Reduce_scatter_block(state->input, state->output, doubles(state), MPI_DOUBLE, MPI_SUM,
                             MPI_COMM_WORLD);
}

static bool holds_own_sums(row_state *state)
{
    return holds_sums(state, state->ranks, (size_t)doubles(state) * state->rank);
}

static void prepare_shares(row_state *state)
{
    prepare_blocks_of_terms(state);
    int *counts = state->scratch = new_buffer(state->ranks * sizeof *counts);
    for (int rank = 0; rank < state->ranks; rank++) {
        counts[rank] = doubles(state);
    }
}

static void reduce_scatterv_step(row_state *state)
{
    MPI_Reduce_scatter(state->input, state->output, state->scratch, MPI_DOUBLE, MPI_SUM,
                       MPI_COMM_WORLD);
}

/* Rank 0 waits for nobody in a scan, so the barrier keeps it from queueing many. */
static void scan_step(row_state *state)
{
    MPI_Scan(state->input, state->output, doubles(state), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static bool holds_sums_so_far(row_state *state)
{
    return holds_sums(state, state->rank + 1, 0);
}

static void duplicate_step(row_state *state)
{
    (void)state;
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_free(&copy);
}

static bool duplicate_works(row_state *state)
{
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Allreduce(state->input, state->output, doubles(state), MPI_DOUBLE, MPI_SUM, copy);
    MPI_Comm_free(&copy);
    return holds_all_sums(state);
}

const row_kernel allreduce = {prepare_terms, allreduce_step, holds_all_sums, 1};
const row_kernel duplicate = {prepare_terms, duplicate_step, duplicate_works, 1};
static const row_kernel barrier = {prepare_nothing, barrier_step, barrier_waits, 1};
static const row_kernel iallreduce = {prepare_terms, iallreduce_step, holds_all_sums, 1};
static const row_kernel in_place = {prepare_terms, in_place_step, in_place_is_correct, 1};
static const row_kernel reduce = {prepare_terms, reduce_step, reduce_is_correct, 1};
static const row_kernel reduce_scatter = {prepare_blocks_of_terms, reduce_scatter_step,
                                          holds_own_sums, 1};
static const row_kernel reduce_scatterv = {prepare_shares, reduce_scatterv_step, holds_own_sums, 1};
static const row_kernel scan = {prepare_terms, scan_step, holds_sums_so_far, 1};
static const row_kernel persistent = {prepare_persistent, persistent_step, finish_persistent, 1};

const benchmark_row collective_rows[] = {
    {"barrier", &barrier, .size = 0},
    {"allreduce 8 B", &allreduce, .size = 8},
    {"allreduce 3 KB", &allreduce, .size = 3000},
    {"allreduce 48 KB", &allreduce, .size = 48000},
    {"allreduce 800 KB", &allreduce, .size = 800000},
    {"allreduce 24 MB", &allreduce, .size = 24000000},
    {"allreduce in place 8 B", &in_place, .size = 8},
    {"allreduce in place 800 KB", &in_place, .size = 800000},
    {"iallreduce 8 B", &iallreduce, .size = 8},
    {"iallreduce 800 KB", &iallreduce, .size = 800000},
    {"bcast 8 B", &bcast, .size = 8},
    {"bcast 800 KB", &bcast, .size = 800000},
    {"reduce 8 B", &reduce, .size = 8},
    {"reduce 800 KB", &reduce, .size = 800000},
    {"allgather 8 B", &allgather, .size = 8},
    {"allgather 200 KB", &allgather, .size = 200000},
    {"alltoall 8 B", &alltoall, .size = 8},
    {"alltoall 200 KB", &alltoall, .size = 200000},
    {"reduce-scatter-block 8 B", &reduce_scatter, .size = 8},
    {"reduce-scatter-block 200 KB", &reduce_scatter, .size = 200000},
    {"reduce-scatter 8 B", &reduce_scatterv, .size = 8},
    {"reduce-scatter 200 KB", &reduce_scatterv, .size = 200000},
    {"scan and barrier 8 B", &scan, .size = 8},
    {"scan and barrier 800 KB", &scan, .size = 800000},
    {"persistent allreduce 8 B", &persistent, .size = 8},
    {"persistent allreduce 800 KB", &persistent, .size = 800000},
    {"gather 8 B", &gather, .size = 8},
    {"gather 200 KB", &gather, .size = 200000},
    {"scatter 8 B", &scatter, .size = 8},
    {"scatter 200 KB", &scatter, .size = 200000},
    {"gatherv 8 B", &gatherv, .size = 8},
    {"gatherv 200 KB", &gatherv, .size = 200000},
    {"allgatherv 8 B", &allgatherv, .size = 8},
    {"allgatherv 200 KB", &allgatherv, .size = 200000},
    {"alltoallv 8 B", &alltoallv, .size = 8},
    {"alltoallv 200 KB", &alltoallv, .size = 200000},
    {"neighbor alltoall 8 B", &neighbors, .size = 8},
    {"neighbor alltoall 200 KB", &neighbors, .size = 200000},
    {0},
};

const benchmark_row many_rank_rows[] = {
    {"barrier", &barrier, .size = 0},
    {"allreduce 8 B", &allreduce, .size = 8},
    {"allreduce 5.6 KB", &allreduce, .size = 5600},
    {"allreduce 72 KB", &allreduce, .size = 72000},
    {"allreduce 1.1 MB", &allreduce, .size = 1100000},
    {"allreduce 8 MB", &allreduce, .size = 8000000},
    {"bcast 8 B", &bcast, .size = 8},
    {"bcast 5.6 KB", &bcast, .size = 5600},
    {"bcast 72 KB", &bcast, .size = 72000},
    {"bcast 1.1 MB", &bcast, .size = 1100000},
    {"bcast 8 MB", &bcast, .size = 8000000},
    {"reduce 8 B", &reduce, .size = 8},
    {"reduce 5.6 KB", &reduce, .size = 5600},
    {"reduce 72 KB", &reduce, .size = 72000},
    {"reduce 1.1 MB", &reduce, .size = 1100000},
    {"reduce 8 MB", &reduce, .size = 8000000},
    {"allgather 8 B", &allgather, .size = 8, .divided = true},
    {"allgather 5.6 KB", &allgather, .size = 5600, .divided = true},
    {"allgather 72 KB", &allgather, .size = 72000, .divided = true},
    {"allgather 1.1 MB", &allgather, .size = 1100000, .divided = true},
    {"allgather 8 MB", &allgather, .size = 8000000, .divided = true},
    {"alltoall 8 B", &alltoall, .size = 8, .divided = true},
    {"alltoall 5.6 KB", &alltoall, .size = 5600, .divided = true},
    {"alltoall 72 KB", &alltoall, .size = 72000, .divided = true},
    {"alltoall 1.1 MB", &alltoall, .size = 1100000, .divided = true},
    {"alltoall 8 MB", &alltoall, .size = 8000000, .divided = true},
    {"reduce-scatter-block 8 B", &reduce_scatter, .size = 8, .divided = true},
    {"reduce-scatter-block 5.6 KB", &reduce_scatter, .size = 5600, .divided = true},
    {"reduce-scatter-block 72 KB", &reduce_scatter, .size = 72000, .divided = true},
    {"reduce-scatter-block 1.1 MB", &reduce_scatter, .size = 1100000, .divided = true},
    {"reduce-scatter-block 8 MB", &reduce_scatter, .size = 8000000, .divided = true},
    {"gather 8 B", &gather, .size = 8, .divided = true},
    {"gather 72 KB", &gather, .size = 72000, .divided = true},
    {"gather 1.1 MB", &gather, .size = 1100000, .divided = true},
    {"scatter 8 B", &scatter, .size = 8, .divided = true},
    {"scatter 72 KB", &scatter, .size = 72000, .divided = true},
    {"scatter 1.1 MB", &scatter, .size = 1100000, .divided = true},
    {"alltoallv 8 B", &alltoallv, .size = 8, .divided = true},
    {"alltoallv 72 KB", &alltoallv, .size = 72000, .divided = true},
    {"alltoallv 1.1 MB", &alltoallv, .size = 1100000, .divided = true},
    {0},
};
