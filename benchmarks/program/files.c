/* File rows: a collective write or read of a cube of doubles, of which each rank has a block.
 *
 * The file is in the working folder, and is not flushed. So the rows time the library and the page
 * cache, and not the disk. */
#include "rows.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    AXES = 3
};

/* This rank's block. In memory it has `ghosts` more cells on each side. */
static struct {
    MPI_File file;
    MPI_Datatype in_memory;
    int sides[AXES];
    int starts[AXES];
    int ghosts;
    size_t cells;
    char path[64];
} block;

static MPI_Datatype part_of(const int *whole, const int *starts)
{
    MPI_Datatype type;
    MPI_Type_create_subarray(AXES, whole, block.sides, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* A cell of the block holds its place in the cube, and a ghost holds 0. */
static double value_of(const row_state *state, size_t cell)
{
    double place = 0;
    double scale = 1;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        const int side = block.sides[axis] + 2 * block.ghosts;
        const int index = (int)(cell % side) - block.ghosts;
        if (index < 0 || index >= block.sides[axis]) {
            return 0;
        }
        place += scale * (block.starts[axis] + index);
        scale *= state->size;
        cell /= side;
    }
    return place;
}

static void write_step(row_state *state)
{
    MPI_File_write_at_all(block.file, 0, state->input, 1, block.in_memory, MPI_STATUS_IGNORE);
}

static void read_step(row_state *state)
{
    MPI_File_read_at_all(block.file, 0, state->output, 1, block.in_memory, MPI_STATUS_IGNORE);
}

static void open_file(const row_state *state)
{
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
    snprintf(block.path, sizeof block.path, "cube-%d.tmp", owner);
    const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    if (MPI_File_open(MPI_COMM_WORLD, block.path, mode, MPI_INFO_NULL, &block.file)) {
        fail("cannot make a file in the working folder");
    }
    MPI_Datatype in_file = part_of((int[]){state->size, state->size, state->size}, block.starts);
    MPI_File_set_view(block.file, 0, MPI_DOUBLE, in_file, "native", MPI_INFO_NULL);
    MPI_Type_free(&in_file);
}

/* Two ranks cut only the axis `first`, and eight cut all three. */
static void make_block(row_state *state, int first, int ghosts)
{
    int grid[AXES] = {0};
    int padded[AXES];
    MPI_Dims_create(state->ranks, AXES, grid);
    block.ghosts = ghosts;
    block.cells = 1;
    for (int i = 0, rank = state->rank; i < AXES; rank /= grid[i++]) {
        const int axis = (first + i) % AXES;
        block.sides[axis] = state->size / grid[i];
        block.starts[axis] = rank % grid[i] * block.sides[axis];
        padded[axis] = block.sides[axis] + 2 * ghosts;
        block.cells *= padded[axis];
    }
    block.in_memory = part_of(padded, (int[]){ghosts, ghosts, ghosts});
    double *input = state->input = new_buffer(block.cells * sizeof(double));
    state->output = new_buffer(block.cells * sizeof(double));
    for (size_t cell = 0; cell < block.cells; cell++) {
        input[cell] = value_of(state, cell);
    }
}

static void write_new_file(row_state *state)
{
    open_file(state);
    write_step(state);
}

static void prepare(row_state *state, int first, int ghosts)
{
    make_block(state, first, ghosts);
    write_new_file(state);
}

static void prepare_slabs(row_state *state)
{
    prepare(state, 0, 0);
}

static void prepare_blocks(row_state *state)
{
    prepare(state, AXES - 1, 0);
}

static void prepare_ghosts(row_state *state)
{
    prepare(state, AXES - 1, 1);
}

static bool file_is_cube(const row_state *state)
{
    FILE *file = fopen(block.path, "rb");
    long count = 0;
    for (double value; file && fread(&value, sizeof value, 1, file) && value == (double)count;) {
        count++;
    }
    if (file) {
        fclose(file);
    }
    return count == (long)state->size * state->size * state->size;
}

static bool is_correct(row_state *state)
{
    MPI_Barrier(MPI_COMM_WORLD);
    bool correct = state->rank > 0 || file_is_cube(state);
    read_step(state);
    const double *output = state->output;
    for (size_t cell = 0; cell < block.cells; cell++) {
        correct &= output[cell] == value_of(state, cell);
    }
    MPI_File_close(&block.file);
    MPI_Type_free(&block.in_memory);
    return correct;
}

/* A checkpoint's size is the side of one rank's block, and the ranks form a cube too. */
static void prepare_first_checkpoint(row_state *state)
{
    int grid[AXES] = {0};
    MPI_Dims_create(state->ranks, AXES, grid);
    if (grid[0] != grid[AXES - 1]) {
        fail("the number of ranks is not a cube");
    }
    state->size *= grid[0];
    make_block(state, AXES - 1, 0);
}

static void prepare_checkpoint(row_state *state)
{
    prepare_first_checkpoint(state);
    write_new_file(state);
}

static double processor_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The sample is the ranks' mean processor time, with that of their waits and system calls. */
static void charge(row_state *state, void (*work)(row_state *))
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = processor_time();
    work(state);
    const double share = (processor_time() - start) / state->ranks;
    MPI_Allreduce(&share, &state->own_sample.seconds, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void replace_file(row_state *state)
{
    MPI_File_close(&block.file);
    write_new_file(state);
}

static void first_step(row_state *state)
{
    charge(state, write_new_file);
}

static void next_step(row_state *state)
{
    charge(state, replace_file);
}

static void overwrite_step(row_state *state)
{
    charge(state, write_step);
}

static const row_kernel first_checkpoint = {prepare_first_checkpoint, first_step, is_correct, 1};
static const row_kernel next_checkpoint = {prepare_checkpoint, next_step, is_correct, 1};
static const row_kernel overwrite = {prepare_checkpoint, overwrite_step, is_correct, 1};
static const row_kernel write_slabs = {prepare_slabs, write_step, is_correct, 1};
static const row_kernel read_slabs = {prepare_slabs, read_step, is_correct, 1};
static const row_kernel write_blocks = {prepare_blocks, write_step, is_correct, 1};
static const row_kernel read_blocks = {prepare_blocks, read_step, is_correct, 1};
static const row_kernel write_ghosts = {prepare_ghosts, write_step, is_correct, 1};
static const row_kernel read_ghosts = {prepare_ghosts, read_step, is_correct, 1};

/* A row's size is the cube's side. */
const benchmark_row file_rows[] = {
    {"write a 32^3 cube in blocks", &write_blocks, .size = 32},
    {"read a 32^3 cube in blocks", &read_blocks, .size = 32},
    {"write a 128^3 cube in blocks", &write_blocks, .size = 128},
    {"read a 128^3 cube in blocks", &read_blocks, .size = 128},
    {"write a 128^3 cube in blocks with ghost cells", &write_ghosts, .size = 128},
    {"read a 128^3 cube in blocks with ghost cells", &read_ghosts, .size = 128},
    {"write a 128^3 cube in slabs", &write_slabs, .size = 128},
    {"read a 128^3 cube in slabs", &read_slabs, .size = 128},
    {0},
};

const benchmark_row crowded_file_rows[] = {
    {"write a 128^3 cube in 8 blocks", &write_blocks, .size = 128},
    {"read a 128^3 cube in 8 blocks", &read_blocks, .size = 128},
    {0},
};

const benchmark_row checkpoint_rows[] = {
    {"the job's first checkpoint, 32^3 a rank", &first_checkpoint, .size = 32},
    {"a later checkpoint, 32^3 a rank", &next_checkpoint, .size = 32},
    {"a later checkpoint, 64^3 a rank", &next_checkpoint, .size = 64},
    {"overwrite an open file, 32^3 a rank", &overwrite, .size = 32},
    {"overwrite an open file, 64^3 a rank", &overwrite, .size = 64},
    {0},
};
