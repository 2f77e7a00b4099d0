/* The memory that a large job costs each rank. */
#include "strain/usage.h"
#include "support/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void alltoalls_leave_each_rank_under_16_mib(void)
{
    for (int block = 8; block <= 8192; block *= 4) {
        char *data = memset(allocate(size * block), rank, size * block);
        for (int round = 0; round < 11; round++) {
            MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, data, block, MPI_BYTE, MPI_COMM_WORLD);
        }
        EXPECT_EQUAL(data[size * block - 1], size - 1);
    }
    long kib = share_of("Pss:");
    MPI_Allreduce(MPI_IN_PLACE, &kib, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("the largest of %d ranks has %ld KiB\n", size, kib);
    }
    EXPECT(kib > 0 && kib < 16 * 1024);
}

void run_cases(void)
{
    RUN(alltoalls_leave_each_rank_under_16_mib);
}
