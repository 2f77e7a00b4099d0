/* What shared memory allows among many ranks: rows of the many-rank groups, with steps that make no
 * MPI call. They are named like the rows of bare.c. */
#include "rows.h"
#include "support.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    LINE = 64,
    TILE = 2048,
    ROUND = 256 * 1024,
    /* The padding keeps one tile of all slots from falling in the same sets of a cache. */
    SLOT = ROUND + TILE + LINE
};

static struct {
    /* Adding to it releases what the rank has written, and loading it acquires. */
    atomic_long arrivals;
    _Alignas(2 * LINE) char sums[SLOT];
    char slots[][SLOT];
} * shared;

static long meetings;

void bare_collectives_prepare(int rank, int ranks)
{
    shared = share_memory(rank, sizeof *shared + (size_t)ranks * SLOT);
}

static void meet(const row_state *state)
{
    meetings++;
    atomic_fetch_add_explicit(&shared->arrivals, 1, memory_order_release);
    while (atomic_load_explicit(&shared->arrivals, memory_order_acquire) <
           meetings * state->ranks) {
        sched_yield();
    }
}

static int smaller(int one, int other)
{
    return one < other ? one : other;
}

/* The count is a multiple of 8, which is said so that the compiler uses vectors. With many ranks
 * the additions are much of the time, so the vectors are as wide as the processor's. */
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
add(double *restrict sum, const double *left, const double *right, size_t count)
{
    for (size_t i = 0; i < count / 8 * 8; i++) {
        sum[i] = left[i] + right[i];
    }
}

/* Adds one tile of `ranks` slots from `first` on, in the order of a binary tree. Returns where the
 * sums are: in `sums`, or in the slot if there is only one. */
static const double *add_tile(double *sums, int first, int ranks, int offset, int bytes)
{
    if (ranks == 1) {
        return (const double *)&shared->slots[first][offset];
    }
    int half = 1;
    while (2 * half < ranks) {
        half *= 2;
    }
    _Alignas(LINE) double partial[2][TILE / sizeof(double)];
    const double *left = add_tile(partial[0], first, half, offset, bytes);
    const double *right = add_tile(partial[1], first + half, ranks - half, offset, bytes);
    add(sums, left, right, bytes / sizeof(double));
    return sums;
}

/* Each rank copies its data to its slot, adds its share of all slots, and copies the sums out. */
static void add_by_shares(row_state *state)
{
    for (int at = 0; at < state->size; at += ROUND) {
        const int bytes = smaller(state->size - at, ROUND);
        const int lines = (bytes + LINE - 1) / LINE;
        const int start = lines * state->rank / state->ranks * LINE;
        const int end = lines * (state->rank + 1) / state->ranks * LINE;
        memcpy(shared->slots[state->rank], (char *)state->input + at, bytes);
        meet(state);
        for (int tile = start; tile < end; tile += TILE) {
            double *sums = (double *)&shared->sums[tile];
            add_tile(sums, 0, state->ranks, tile, smaller(end - tile, TILE));
        }
        meet(state);
        memcpy((char *)state->output + at, shared->sums, bytes);
    }
}

/* The root copies in and the others copy out. Two slots take turns, so a round meets only once. */
static void write_once(row_state *state)
{
    for (int at = 0; at < state->size; at += ROUND) {
        const int bytes = smaller(state->size - at, ROUND);
        char *data = (char *)state->output + at;
        char *slot = shared->slots[meetings % 2];
        if (state->rank == root(state)) {
            memcpy(slot, data, bytes);
        }
        meet(state);
        if (state->rank != root(state)) {
            memcpy(data, slot, bytes);
        }
    }
}

const benchmark_row bare_collective_rows[] = {
    {"allreduce 5.6 KB: slots", &allreduce, 5600, .step = add_by_shares},
    {"allreduce 72 KB: slots", &allreduce, 72000, .step = add_by_shares},
    {"allreduce 1.1 MB: slots", &allreduce, 1100000, .step = add_by_shares},
    {"bcast 5.6 KB: slots", &bcast, 5600, .step = write_once},
    {"bcast 72 KB: slots", &bcast, 72000, .step = write_once},
    {"bcast 1.1 MB: slots", &bcast, 1100000, .step = write_once},
    {0},
};
