/* Three ranks of one host. Rank 1 stays outside MPI until the other two have finished, while data
 * that is meant for it fills rank 0's pool. */
#include "support/ranks.h"

#include <signal.h>
#include <unistd.h>

enum {
    SHORT = 60000,
    SHORTS = 60,
    LONG = 3000000,
};

static void a_rank_that_computes_holds_up_nobody_else(void)
{
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, SIGWINCH);
    pid_t bystander = getpid();
    sigprocmask(SIG_BLOCK, &wake, NULL);
    MPI_Bcast(&bystander, sizeof bystander, MPI_BYTE, 1, MPI_COMM_WORLD);

    char *data = allocate(LONG);
    fill_pattern(data, LONG, rank);
    if (rank == 0) {
        MPI_Request sends[SHORTS];
        for (int i = 0; i < SHORTS; i++) {
            MPI_Isend(data, SHORT, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &sends[i]);
        }
        MPI_Send(data, LONG, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
        MPI_Waitall(SHORTS, sends, MPI_STATUSES_IGNORE);
    } else if (rank == 2) {
        MPI_Recv(data, LONG, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(data, LONG, 0));
        tgkill(bystander, bystander, SIGWINCH);
    } else {
        sigwaitinfo(&wake, NULL);
        for (int i = 0; i < SHORTS; i++) {
            MPI_Recv(data, SHORT, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            EXPECT(has_pattern(data, SHORT, 0));
        }
    }
}

void run_cases(void)
{
    RUN(a_rank_that_computes_holds_up_nobody_else);
}
