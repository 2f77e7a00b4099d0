/* Ranks mix host and device memory in one call. test_mixed_memory.py looks at what they choose. */
#include "coll/shared/calls.h"
#include "cuda/gpu.h"

enum {
    SHORT = 100,
    LONG = 40001,
    STARTS = 3,
    NO_RANK = -1,
};

static const collective kinds[] = {BCAST, ALLGATHER, ALLTOALL, REDUCE, ALLREDUCE, REDUCE_SCATTER};

static void run_once(call *c)
{
    const size_t in_bytes = (c->in_count + 1) * sizeof(double);
    refill(c);
    if (c->given_out != c->out) {
        copy_bytes(c->given_out, c->out, c->out_count * sizeof(double));
    }
    if (c->given_in != c->in) {
        copy_bytes(c->given_in, c->in, in_bytes);
    }
    if (c->form.mode == PERSISTENT) {
        MPI_Start(&c->form.request);
    } else {
        make_call(c);
    }
    MPI_Wait(&c->form.request, MPI_STATUS_IGNORE);
    if (c->given_in != c->in) {
        copy_bytes(c->in, c->given_in, in_bytes);
    }
    expect_result(c);
}

static void check_with(call wanted, bool sends_from_device, bool receives_on_device)
{
    call c = new_call(wanted);
    const block out = new_block(DEVICE_MEMORY, (c.out_count + 1) * sizeof(double));
    const block in = new_block(DEVICE_MEMORY, (c.in_count + 1) * sizeof(double));
    c.given_out = sends_from_device ? out.data : c.given_out;
    c.given_in = receives_on_device ? in.data : c.given_in;
    if (c.form.mode == PERSISTENT) {
        make_call(&c);
    }
    for (int start = 0; start < (c.form.mode == PERSISTENT ? STARTS : 1); start++) {
        run_once(&c);
    }
    free_call(&c);
    free_block(out);
    free_block(in);
}

/* The trace gives the communicator's name, which tells these calls from all others. */
static void check_long_blocking(const char *name, int rank_with_device)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, name);
    for (int i = 0; i < LENGTH_OF(kinds); i++) {
        check_with((call){.which = kinds[i], .comm = comm, .count = LONG}, rank == rank_with_device,
                   rank == rank_with_device);
    }
    MPI_Comm_free(&comm);
}

static void long_data_is_on_the_host_or_on_one_device(void)
{
    check_long_blocking("host", NO_RANK);
    check_long_blocking("first", 0);
    check_long_blocking("last", size - 1);
}

/* No scan works in slots, so it shows the segments of host data in messages. */
static void a_long_scan_is_on_the_host(void)
{
    double *values = allocate(LONG * sizeof *values);
    for (int i = 0; i < LONG; i++) {
        values[i] = i;
    }
    MPI_Scan(MPI_IN_PLACE, values, LONG, MPI_DOUBLE, MPI_SUM, WORLD);
    for (int i = 0; i < LONG; i++) {
        EXPECT_EQUAL(values[i], (rank + 1) * i);
    }
}

/* In turn no rank has device memory, or one has it for sending or for receiving, or all draw lots.
 */
static void mixed_memory_gives_right_results_in_every_form(void)
{
    uint64_t own_seed = rank;
    for (int turn = 0; turn < 4 * 3 * LENGTH_OF(kinds); turn++) {
        const int mixture = turn % 4;
        const bool is_chosen = rank == turn / 5 % size;
        const int64_t lots = mixture == 3 ? random_between(&own_seed, 0, 3) : is_chosen * mixture;
        call c = {.which = kinds[turn / 12], .comm = WORLD, .form.mode = turn / 4 % 3};
        c.root = turn % size;
        c.salt = turn;
        note("in turn %d", turn);
        c.count = SHORT;
        check_with(c, lots & 1, lots & 2);
        c.count = LONG;
        check_with(c, lots & 1, lots & 2);
    }
}

void run_cases(void)
{
    use_device(rank);
    RUN(long_data_is_on_the_host_or_on_one_device);
    RUN(a_long_scan_is_on_the_host);
    RUN(mixed_memory_gives_right_results_in_every_form);
}
