/* Times Weft with device buffers against what an application could do by itself, on one host.
 *
 *     mpirun -n 2 gpu_ratios
 */
#include "bench.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Many times a card's cache; on the stand-in, just enough to take the paths of large data. */
#define BUFFER_BYTES ((size_t)512 << 20)
#define REHEARSAL_BYTES ((size_t)4 << 20)

/* Says what is being measured, and returns whether it is only the tests' stand-in for a driver. */
static bool introduce(const bench *with)
{
    char name[256];
    CUdevice device;
    DRIVER(cuCtxGetDevice(&device));
    DRIVER(cuDeviceGetName(name, sizeof(name), device));
    const bool rehearsal = strstr(name, "stand-in");
    if (with->rank == 0) {
        const int used = with->devices < with->ranks ? with->devices : with->ranks;
        printf("%d ranks on %d x %s\n", with->ranks, used, name);
        puts(rehearsal ? "This is a rehearsal with no GPU. Its figures mean nothing."
                       : "A ratio is the baseline's median time over Weft's, so more is better.");
    }
    return rehearsal;
}

static void make_buffers(bench *with, size_t bytes)
{
    with->count = bytes / sizeof(double);
    with->source = device_doubles(with->count);
    with->target = device_doubles(with->count);
    DRIVER(cuMemHostAlloc((void **)&with->pinned, bytes, CU_MEMHOSTALLOC_PORTABLE));
    for (size_t i = 0; i < with->count; i++) {
        with->pinned[i] = value_at(with->rank, i);
    }
    copy_doubles(with->source, with->pinned, with->count);
}

int main(int argc, char **argv)
{
    bench with = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &with.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &with.ranks);
    if (with.ranks < 2) {
        fputs("gpu_ratios needs two ranks or more. Start it with mpirun -n 2.\n", stderr);
        MPI_Finalize();
        return EXIT_FAILURE;
    }
    DRIVER(cuInit(0));
    DRIVER(cuDeviceGetCount(&with.devices));
    DRIVER(cuCtxSetCurrent(context_of(with.rank % with.devices)));
    make_buffers(&with, introduce(&with) ? REHEARSAL_BYTES : BUFFER_BYTES);

    report_heading(&with);
    time_messages(&with);
    time_packing(&with);
    time_allreduce(&with);

    MPI_Finalize();
    return EXIT_SUCCESS;
}
