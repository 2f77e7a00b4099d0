/* The least that an MPI program can do. benchmarks/compare times it from outside its launcher. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Finalize();
    /* A launcher that started two jobs of one rank would have skipped the work being timed. */
    return ranks == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
