/* Starts and ends MPI with the driver ready and no context, which is when a stray call fails: the
 * world model, or with an argument, sessions. On the stand-in, it prints how many calls of the
 * driver that took. */
#include "cuda/driver/stand_in.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#pragma weak stand_in_count

static size_t at_start;
static size_t after_init;

static size_t driver_calls(void)
{
    return stand_in_count ? stand_in_count().calls : 0;
}

/* It runs after the library's own exit handler, which is what ends MPI after sessions. */
static void report(void)
{
    if (stand_in_count) {
        printf("driver calls: %zu in MPI_Init, %zu after it\n", after_init - at_start,
               driver_calls() - after_init);
    }
    if (driver_calls() != at_start) {
        fflush(stdout);
        _exit(EXIT_FAILURE);
    }
}

static void use_world(void)
{
    MPI_Init(NULL, NULL);
    after_init = driver_calls();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void use_sessions(void)
{
    for (int round = 0; round < 3; round++) {
        MPI_Session session;
        MPI_Info info;
        MPI_Group group;
        MPI_Comm comm;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        after_init = driver_calls();
        MPI_Session_get_info(session, &info);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "all", info, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
        MPI_Group_free(&group);
        MPI_Info_free(&info);
        MPI_Session_finalize(&session);
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    if (cuInit(0) != CUDA_SUCCESS) {
        fprintf(stderr, "cuInit failed\n");
        return EXIT_FAILURE;
    }
    at_start = driver_calls();
    atexit(report);
    if (argc > 1) {
        use_sessions();
    } else {
        use_world();
    }
    return EXIT_SUCCESS;
}
