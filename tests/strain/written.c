/* For valgrind: memory that only another process has set counts as set, and bytes that nobody has
 * set may be sent. */
#include "support/ranks.h"

#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

enum {
    LONGEST = 3 << 20,
    STEP = 6 /* from one length to the next */
};

/* The stream of unset bytes comes first, so that it is still in the transport's memory. Over UCX
 * they would reach a system call, to which valgrind rightly objects. */
static void messages_both_ways(void)
{
    for (int length = 3; length < LONGEST; length *= STEP) {
        for (int turn = getenv("WEFT_TRANSPORT") ? 2 : 0; turn < 4; turn++) {
            char *data = allocate(length);
            const bool set = turn >= 2;
            if (rank == turn % 2) {
                fill_pattern(data, set ? length : 0, turn);
                MPI_Send(data, length, MPI_BYTE, 1 - rank, 0, WORLD);
            } else {
                MPI_Recv(data, length, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
                EXPECT(!set || has_pattern(data, length, turn));
            }
            release_memory();
        }
    }
}

static void collectives(void)
{
    for (int length = 3; length < LONGEST / STEP; length *= STEP) {
        char *own = allocate(length);
        char *both = allocate(2 * (size_t)length);
        char *combined = allocate(length);
        fill_pattern(own, length, length);
        MPI_Allgather(own, length, MPI_BYTE, both, length, MPI_BYTE, WORLD);
        MPI_Allreduce(own, combined, length, MPI_BYTE, MPI_BOR, WORLD);
        EXPECT(has_pattern(both + (ptrdiff_t)(1 - rank) * length, length, length));
        EXPECT(has_pattern(combined, length, length));
    }
}

static void put_and_get(MPI_Win win, const char *memory, int length)
{
    char *out = allocate(length);
    char *back = allocate(length);
    fill_pattern(out, length, rank);
    MPI_Win_fence(0, win);
    MPI_Put(out, length, MPI_BYTE, 1 - rank, 0, length, MPI_BYTE, win);
    MPI_Win_fence(0, win);
    MPI_Get(back, length, MPI_BYTE, 1 - rank, 0, length, MPI_BYTE, win);
    MPI_Win_fence(0, win);
    EXPECT(has_pattern(memory, length, 1 - rank));
    EXPECT(has_pattern(back, length, rank));
    MPI_Win_free(&win);
}

static void windows(void)
{
    for (int length = 3; length < LONGEST / STEP; length *= STEP * STEP) {
        MPI_Win win;
        char *memory = allocate(length);
        MPI_Win_create(memory, length, 1, MPI_INFO_NULL, WORLD, &win);
        put_and_get(win, memory, length);
        MPI_Win_allocate(length, 1, MPI_INFO_NULL, WORLD, &memory, &win);
        put_and_get(win, memory, length);
    }
}

void run_cases(void)
{
    RUN(messages_both_ways);
    RUN(collectives);
    RUN(windows);
}
