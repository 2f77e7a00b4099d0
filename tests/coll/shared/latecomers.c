/* One rank comes late to collectives, or stays outside MPI while they go on. Three ranks or more.
 */
#include "coll/shared/calls.h"

#include <time.h>
#include <unistd.h>

enum {
    LATE_MICROSECONDS = 25000,
    PATIENCE_SECONDS = 60,
    MORE_THAN_A_POOL = 200001,
};

static void come_late(int late_rank)
{
    MPI_Barrier(WORLD);
    if (rank == late_rank) {
        usleep(LATE_MICROSECONDS);
    }
}

static void run_ahead(collective which, int late_rank, int calls, int count)
{
    for (mode m = BLOCKING; m <= NONBLOCKING; m++) {
        come_late(late_rank);
        for (int i = 0; i < calls; i++) {
            check_call(new_call(
                (call){.which = which, .comm = WORLD, .count = count, .salt = i, .form.mode = m}));
        }
    }
}

/* It runs out of flags, then of its pool in many calls, and then of its pool in one. */
static void a_root_runs_far_ahead_of_a_reader(void)
{
    run_ahead(BCAST, size - 1, 500, 1);
    run_ahead(SCATTER, 1, 200, 20);
    run_ahead(BCAST, 1, 40, 9001);
    run_ahead(BCAST, size - 1, 2, MORE_THAN_A_POOL);
}

static void the_others_run_far_ahead_of_a_root(void)
{
    run_ahead(REDUCE, 0, 500, 3);
    run_ahead(GATHER, 0, 100, 2000);
    run_ahead(REDUCE, 0, 2, MORE_THAN_A_POOL);
}

/* The root's slots are all held for a rank that reads them only after it has heard from the root.
 */
static void unread_slots_hold_up_no_other_communicator(void)
{
    enum {
        CALLS = 100
    };
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    call calls[CALLS];
    for (int turn = 0; turn < 2; turn++) {
        for (int i = 0; turn == (rank == 1) && i < CALLS; i++) {
            calls[i] = new_call((call){
                .which = BCAST, .comm = other, .count = 4000, .salt = i, .form.mode = NONBLOCKING});
            make_call(&calls[i]);
        }
        for (collective which = 0; which < COLLECTIVES; which++) {
            check_call(new_call((call){.which = which, .comm = WORLD, .count = 5000}));
        }
    }
    for (int i = 0; i < CALLS; i++) {
        MPI_Wait(&calls[i].form.request, MPI_STATUS_IGNORE);
        expect_result(&calls[i]);
        free_call(&calls[i]);
    }
    MPI_Comm_free(&other);
}

/* A program may not read a buffer that is in use. This one does, so that it need not call MPI. */
__attribute__((no_sanitize("thread"))) static void await_result(const call *c)
{
    const time_t end = time(NULL) + PATIENCE_SECONDS;
    for (size_t i = 0; i < c->in_count; i++) {
        while (((const volatile double *)c->in)[i] == UNWRITTEN) {
            EXPECT(time(NULL) < end);
            usleep(200);
        }
    }
}

static void nonblocking_ones_complete_in_the_background(void)
{
    const collective kinds[] = {BCAST, ALLGATHER, ALLTOALL, ALLREDUCE, REDUCE_SCATTER};
    for (int i = 0; i < 2 * LENGTH_OF(kinds); i++) {
        const int longest = kinds[i / 2] == BCAST ? MORE_THAN_A_POOL : 40001;
        call c = new_call((call){.which = kinds[i / 2],
                                 .comm = WORLD,
                                 .count = i % 2 ? longest : 1,
                                 .root = i / 2 % size,
                                 .form.mode = NONBLOCKING});
        come_late(i % size);
        make_call(&c);
        await_result(&c);
        MPI_Wait(&c.form.request, MPI_STATUS_IGNORE);
        expect_result(&c);
        free_call(&c);
    }
}

void run_cases(void)
{
    RUN(a_root_runs_far_ahead_of_a_reader);
    RUN(the_others_run_far_ahead_of_a_root);
    RUN(unread_slots_hold_up_no_other_communicator);
    RUN(nonblocking_ones_complete_in_the_background);
}
