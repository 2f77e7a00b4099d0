/* Prints which error handlers it starts with. Given an info value, it first spawns itself with that
 * as mpi_initial_errhandler, or with "none" without the key. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static const char *name_of(MPI_Errhandler handler)
{
    return handler == MPI_ERRORS_RETURN  ? "return"
           : handler == MPI_ERRORS_ABORT ? "abort"
                                         : "fatal";
}

static const char *handler_of(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(comm, &handler);
    return name_of(handler);
}

static const char *handler_of_window(void)
{
    MPI_Win window;
    MPI_Errhandler handler;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &window);
    MPI_Win_get_errhandler(window, &handler);
    MPI_Win_free(&window);
    return name_of(handler);
}

static void spawn(const char *program, const char *handler)
{
    MPI_Info info;
    MPI_Comm children;
    MPI_Info_create(&info);
    if (strcmp(handler, "none") != 0) {
        MPI_Info_set(info, "mpi_initial_errhandler", handler);
    }
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, info, 0, MPI_COMM_SELF, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    int size;
    if (argc > 1 && strcmp(argv[1], "outside") == 0) {
        const int before = MPI_Comm_size(MPI_COMM_WORLD, &size);
        MPI_Init(NULL, NULL);
        const int during = MPI_Comm_size(MPI_COMM_NULL, &size);
        MPI_Finalize();
        printf("%d errors\n", !!before + !!during + !!MPI_Comm_size(MPI_COMM_WORLD, &size));
        return 0;
    }
    MPI_Init(NULL, NULL);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        printf("child %s %s\n", handler_of(MPI_COMM_WORLD), handler_of(parent));
        MPI_Comm_disconnect(&parent);
    } else if (argc > 1) {
        spawn(argv[0], argv[1]);
    } else {
        char key[64] = "-";
        int found;
        MPI_Info_get_string(MPI_INFO_ENV, "mpi_initial_errhandler", &(int){sizeof key}, key,
                            &found);
        printf("%s %s %s %s\n", handler_of(MPI_COMM_WORLD), handler_of(MPI_COMM_SELF),
               handler_of_window(), key);
    }
    MPI_Finalize();
    return 0;
}
