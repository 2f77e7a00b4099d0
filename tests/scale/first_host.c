/* mpirun -n RANKS_A_HOST first_host RANKS
 *
 * What a job of RANKS ranks costs its first host, whose ranks are real (other_hosts.h). The job has
 * the world, a communicator for each host, ten duplicates, a Cartesian grid and a window, and uses
 * each. Rank 0 prints a line with the most KiB that a rank has of its own, the KiB that the host
 * shares, and the most connections and messages that a rank has made. */
#include "scale/other_hosts.h"
#include "strain/usage.h"

#include <mpi.h>

enum {
    DUPLICATES = 10,
    DIMENSIONS = 3,
    WINDOW_BYTES = 64,
};

static MPI_Comm make_grid(int size)
{
    int lengths[DIMENSIONS] = {0};
    MPI_Dims_create(size, DIMENSIONS, lengths);
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, DIMENSIONS, lengths, (int[DIMENSIONS]){1, 1, 1}, 0, &grid);
    double faces[2 * DIMENSIONS];
    MPI_Neighbor_allgather(&(double){1}, 1, MPI_DOUBLE, faces, 1, MPI_DOUBLE, grid);
    return grid;
}

static MPI_Win make_window(int rank, int real_ranks)
{
    MPI_Win window;
    int *part;
    MPI_Win_allocate(WINDOW_BYTES, sizeof *part, MPI_INFO_NULL, MPI_COMM_WORLD, &part, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % real_ranks, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    if (*part != (rank + real_ranks - 1) % real_ranks) {
        fprintf(stderr, "Rank %d has %d in its window.\n", rank, *part);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    return window;
}

/* A rank's own memory is its anonymous pages and its page tables. */
static void report(int rank, MPI_Comm host)
{
    long most[] = {status_of("RssAnon:") + status_of("VmPTE:"), (long)bytes_shared_on_host() / 1024,
                   network_traffic.connections, network_traffic.messages};
    MPI_Allreduce(MPI_IN_PLACE, most, 4, MPI_LONG, MPI_MAX, host);
    if (rank == 0) {
        printf("%ld %ld %ld %ld\n", most[0], most[1], most[2], most[3]);
    }
}

int main(int argc, char **argv)
{
    const int size = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (size < 1) {
        fputs("Usage: mpirun -n RANKS_A_HOST first_host RANKS\n", stderr);
        return EXIT_FAILURE;
    }
    pretend_job_of(size);
    MPI_Init(NULL, NULL);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm host;
    int real_ranks;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &real_ranks);
    MPI_Comm copies[DUPLICATES];
    for (int copy = 0; copy < DUPLICATES; copy++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &copies[copy]);
        MPI_Allreduce(MPI_IN_PLACE, &(double){1}, 1, MPI_DOUBLE, MPI_SUM, copies[copy]);
    }
    MPI_Comm grid = make_grid(size);
    MPI_Win window = make_window(rank, real_ranks);
    report(rank, host);
    MPI_Win_free(&window);
    MPI_Comm_free(&grid);
    for (int copy = 0; copy < DUPLICATES; copy++) {
        MPI_Comm_free(&copies[copy]);
    }
    MPI_Comm_free(&host);
    return MPI_Finalize();
}
