/* The kernels of the collectives that only move data. collectives.c has their rows. */
#include "rows.h"
#include "support.h"

static void prepare_bcast(row_state *state)
{
    state->output = new_buffer(state->size);
    fill_pattern(state->output, state->size, state->rank);
}

static void bcast_step(row_state *state)
{
    MPI_Bcast(state->output, state->size, MPI_BYTE, root(state), MPI_COMM_WORLD);
}

static bool holds_first_roots_data(row_state *state)
{
    return holds_pattern(state->output, state->size, 0);
}

static void *block(const row_state *state, void *blocks, int rank)
{
    return (char *)blocks + (size_t)state->size * rank;
}

/* The block that rank `from` has for rank `to` holds the pattern of from * ranks + to. */
static void prepare_blocks(row_state *state)
{
    state->input = new_buffer((size_t)state->size * state->ranks);
    state->output = new_buffer((size_t)state->size * state->ranks);
    for (int to = 0; to < state->ranks; to++) {
        fill_pattern(block(state, state->input, to), state->size, state->rank * state->ranks + to);
    }
}

static bool holds_blocks_for(const row_state *state, int to)
{
    for (int from = 0; from < state->ranks; from++) {
        const void *received = block(state, state->output, from);
        if (!holds_pattern(received, state->size, from * state->ranks + to)) {
            return false;
        }
    }
    return true;
}

static void allgather_step(row_state *state)
{
    MPI_Allgather(state->input, state->size, MPI_BYTE, state->output, state->size, MPI_BYTE,
                  MPI_COMM_WORLD);
}

static bool holds_first_blocks(row_state *state)
{
    return holds_blocks_for(state, 0);
}

static void alltoall_step(row_state *state)
{
    MPI_Alltoall(state->input, state->size, MPI_BYTE, state->output, state->size, MPI_BYTE,
                 MPI_COMM_WORLD);
}

static bool holds_own_blocks(row_state *state)
{
    return holds_blocks_for(state, state->rank);
}

static void gather_step(row_state *state)
{
    MPI_Gather(state->input, state->size, MPI_BYTE, state->output, state->size, MPI_BYTE,
               root(state), MPI_COMM_WORLD);
}

static bool gather_is_correct(row_state *state)
{
    const bool has_been_root = state->steps > state->rank;
    return !has_been_root || holds_first_blocks(state);
}

static void scatter_step(row_state *state)
{
    MPI_Scatter(state->input, state->size, MPI_BYTE, block(state, state->output, root(state)),
                state->size, MPI_BYTE, root(state), MPI_COMM_WORLD);
}

/* A row of slow steps can end before every rank has been the root. */
static bool scatter_is_correct(row_state *state)
{
    for (; state->steps < state->ranks; state->steps++) {
        scatter_step(state);
    }
    return holds_own_blocks(state);
}

static const int *counts(const row_state *state)
{
    return state->scratch;
}

static const int *places(const row_state *state)
{
    return counts(state) + state->ranks;
}

static void prepare_listed_blocks(row_state *state)
{
    prepare_blocks(state);
    int *numbers = state->scratch = new_buffer(state->ranks * (2 * sizeof *numbers));
    for (int rank = 0; rank < state->ranks; rank++) {
        numbers[rank] = state->size;
        numbers[state->ranks + rank] = rank * state->size;
    }
}

static void gatherv_step(row_state *state)
{
    MPI_Gatherv(state->input, state->size, MPI_BYTE, state->output, counts(state), places(state),
                MPI_BYTE, root(state), MPI_COMM_WORLD);
}

static void allgatherv_step(row_state *state)
{
    MPI_Allgatherv(state->input, state->size, MPI_BYTE, state->output, counts(state), places(state),
                   MPI_BYTE, MPI_COMM_WORLD);
}

static void alltoallv_step(row_state *state)
{
    MPI_Alltoallv(state->input, counts(state), places(state), MPI_BYTE, state->output,
                  counts(state), places(state), MPI_BYTE, MPI_COMM_WORLD);
}

/* A ring in which each rank sends the same to both sides, since libraries differ in which block
 * is which when the two neighbours are one rank. */
static void prepare_ring(row_state *state)
{
    state->input = new_buffer((size_t)state->size * 2);
    state->output = new_buffer((size_t)state->size * 2);
    state->scratch = new_buffer(sizeof(MPI_Comm));
    for (int side = 0; side < 2; side++) {
        fill_pattern(block(state, state->input, side), state->size, state->rank);
    }
    MPI_Cart_create(MPI_COMM_WORLD, 1, &state->ranks, (int[]){true}, false, state->scratch);
}

static void neighbors_step(row_state *state)
{
    MPI_Neighbor_alltoall(state->input, state->size, MPI_BYTE, state->output, state->size, MPI_BYTE,
                          *(MPI_Comm *)state->scratch);
}

static bool finish_ring(row_state *state)
{
    MPI_Comm_free(state->scratch);
    const int below = (state->rank + state->ranks - 1) % state->ranks;
    const int above = (state->rank + 1) % state->ranks;
    return holds_pattern(block(state, state->output, 0), state->size, below) &&
           holds_pattern(block(state, state->output, 1), state->size, above);
}

const row_kernel bcast = {prepare_bcast, bcast_step, holds_first_roots_data, 1};
const row_kernel allgather = {prepare_blocks, allgather_step, holds_first_blocks, 1};
const row_kernel alltoall = {prepare_blocks, alltoall_step, holds_own_blocks, 1};
const row_kernel gather = {prepare_blocks, gather_step, gather_is_correct, 1};
const row_kernel scatter = {prepare_blocks, scatter_step, scatter_is_correct, 1};
const row_kernel gatherv = {prepare_listed_blocks, gatherv_step, gather_is_correct, 1};
const row_kernel allgatherv = {prepare_listed_blocks, allgatherv_step, holds_first_blocks, 1};
const row_kernel alltoallv = {prepare_listed_blocks, alltoallv_step, holds_own_blocks, 1};
const row_kernel neighbors = {prepare_ring, neighbors_step, finish_ring, 1};
