/* Stops mpirun for longer than PMIx_Finalize waits, while the ranks call MPI_Finalize. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        const pid_t mpirun = getppid();
        if (fork() == 0) {
            sleep(3);
            kill(mpirun, SIGCONT);
            _exit(EXIT_SUCCESS);
        }
        kill(mpirun, SIGSTOP);
    }
    MPI_Finalize();
}
