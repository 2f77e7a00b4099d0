/* A rank that sleeps in a collective is woken by the slot that it waits for. Its sleep would also
 * end by a time limit, so this program takes that limit away. Three ranks or more. */
#include "coll/shared/calls.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LATE_MICROSECONDS = 20000,
    LONGEST_SECOND_LOOK = 1000000, /* nanoseconds */
    PATIENCE_SECONDS = 20,
    MORE_THAN_A_POOL = 200001,
};

static _Thread_local bool must_be_woken;
static int wakings;

int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss)
{
    struct timespec limit = timeout ? *timeout : (struct timespec){0};
    const bool stretches = must_be_woken && (limit.tv_sec || limit.tv_nsec > LONGEST_SECOND_LOOK);
    if (stretches) {
        limit.tv_sec = PATIENCE_SECONDS;
    }
    const int ready = (int)syscall(SYS_ppoll, fds, nfds, timeout ? &limit : NULL, ss, _NSIG / 8);
    if (stretches) {
        EXPECT(ready != 0);
        wakings++;
    }
    return ready;
}

/* No rank sends rank 0 a message, which would wake it too, until it has left the collective. On a
 * busy machine it may not have come to sleep, and then the other rank comes later still. */
static void expect_rank_0_woken(call wanted)
{
    wakings = 0;
    for (int late = LATE_MICROSECONDS, woken = 0; !woken; late *= 2) {
        EXPECT(late < PATIENCE_SECONDS * 1000000);
        const call c = new_call(wanted);
        MPI_Barrier(WORLD);
        if (rank == size - 1) {
            usleep(late);
        }
        must_be_woken = rank == 0;
        check_call(c);
        must_be_woken = false;
        woken = wakings;
        MPI_Bcast(&woken, 1, MPI_INT, 0, WORLD);
    }
}

static void a_reader_is_woken(void)
{
    for (mode m = BLOCKING; m <= PERSISTENT; m++) {
        expect_rank_0_woken((call){.which = BARRIER, .comm = WORLD, .form.mode = m});
        expect_rank_0_woken(
            (call){.which = BCAST, .comm = WORLD, .count = 100, .root = size - 1, .form.mode = m});
        expect_rank_0_woken(
            (call){.which = ALLREDUCE, .comm = WORLD, .count = 5000, .form.mode = m});
    }
}

static void a_writer_that_waits_for_room_is_woken(void)
{
    for (mode m = BLOCKING; m <= PERSISTENT; m++) {
        expect_rank_0_woken(
            (call){.which = BCAST, .comm = WORLD, .count = MORE_THAN_A_POOL, .form.mode = m});
    }
}

void run_cases(void)
{
    RUN(a_reader_is_woken);
    RUN(a_writer_that_waits_for_room_is_woken);
}
