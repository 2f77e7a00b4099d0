/* What happens around MPI_Init and MPI_Finalize. The argument chooses; test_lifetime.py judges. */
#include <fenv.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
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

/* One receive in each is truncated, and only the first communicator's errors are fatal. */
static void fail_on_two_communicators(void)
{
    start();
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    const MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, comms[i], &requests[i]);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, comms[i]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Frees both ends of a long transfer, and a send and a receive that match nothing. */
static void leave_freed_transfers(void)
{
    static char out[1 << 23];
    static char in[sizeof out + 1];
    memset(out, 'x', sizeof out);
    start();
    MPI_Request requests[4];
    MPI_Irecv(in, sizeof out, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_CHAR, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(out, sizeof out, MPI_CHAR, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Issend(out, 1, MPI_CHAR, (rank + 1) % size, 2, MPI_COMM_WORLD, &requests[3]);
    for (int i = 0; i < 4; i++) {
        MPI_Request_free(&requests[i]);
    }
    MPI_Finalize();
    printf("%zu\n", strlen(in));
}

/* A thread that had not blocked the signal would take it, and the process would die. */
static void collect_signal(void)
{
    start();
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGUSR1);
    usleep(20000);
    printf("collected %d\n", sigwaitinfo(&wanted, NULL) == SIGUSR1);
    MPI_Finalize();
}

static void write_to_closed_output(void)
{
    close(STDOUT_FILENO);
    start();
    const bool refused = write(STDOUT_FILENO, "x", 1) < 0;
    MPI_Finalize();
    exit(refused ? EXIT_SUCCESS : EXIT_FAILURE);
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
    } else if (strcmp(choice, "two-handlers") == 0) {
        fail_on_two_communicators();
    } else if (strcmp(choice, "freed") == 0) {
        leave_freed_transfers();
    } else if (strcmp(choice, "signal") == 0) {
        collect_signal();
    } else if (strcmp(choice, "closed") == 0) {
        write_to_closed_output();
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
