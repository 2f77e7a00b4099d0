/* Very many communicators at once. */
#include "support/ranks.h"

#include <malloc.h>

enum {
    COPIES = 300000,
    BATCH = 100,
    MOST_BYTES_EACH = 400,
};

static size_t bytes_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void they_all_work_and_take_little_memory(void)
{
    MPI_Comm *copies = allocate(COPIES * sizeof *copies);
    const size_t before = bytes_in_use();
    for (int first = 0; first < COPIES; first += BATCH) {
        MPI_Request requests[BATCH];
        for (int i = 0; i < BATCH; i++) {
            MPI_Comm_idup(MPI_COMM_WORLD, &copies[first + i], &requests[i]);
        }
        MPI_Waitall(BATCH, requests, MPI_STATUSES_IGNORE);
    }
    EXPECT(bytes_in_use() <= before + (size_t)COPIES * MOST_BYTES_EACH);
    for (int i = 0; i < COPIES; i++) {
        if (i % 997 == 0) {
            int sum;
            MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, copies[i]);
            EXPECT_EQUAL(sum, i * size);
        }
        MPI_Comm_free(&copies[i]);
    }
}

void run_cases(void)
{
    RUN(they_all_work_and_take_little_memory);
}
