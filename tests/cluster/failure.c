/* failure WHAT [return]: something happens to the last rank while the others wait for it, each in
 * another kind of call. With "return", they print their errors instead of ending the job.
 *
 *   kill     it is killed
 *   vanish   it drops the lock that shows it to be alive, so the launcher sees nothing
 *   unseen   it vanishes while rank 0 computes
 *   rest     nothing, but every rank first stays outside MPI until all its threads are silent
 *   cut      it runs `cut-link link1`, and then computes
 *   pause    it is stopped for a while, with data waiting for it, and then carries on */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LENGTH = 1 << 23,
    PAUSE_SECONDS = 6,
};

static char data[LENGTH];

static int wait_for(int victim, int rank)
{
    MPI_Request request;
    int error = MPI_SUCCESS;
    switch (rank % 4) {
    case 0:
        MPI_Irecv(data, 1, MPI_BYTE, victim, 0, MPI_COMM_WORLD, &request);
        for (int done = false; !done && !error; usleep(1000)) {
            error = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        return error;
    case 1:
        return MPI_Send(data, LENGTH, MPI_BYTE, victim, 0, MPI_COMM_WORLD);
    case 2:
        error = MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return error ? error : MPI_Recv(data, 1, MPI_BYTE, victim, 0, MPI_COMM_WORLD, NULL);
    default:
        return MPI_SUCCESS;
    }
}

static void serve(int size)
{
    for (int rank = 0; rank < size - 1; rank++) {
        if (rank % 4 == 1) {
            MPI_Recv(data, LENGTH, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else if (rank % 2 == 0) {
            MPI_Send(data, 1, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
        }
    }
}

/* The lock is on the only open file that has no name. */
static void drop_lock(void)
{
    for (int file = STDERR_FILENO + 1; file < 256; file++) {
        struct stat status;
        if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0) {
            close(file);
        }
    }
}

static void pause_for_a_while(void)
{
    const pid_t self = getpid();
    if (fork() == 0) {
        sleep(PAUSE_SECONDS);
        kill(self, SIGCONT);
        _exit(EXIT_SUCCESS);
    }
    raise(SIGSTOP);
}

/* Returns once the process has slept for so long with no thread of it waking. */
static void await_silence(useconds_t microseconds)
{
    struct rusage before;
    struct rusage after;
    do {
        getrusage(RUSAGE_SELF, &before);
        usleep(microseconds);
        getrusage(RUSAGE_SELF, &after);
    } while (after.ru_nvcsw > before.ru_nvcsw + 1);
}

static void suffer(const char *what)
{
    if (strcmp(what, "pause") == 0) {
        pause_for_a_while();
        return;
    }
    if (strcmp(what, "rest") == 0) {
        return;
    }
    if (strcmp(what, "kill") == 0) {
        raise(SIGKILL);
    } else if (strcmp(what, "vanish") == 0 || strcmp(what, "unseen") == 0) {
        drop_lock();
    } else if (system("cut-link link1") != 0) {
        abort();
    }
    pause();
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 2) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    }
    MPI_Barrier(MPI_COMM_WORLD);

    if (strcmp(argv[1], "rest") == 0) {
        await_silence(size == 2 ? 1500000 : 600000);
    } else if (strcmp(argv[1], "unseen") == 0 && rank == 0) {
        pause();
    }

    int error = MPI_SUCCESS;
    if (rank == size - 1) {
        usleep(200000);
        suffer(argv[1]);
        serve(size);
    } else {
        error = wait_for(size - 1, rank);
    }
    error = error ? error : MPI_Barrier(MPI_COMM_WORLD);
    if (error) {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        MPI_Error_string(error, text, &length);
        MPI_Error_class(error, &error);
        printf("%d %s\n", error == MPI_ERR_PROC_ABORTED, text);
        fflush(stdout);
        sleep(3); /* for the others to print theirs */
        MPI_Abort(MPI_COMM_WORLD, 9);
    }
    MPI_Finalize();
}
