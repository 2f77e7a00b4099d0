/* Counts past 2^31 and displacements past 4 GiB, between two ranks. A long buffer is one block
 * mapped many times and then a tail of its own, so it needs little memory. */
#include "support/ranks.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCK = 1 << 20,
    BLOCKS = 4097,
    TAIL = 12345,
};

static const MPI_Count repeated = (MPI_Count)BLOCKS * BLOCK;
static const MPI_Count whole = (MPI_Count)BLOCKS * BLOCK + TAIL;

static char *map_repeats(void)
{
    const int block = memfd_create("block", 0);
    char *data = mmap(NULL, whole, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(data != MAP_FAILED && ftruncate(block, BLOCK) == 0);
    for (size_t i = 0; i < BLOCKS; i++) {
        EXPECT(mmap(data + i * BLOCK, BLOCK, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_FIXED | MAP_POPULATE, block, 0) != MAP_FAILED);
    }
    close(block);
    return data;
}

static void a_gathered_block_may_be_past_4_gib(void)
{
    char *data = map_repeats();
    const MPI_Count counts[] = {TAIL / 2, whole - TAIL / 2};
    const MPI_Aint places[] = {counts[1], 0};
    const size_t rest = counts[1] - repeated;
    char *mine = rank == 0 ? allocate(counts[0]) : data;
    if (rank == 0) {
        fill_pattern(mine, counts[0], 1);
    } else {
        fill_pattern(data, BLOCK, 2);
        fill_pattern(data + repeated, rest, 3);
    }
    MPI_Gatherv_c(mine, counts[rank], MPI_BYTE, data, counts, places, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        EXPECT(has_pattern(data, BLOCK, 2) && has_pattern(data + repeated, rest, 3));
        EXPECT(has_pattern(data + places[0], counts[0], 1));
    }
    munmap(data, whole);
}

/* Each rank's blocks are at the two ends of its buffer, whose address is that of the far one. An
 * int displacement reaches as far, since it counts extents. */
static void blocks_may_be_more_than_4_gib_apart(void)
{
    const MPI_Aint far = (MPI_Aint)5 << 30;
    char *near = mmap(NULL, far + BLOCK, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(near != MAP_FAILED);
    double *ends[] = {(double *)(near + far), (double *)near};
    const MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    *ends[rank] = 10 + rank;
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, ends[0], (int[]){1, 1},
                   (int[]){0, (int)(-far / 8)}, MPI_DOUBLE, MPI_COMM_WORLD);
    EXPECT(*ends[0] == 10 && *ends[1] == 11);
    MPI_Alltoallw_c(MPI_IN_PLACE, NULL, NULL, NULL, ends[0], (MPI_Count[]){1, 1},
                    (MPI_Aint[]){0, -far}, types, MPI_COMM_WORLD);
    EXPECT(*ends[0] == 10 + rank && *ends[1] == 10 + rank);
    munmap(near, far + BLOCK);
}

void run_cases(void)
{
    RUN(a_gathered_block_may_be_past_4_gib);
    RUN(blocks_may_be_more_than_4_gib_apart);
}
