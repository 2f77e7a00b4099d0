/* Starts and ends MPI with the driver ready and no context, which is when a stray call fails. On
 * the stand-in, it prints how many calls of the driver that took. */
#include "cuda/driver/stand_in.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#pragma weak stand_in_count

static size_t driver_calls(void)
{
    return stand_in_count ? stand_in_count().calls : 0;
}

int main(int argc, char **argv)
{
    if (cuInit(0) != CUDA_SUCCESS) {
        fprintf(stderr, "cuInit failed\n");
        return EXIT_FAILURE;
    }
    const size_t at_start = driver_calls();
    MPI_Init(&argc, &argv);
    const size_t after_init = driver_calls();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (stand_in_count) {
        printf("driver calls: %zu in MPI_Init, %zu after it\n", after_init - at_start,
               driver_calls() - after_init);
    }
    return driver_calls() == at_start ? EXIT_SUCCESS : EXIT_FAILURE;
}
