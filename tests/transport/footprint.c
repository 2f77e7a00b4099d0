/* The memory that a large job costs each rank. */
#include "support/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of the whole process, with each shared page divided among those who map it. */
static long proportional_kib(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    EXPECT(file);
    long kib = 0;
    for (char line[256]; fgets(line, sizeof line, file);) {
        kib = strncmp(line, "Pss:", 4) == 0 ? strtol(line + 4, NULL, 10) : kib;
    }
    fclose(file);
    return kib;
}

static void alltoalls_leave_each_rank_under_16_mib(void)
{
    for (int block = 8; block <= 8192; block *= 4) {
        char *data = memset(allocate(size * block), rank, size * block);
        for (int round = 0; round < 11; round++) {
            MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, data, block, MPI_BYTE, MPI_COMM_WORLD);
        }
        EXPECT_EQUAL(data[size * block - 1], size - 1);
    }
    long kib = proportional_kib();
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
