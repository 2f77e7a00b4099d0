/* Rank 0 prints what MPI_Init has done to the process, and then what one message has. */
#include <link.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int print_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    printf("library %s\n", library->dlpi_name);
    return 0;
}

static void print_handlers(void)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
            printf("handler %d\n", number);
        }
    }
}

static int count_connections(void)
{
    int count = 0;
    for (int file = 0; file < 1024; file++) {
        struct sockaddr_storage peer;
        socklen_t length = sizeof peer;
        count += getpeername(file, (struct sockaddr *)&peer, &length) == 0;
    }
    return count;
}

int main(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        dl_iterate_phdr(print_library, NULL);
        print_handlers();
        for (char **variable = environ; *variable; variable++) {
            if (strncmp(*variable, "UCX_", 4) == 0) {
                printf("setting %s\n", *variable);
            }
        }
        printf("connections %d\n", count_connections());
        MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        printf("connections %d\n", count_connections());
    } else if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
