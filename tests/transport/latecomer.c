/* Rank 1 takes its lock (see transport/liveness/health.h) just after rank 0 has found it free. */
#include "support/ranks.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool came_late;

/* The library calls this in place of the C library's. */
int fcntl(int fd, int cmd, ...)
{
    va_list rest;
    va_start(rest, cmd);
    struct flock *lock = va_arg(rest, struct flock *);
    va_end(rest);
    if (cmd == F_SETLK && lock->l_type == F_WRLCK && lock->l_start == 1) {
        came_late = true;
        usleep(300000);
    }
    const int result = (int)syscall(SYS_fcntl, fd, cmd, lock);
    if (cmd == F_GETLK && lock->l_type == F_UNLCK) {
        usleep(600000);
    }
    return result;
}

static void a_rank_that_starts_late_is_not_taken_for_dead(void)
{
    EXPECT_EQUAL(came_late, rank == 1);
    if (rank == 1) {
        sleep(2); /* A failure is acted on after a second. */
    }
    EXPECT_EQUAL(MPI_Barrier(MPI_COMM_WORLD), MPI_SUCCESS);
}

void run_cases(void)
{
    RUN(a_rank_that_starts_late_is_not_taken_for_dead);
}
