/* Allocated windows use the space of freed ones. A host's shared memory is one file, so a limit on
 * the size of files shows whether they do. */
#include "support/ranks.h"

#include <sys/resource.h>

enum {
    MEBIBYTE = 1 << 20,
    SEGMENT_A_RANK = 8 * MEBIBYTE, /* more than a rank's share of the file before any window */
    LIVE = 4,
    ROUNDS = 120,
};

typedef struct {
    MPI_Win win;
    char *base;
    size_t bytes;
    uint64_t seed;
} filled;

static void limit_windows_to(size_t bytes_a_rank)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = size * (SEGMENT_A_RANK + bytes_a_rank);
    EXPECT_EQUAL(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static filled make_window(MPI_Comm comm, size_t bytes, int round)
{
    filled made = {.bytes = bytes, .seed = round * size + rank};
    MPI_Win_allocate((MPI_Aint)bytes, 1, MPI_INFO_NULL, comm, &made.base, &made.win);
    fill_pattern(made.base, bytes, made.seed);
    /* A lock that began as an earlier window's data would not be free. */
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, made.win);
    MPI_Win_unlock(0, made.win);
    return made;
}

static void free_window(filled *freed)
{
    EXPECT(has_pattern(freed->base, freed->bytes, freed->seed));
    MPI_Win_free(&freed->win);
}

static void a_window_may_replace_an_older_one_without_end(void)
{
    limit_windows_to((size_t)2 * MEBIBYTE);
    filled old = make_window(MPI_COMM_WORLD, MEBIBYTE / 2, 0);
    for (int round = 1; round < ROUNDS / 2; round++) {
        note("round %d", round);
        const filled next = make_window(MPI_COMM_WORLD, MEBIBYTE / 2, round);
        free_window(&old);
        old = next;
    }
    free_window(&old);
}

/* Each rank reserves the windows of its own MPI_COMM_SELF, while the others do the same. */
static void windows_of_any_size_and_ranks_are_freed_in_any_order(void)
{
    limit_windows_to((size_t)LIVE * MEBIBYTE);
    uint64_t state = 3;
    filled live[LIVE] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        note("round %d", round);
        filled *slot = &live[random_between(&state, 0, LIVE - 1)];
        MPI_Comm comm = random_between(&state, 0, 2) ? MPI_COMM_SELF : MPI_COMM_WORLD;
        const filled next = make_window(comm, random_between(&state, 1, MEBIBYTE / 2), round);
        if (slot->bytes) {
            free_window(slot);
        }
        *slot = next;
    }
    for (int i = 0; i < LIVE; i++) {
        free_window(&live[i]);
    }
}

static void neighbouring_gaps_hold_one_long_window(void)
{
    enum {
        SHORT_WINDOWS = 12
    };
    limit_windows_to((size_t)(SHORT_WINDOWS + 1) * MEBIBYTE);
    filled windows[SHORT_WINDOWS];
    for (int i = 0; i < SHORT_WINDOWS; i++) {
        windows[i] = make_window(MPI_COMM_WORLD, MEBIBYTE, i);
    }
    for (int i = 0; i < SHORT_WINDOWS - 1; i++) {
        free_window(&windows[i]);
    }
    filled joined = make_window(MPI_COMM_WORLD, (size_t)(SHORT_WINDOWS - 1) * MEBIBYTE, 0);
    free_window(&windows[SHORT_WINDOWS - 1]);
    free_window(&joined);
}

void run_cases(void)
{
    RUN(a_window_may_replace_an_older_one_without_end);
    RUN(windows_of_any_size_and_ranks_are_freed_in_any_order);
    RUN(neighbouring_gaps_hold_one_long_window);
}
