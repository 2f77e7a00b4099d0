/* One-sided accesses from rank 0 to rank 1, each with the call that completes it. Rank 1 waits in
 * MPI meanwhile. The window is from MPI_Win_allocate, unless the row says that it is created. */
#include "rows.h"
#include "support.h"

#include <stdint.h>
#include <string.h>

static MPI_Win win;
static void *memory;

static void prepare_buffers(row_state *state)
{
    state->input = new_buffer(state->size);
    state->output = new_buffer(state->size);
    fill_pattern(state->input, state->size, state->rank);
}

static void prepare_fenced(row_state *state)
{
    prepare_buffers(state);
    MPI_Win_allocate(state->size + 64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    memset(memory, 0, state->size + 64);
    MPI_Win_fence(0, win);
}

static void prepare_locked(row_state *state)
{
    prepare_fenced(state);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock_all(0, win);
}

static void prepare_created(row_state *state)
{
    prepare_buffers(state);
    memory = state->scratch = new_buffer(state->size);
    MPI_Win_create(memory, state->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
}

static void fill_window(const row_state *state)
{
    fill_pattern(memory, state->size, state->rank);
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void prepare_filled(row_state *state)
{
    prepare_locked(state);
    fill_window(state);
}

static void prepare_created_filled(row_state *state)
{
    prepare_created(state);
    fill_window(state);
}

static void prepare_addends(row_state *state)
{
    prepare_locked(state);
    double *addends = state->input;
    for (size_t i = 0; i < state->size / sizeof(double); i++) {
        addends[i] = (double)(i % 7 + 1);
    }
}

static void put_step(row_state *state)
{
    if (state->rank == 0) {
        MPI_Put(state->input, state->size, MPI_BYTE, 1, 0, state->size, MPI_BYTE, win);
        MPI_Win_flush(1, win);
    }
}

static void get_step(row_state *state)
{
    if (state->rank == 0) {
        MPI_Get(state->output, state->size, MPI_BYTE, 1, 0, state->size, MPI_BYTE, win);
        MPI_Win_flush(1, win);
    }
}

static void accumulate_step(row_state *state)
{
    const int count = state->size / (int)sizeof(double);
    if (state->rank == 0) {
        MPI_Accumulate(state->input, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, MPI_SUM, win);
        MPI_Win_flush(1, win);
    }
}

static void add_one(row_state *state)
{
    const int64_t one = 1;
    MPI_Fetch_and_op(&one, state->output, MPI_INT64_T, 1, 0, MPI_SUM, win);
    MPI_Win_flush(1, win);
}

static void add_alone(row_state *state)
{
    if (state->rank == 0) {
        add_one(state);
    }
}

static void fence_step(row_state *state)
{
    const int other = 1 - state->rank;
    MPI_Put(state->input, state->size, MPI_BYTE, other, 0, state->size, MPI_BYTE, win);
    MPI_Win_fence(0, win);
}

/* Checking the result, and freeing the window */

static bool free_window(bool correct)
{
    MPI_Win_free(&win);
    return correct;
}

static void unlock(void)
{
    MPI_Win_sync(win);
    MPI_Win_unlock_all(win);
}

static bool was_put(row_state *state)
{
    unlock();
    return free_window(state->rank == 0 || holds_pattern(memory, state->size, 0));
}

static bool was_got(row_state *state)
{
    unlock();
    return free_window(state->rank == 1 || holds_pattern(state->output, state->size, 1));
}

static bool was_summed(row_state *state)
{
    unlock();
    const double *sums = memory;
    bool correct = true;
    for (size_t i = 0; state->rank == 1 && i < state->size / sizeof(double); i++) {
        correct &= sums[i] == (double)state->steps * (double)(i % 7 + 1);
    }
    return free_window(correct);
}

static bool counted_one(row_state *state)
{
    unlock();
    return free_window(state->rank == 1 || *(int64_t *)state->output == state->steps - 1);
}

static bool counted_both(row_state *state)
{
    unlock();
    return free_window(state->rank == 0 || *(int64_t *)memory == 2 * state->steps);
}

static bool was_exchanged(row_state *state)
{
    return free_window(holds_pattern(memory, state->size, 1 - state->rank));
}

static const row_kernel put = {prepare_locked, put_step, was_put, 1};
static const row_kernel get = {prepare_filled, get_step, was_got, 1};
static const row_kernel accumulate = {prepare_addends, accumulate_step, was_summed, 1};
static const row_kernel counter = {prepare_locked, add_alone, counted_one, 1};
static const row_kernel shared_counter = {prepare_locked, add_one, counted_both, 1};
static const row_kernel fence = {prepare_fenced, fence_step, was_exchanged, 1};
static const row_kernel created_put = {prepare_created, put_step, was_put, 1};
static const row_kernel created_get = {prepare_created_filled, get_step, was_got, 1};

const benchmark_row one_sided_rows[] = {
    {"put 8 B", &put, .size = 8},
    {"put 800 KB", &put, .size = 800000},
    {"get 8 B", &get, .size = 8},
    {"get 800 KB", &get, .size = 800000},
    {"accumulate 8 B", &accumulate, .size = 8},
    {"accumulate 800 KB", &accumulate, .size = 800000},
    {"fetch-and-add", &counter, .size = 8},
    {"fetch-and-add from both ranks", &shared_counter, .size = 8},
    {"puts of 8 B and a fence", &fence, .size = 8},
    {"puts of 800 KB and a fence", &fence, .size = 800000},
    {"put 8 B, created window", &created_put, .size = 8},
    {"put 800 KB, created window", &created_put, .size = 800000},
    {"get 8 B, created window", &created_get, .size = 8},
    {"get 800 KB, created window", &created_get, .size = 800000},
    {0},
};
