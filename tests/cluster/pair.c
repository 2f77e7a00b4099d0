/* pair WHAT A B: something happens between the ranks A and B.
 *
 *   nothing    every rank only makes a communicator of all
 *   sending    they talk, their hosts' link is cut, and A sends to B, which computes
 *   waiting    the same, but A only waits for B
 *   strangers  the link is cut before A first sends to B
 *   stopped    B is stopped for TEST_SECONDS, before A first sends to it
 *   ended      B closes its session and ends, and A then first talks to the rank after B
 *
 * The link is cut by the command in TEST_CUT, which is given the two hosts. The other ranks then
 * wait for ever. */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LENGTH = 1 << 23
};

static char data[LENGTH];
static MPI_Comm comm;
static int rank;
static int a;
static int b;

static void talk(int first, int second, int length)
{
    if (rank == first) {
        MPI_Send(data, length, MPI_BYTE, second, 0, comm);
        MPI_Recv(data, length, MPI_BYTE, second, 0, comm, MPI_STATUS_IGNORE);
    } else if (rank == second) {
        MPI_Recv(data, length, MPI_BYTE, first, 0, comm, MPI_STATUS_IGNORE);
        MPI_Send(data, length, MPI_BYTE, first, 0, comm);
    }
}

/* B's host has its name passed on by rank 0, so that A and B need not talk for that. */
static void cut_link(void)
{
    char host[MPI_MAX_PROCESSOR_NAME] = "";
    char command[3 * MPI_MAX_PROCESSOR_NAME];
    char other[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(host, &(int){0});
    if (rank == b) {
        MPI_Send(host, sizeof host, MPI_CHAR, 0, 0, comm);
        pause();
    } else if (rank == 0) {
        MPI_Recv(other, sizeof other, MPI_CHAR, b, 0, comm, MPI_STATUS_IGNORE);
        MPI_Send(other, sizeof other, MPI_CHAR, a, 0, comm);
    } else if (rank == a) {
        MPI_Recv(other, sizeof other, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
        sleep(1);
        snprintf(command, sizeof command, "%s %s %s", getenv("TEST_CUT"), host, other);
        if (system(command) != 0) {
            abort();
        }
    }
}

static void be_stopped(void)
{
    const pid_t self = getpid();
    if (fork() == 0) {
        sleep(strtol(getenv("TEST_SECONDS") ?: "1", NULL, 10));
        kill(self, SIGCONT);
        _exit(EXIT_SUCCESS);
    }
    raise(SIGSTOP);
}

static void act(const char *what)
{
    if (strcmp(what, "stopped") == 0) {
        rank == b ? be_stopped() : (void)sleep(1);
        talk(a, b, LENGTH);
    } else if (strcmp(what, "ended") == 0) {
        sleep(rank == a ? 2 : 0);
        talk(a, b + 1, LENGTH);
        sleep(rank == a ? 2 : 0);
    } else if (strcmp(what, "nothing") != 0) {
        if (strcmp(what, "strangers") != 0) {
            talk(a, b, 1);
        }
        cut_link();
        const bool sends = strcmp(what, "waiting") != 0;
        talk(sends ? a : b, sends ? b : a, 1000);
        MPI_Recv(NULL, 0, MPI_BYTE, a, 1, comm, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        return EXIT_FAILURE;
    }
    a = (int)strtol(argv[2], NULL, 10);
    b = (int)strtol(argv[3], NULL, 10);
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group world;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Comm_create_from_group(world, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&world);
    MPI_Comm_rank(comm, &rank);
    act(argv[1]);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}
