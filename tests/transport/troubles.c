/* troubles stop SECONDS   the last rank is stopped, as in a debugger, while the others write to it
 * troubles long           rank 0 sends more memory than a low `ulimit -l` has room for
 * troubles pinned         each rank prints how many KiB it has pinned, once it has talked to all
 * troubles unmapped       rank 0 sends more than the one page that it may read */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LENGTH = 100000,
    MESSAGES = 20,
    PIECE = 16 << 20,
    PIECES = 5,
};

static char data[LENGTH];
static int rank;
static int size;

static void be_stopped(int seconds)
{
    const pid_t self = getpid();
    if (fork() == 0) {
        sleep(seconds);
        kill(self, SIGCONT);
        _exit(EXIT_SUCCESS);
    }
    raise(SIGSTOP);
}

/* Rank 0 is connected before the stop, and any others connect during it. */
static void stop(int seconds)
{
    const int last = size - 1;
    if (rank == last) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        be_stopped(seconds);
        for (int i = 0; i < last * MESSAGES; i++) {
            MPI_Recv(data, LENGTH, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        return;
    }
    if (rank == 0) {
        MPI_Ssend(NULL, 0, MPI_BYTE, last, 0, MPI_COMM_WORLD);
    }
    sleep(2);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Send(data, LENGTH, MPI_BYTE, last, 0, MPI_COMM_WORLD);
    }
}

/* Each piece would fit by itself. */
static void send_long(void)
{
    char *pieces = calloc(PIECES, PIECE);
    for (char *piece = pieces; piece < pieces + (size_t)PIECES * PIECE; piece += PIECE) {
        piece[PIECE - 1] = (char)(rank == 0);
        MPI_Bcast(piece, PIECE, MPI_BYTE, 0, MPI_COMM_WORLD);
        if (!piece[PIECE - 1]) {
            abort();
        }
    }
    free(pieces);
}

static void send_unmapped(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        void *pages = mmap(NULL, LENGTH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(pages, 1, PROT_READ);
        MPI_Send(pages, LENGTH, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Recv(data, LENGTH, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void print_pinned(void)
{
    for (int step = 1; step < size; step++) {
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + step) % size, 0, NULL, 0, MPI_BYTE,
                     (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        if (strncmp(line, "VmPin:", strlen("VmPin:")) == 0) {
            printf("%ld\n", strtol(line + strlen("VmPin:"), NULL, 10));
        }
    }
    if (status) {
        fclose(status);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "stop") == 0) {
        stop((int)strtol(argv[2], NULL, 10));
    } else if (strcmp(argv[1], "long") == 0) {
        send_long();
    } else if (strcmp(argv[1], "pinned") == 0) {
        print_pinned();
    } else {
        send_unmapped();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
