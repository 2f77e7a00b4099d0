/* What happens around MPI_Init and MPI_Finalize. The one argument chooses; test_lifetime.py judges.
 */
#include <fenv.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;
static int size;

static void start(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static void print_state(void)
{
    int initialized;
    int finalized;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    printf("initialized %d finalized %d\n", initialized, finalized);
}

static void describe(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int a;
    int b;
    MPI_Get_version(&a, &b);
    printf("version %d.%d\n", a, b);
    MPI_Abi_get_version(&a, &b);
    printf("abi %d.%d\n", a, b);
    MPI_Get_library_version(text, &a);
    printf("library %.*s\n", a < 4 ? a : 4, text);
    print_state();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &a);
    MPI_Query_thread(&b);
    printf("serialized %d %d\n", a == MPI_THREAD_SERIALIZED, b == MPI_THREAD_SERIALIZED);
    print_state();
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(text, &a);
    printf("size %d on %.*s\n", size, a, text);
    const double before = MPI_Wtime();
    usleep(2000);
    printf("time passes %d\n", MPI_Wtime() - before >= 0.002 && MPI_Wtick() < 0.002);
    MPI_Finalize();
    print_state();
}

/* Prints the signals' handlers and mask, and the floating-point mode. */
static void print_process(void)
{
    sigset_t blocked;
    sigprocmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("%d%d", action.sa_handler != SIG_DFL, sigismember(&blocked, number));
    }
    volatile double least = 0x1p-1022;
    printf(" %d %d %a\n", fegetround(), fegetexcept(), least / 4);
}

static void leave_alone(void)
{
    fesetround(FE_UPWARD);
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
    print_process();
    start();
    double values[] = {1, 2};
    MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    print_process();
    MPI_Finalize();
    print_process();
}

static void truncate_fatally(void)
{
    static int data[1024];
    start();
    if (rank == 0) {
        MPI_Send(data, 1024, MPI_INT, 1, 7, MPI_COMM_WORLD);
    } else {
        MPI_Recv(data, 256, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}

/* A wrong handle is an error that belongs to no communicator. */
static void pass_wrong_handle(MPI_Errhandler on_self)
{
    start();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (on_self) {
        MPI_Comm_set_errhandler(MPI_COMM_SELF, on_self);
    }
    printf("returned %d\n", MPI_Barrier(MPI_COMM_NULL) != MPI_SUCCESS);
    MPI_Finalize();
}

/* Rank 1 waits until rank 0 has read a line. */
static void wait_for_input(void)
{
    start();
    if (rank == 0) {
        getchar();
        MPI_Send(NULL, 0, MPI_INT, 1, 7, MPI_COMM_WORLD);
    } else {
        printf("%d\n", getpid());
        fflush(stdout);
        MPI_Recv(NULL, 0, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    const char *choice = argc > 1 ? argv[1] : "";
    if (strcmp(choice, "describe") == 0) {
        describe();
    } else if (strcmp(choice, "leave-alone") == 0) {
        leave_alone();
    } else if (strcmp(choice, "truncate") == 0) {
        truncate_fatally();
    } else if (strcmp(choice, "world-returns") == 0) {
        pass_wrong_handle(NULL);
    } else if (strcmp(choice, "self-aborts") == 0) {
        pass_wrong_handle(MPI_ERRORS_ABORT);
    } else if (strcmp(choice, "wait") == 0) {
        wait_for_input();
    } else if (strcmp(choice, "abort") == 0) {
        start();
        MPI_Abort(MPI_COMM_WORLD, 42);
    } else if (strcmp(choice, "late") == 0) {
        start();
        MPI_Finalize();
        MPI_Barrier(MPI_COMM_WORLD);
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return EXIT_SUCCESS;
}
