/* Collectives in slots that can never finish, for test_unfinished.py. Three ranks or more. */
#include "coll/shared/calls.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MORE_THAN_A_POOL = 400000
};

static void die(int signal_number)
{
    (void)signal_number;
    raise(SIGKILL);
}

/* Rank 1 is killed as the library writes the middle of its result, so it holds others' slots. */
static void kill_inside(collective which)
{
    call c = new_call((call){.which = which, .comm = WORLD, .count = MORE_THAN_A_POOL});
    if (rank == 1) {
        char *middle = (char *)&c.in[c.in_count / 2];
        signal(SIGSEGV, die);
        EXPECT(mprotect(middle - (uintptr_t)middle % getpagesize(), 1, PROT_NONE) == 0);
    }
    check_call(c);
}

static void killed_in_a_broadcast(void)
{
    kill_inside(BCAST);
}

static void killed_in_an_allreduce(void)
{
    kill_inside(ALLREDUCE);
}

static void stay_away(int absent, collective which, int count)
{
    if (rank == absent) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    check_call(
        new_call((call){.which = which, .comm = WORLD, .count = count, .form.mode = NONBLOCKING}));
}

static void readers_wait_for_a_slot(void)
{
    stay_away(size - 1, ALLREDUCE, 1);
}

static void a_writer_waits_for_room(void)
{
    stay_away(size - 1, BCAST, MORE_THAN_A_POOL);
}

void run_cases(void)
{
    RUN(killed_in_a_broadcast);
    RUN(killed_in_an_allreduce);
    RUN(readers_wait_for_a_slot);
    RUN(a_writer_waits_for_room);
}
