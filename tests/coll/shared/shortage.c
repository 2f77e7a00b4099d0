/* More collectives are under way than a rank has slots for, and each rank has its own order of
 * starting and completing them. Three ranks or more. */
#include "coll/shared/calls.h"

enum {
    CALLS = 300,
    LONGEST = 12000,
    COMMS = 8,
};

static call calls[CALLS];

/* The numbers below `count`, in an order that only this rank has. */
static const int *own_order(int count)
{
    static uint64_t seed;
    seed += rank;
    int *order = allocate(count * sizeof *order);
    for (int i = 0; i < count; i++) {
        const int other = (int)random_between(&seed, 0, i);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
    return order;
}

static void complete_in_own_order(int count)
{
    const int *order = own_order(count);
    for (int i = 0; i < count; i++) {
        MPI_Wait(&calls[order[i]].form.request, MPI_STATUS_IGNORE);
        expect_result(&calls[order[i]]);
    }
}

static void free_calls(int count)
{
    for (int i = 0; i < count; i++) {
        free_call(&calls[i]);
    }
}

static void hundreds_are_outstanding_on_one_communicator(void)
{
    uint64_t seed = size;
    for (int i = 0; i < CALLS; i++) {
        calls[i] = draw_call(WORLD, NONBLOCKING, LONGEST, &seed);
        make_call(&calls[i]);
        if (i % 100 == 99) {
            check_call(draw_call(WORLD, BLOCKING, LONGEST, &seed));
        }
    }
    complete_in_own_order(CALLS);
    free_calls(CALLS);
}

/* The rank that is left out gets MPI_COMM_NULL. */
static MPI_Comm all_but(int left_out)
{
    MPI_Group world;
    MPI_Group group;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_excl(world, 1, &left_out, &group);
    if (rank != left_out) {
        MPI_Comm_create_group(WORLD, group, 0, &comm);
    }
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return comm;
}

static void make_overlapping(MPI_Comm comms[COMMS], int round)
{
    MPI_Request request;
    MPI_Comm between;
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_idup(WORLD, &comms[1], &request);
    MPI_Comm_split(WORLD, 0, -rank, &comms[2]);
    MPI_Comm_split(WORLD, rank % 2, rank, &comms[3]);
    comms[4] = all_but(round % size);
    comms[5] = all_but((round + 1) % size);
    MPI_Intercomm_create(comms[3], 0, WORLD, 1 - rank % 2, 0, &between);
    MPI_Intercomm_merge(between, rank % 2, &comms[6]);
    MPI_Intercomm_merge(between, 1 - rank % 2, &comms[7]);
    MPI_Comm_free(&between);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Returns how many calls it has made. Only those on one communicator are in the same order on every
 * rank. The communicators are freed while the calls are under way. */
static int make_calls_on_overlapping(mode form_of_calls, int each, int round)
{
    MPI_Comm comms[COMMS];
    uint64_t seeds[COMMS];
    make_overlapping(comms, round);
    for (int which = 0; which < COMMS; which++) {
        seeds[which] = round * COMMS + which;
    }
    const int *order = own_order(COMMS * each);
    int count = 0;
    for (int i = 0; i < COMMS * each; i++) {
        const int which = order[i] % COMMS;
        if (comms[which] != MPI_COMM_NULL) {
            calls[count] = draw_call(comms[which], form_of_calls, LONGEST, &seeds[which]);
            make_call(&calls[count++]);
        }
    }
    for (int which = 0; which < COMMS; which++) {
        if (comms[which] != MPI_COMM_NULL) {
            MPI_Comm_free(&comms[which]);
        }
    }
    return count;
}

static void hundreds_are_outstanding_on_communicators_that_overlap(void)
{
    for (int round = 0; round < 3; round++) {
        const int count = make_calls_on_overlapping(NONBLOCKING, CALLS / COMMS, round);
        complete_in_own_order(count);
        free_calls(count);
    }
}

/* A slot that an earlier communicator has left must not be taken for a later one's. */
static void communicators_are_freed_and_made_again(void)
{
    for (int round = 0; round < 40; round++) {
        MPI_Comm comms[COMMS];
        make_overlapping(comms, 0);
        for (int which = 0; which < COMMS; which++) {
            if (comms[which] != MPI_COMM_NULL) {
                check_call(new_call((call){.which = ALLREDUCE,
                                           .comm = comms[which],
                                           .count = 1,
                                           .salt = round * COMMS + which,
                                           .form.mode = round / 4 % 3}));
                MPI_Comm_free(&comms[which]);
            }
        }
    }
}

static void persistent_ones_start_in_any_order_again_and_again(void)
{
    const int count = make_calls_on_overlapping(PERSISTENT, 12, 0);
    for (int round = 0; round < 12; round++) {
        note("in round %d", round);
        const int *order = own_order(count);
        for (int i = 0; i < count; i++) {
            refill(&calls[order[i]]);
            MPI_Start(&calls[order[i]].form.request);
        }
        complete_in_own_order(count);
    }
    free_calls(count);
}

/* A rank that only writes may be many starts ahead of one that reads. */
static void each_start_of_a_persistent_one_has_its_own_data(void)
{
    for (collective which = 0; which < COLLECTIVES; which++) {
        call c = new_call(
            (call){.which = which, .comm = WORLD, .count = 20, .root = 1, .form.mode = PERSISTENT});
        make_call(&c);
        for (int round = 0; round < 200; round++) {
            refill(&c);
            MPI_Start(&c.form.request);
            MPI_Wait(&c.form.request, MPI_STATUS_IGNORE);
            expect_result(&c);
        }
        free_call(&c);
    }
}

void run_cases(void)
{
    RUN(hundreds_are_outstanding_on_one_communicator);
    RUN(hundreds_are_outstanding_on_communicators_that_overlap);
    RUN(communicators_are_freed_and_made_again);
    RUN(persistent_ones_start_in_any_order_again_and_again);
    RUN(each_start_of_a_persistent_one_has_its_own_data);
}
