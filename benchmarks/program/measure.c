/* The timing program, which benchmarks/compare builds once for each MPI library.
 *
 *   measure                                  lists the rows: a group, a tab and a name
 *   measure CORE CORE                        prints the cores' distance, without using MPI
 *   measure GROUP SECONDS CORE CORE ROW...   samples each row, given by its place in the group
 *
 * It prints these lines, with times in seconds:
 *   sample TIME BEFORE AFTER PLAIN   one operation's time; the cores' distance on either side of
 *                                    it; and the time with no work in the overlap groups, or 0
 *   correct                          the row is over, and its result was right
 *   failure REASON                   the row could not be finished, and the job ends
 */
#include "distance.h"
#include "rows.h"
#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FEWEST_SAMPLES = 3,
    MOST_SAMPLES = 10000,
    LONGEST_FROM_EVERY_ROOT = 100000,
    ROW_LIMIT_SECONDS = 10
};

/* Long beside the cost of reading the clock, and short beside the time that a distance lasts.
 * Both times are for two ranks. They grow with the ranks, as does the barrier before a sample. */
static const double sample_seconds = 1e-3;
static const double warm_up_seconds = 8e-3;

typedef struct {
    const char *name;
    const benchmark_row *rows;
    bool crowded;   /* ranks share the two cores, so there is no distance to measure */
    bool two_hosts; /* each host has one of the cores, and half of the ranks */
    bool many_hosts;
    bool threaded;
    bool self_timed; /* a row takes one step, which leaves a sample in its state */
} row_group;

static const row_group groups[] = {
    {"messages", message_rows, .crowded = false},
    {"applications", application_rows, .crowded = false},
    {"queues-and-dup", queue_and_dup_rows, .crowded = false},
    {"threads", thread_rows, .threaded = true},
    {"one-sided", one_sided_rows, .crowded = false},
    {"collectives", collective_rows, .crowded = false},
    {"datatypes", datatype_rows, .crowded = false},
    {"bare", bare_rows, .crowded = false},
    {"6-ranks", many_rank_rows, .crowded = true},
    {"8-ranks", many_rank_rows, .crowded = true},
    {"24-ranks", many_rank_rows, .crowded = true},
    {"many-peers", many_peer_rows, .crowded = true},
    {"bare-6-ranks", bare_collective_rows, .crowded = true},
    {"bare-24-ranks", bare_collective_rows, .crowded = true},
    {"files", file_rows, .crowded = false},
    {"crowded-files", crowded_file_rows, .crowded = true},
    {"checkpoint-8", checkpoint_rows, .crowded = true, .self_timed = true},
    {"checkpoint-216", checkpoint_rows, .crowded = true, .self_timed = true},
    {"network", network_rows, .crowded = false, .two_hosts = true},
    {"crowded-network", crowded_network_rows, .crowded = true, .two_hosts = true},
    {"8-hosts", many_rank_rows, .crowded = true, .many_hosts = true},
    {"overlap", overlap_rows, .self_timed = true},
    {"overlap-network", overlap_rows, .self_timed = true, .two_hosts = true},
    {"waking", waking_rows, .self_timed = true},
    {"waking-threads", waking_thread_rows, .self_timed = true, .threaded = true},
    {"waking-network", waking_network_rows, .self_timed = true, .two_hosts = true},
    {0},
};

/* The time that the slowest rank needs for the steps. Every rank gets the same answer. Ranks that
 * share cores can run one after another, so for them it is from the first start to the last end. */
static double time_steps(const row_kernel *kernel, row_state *state, long steps)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    for (long step = 0; step < steps; step++) {
        kernel->step(state);
        state->steps++;
    }
    const double end = now();
    const double origin = state->ranks > 2 ? 0 : start;
    double span[] = {origin - start, end - origin};
    MPI_Allreduce(MPI_IN_PLACE, span, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return span[0] + span[1];
}

/* Lets the library connect, allocate and touch what it needs. Returns the steps for one sample. */
static long warm_up(const row_kernel *kernel, row_state *state)
{
    time_steps(kernel, state, 1);
    const double pairs = state->ranks / 2.0;
    long steps = 1;
    double spent = 0;
    while (spent < pairs * warm_up_seconds) {
        const double seconds = time_steps(kernel, state, steps);
        const long enough = 1 + (long)((double)steps * pairs * sample_seconds / seconds);
        steps = enough < 4 * steps ? enough : 4 * steps;
        spent += seconds;
    }
    return steps;
}

/* Samples are printed afterwards, since output would wake the launcher on one of the two cores. */
static int take_samples(const row_group *group, const row_kernel *kernel, row_state *state,
                        double budget, sample *samples)
{
    if (group->self_timed) {
        kernel->step(state);
        samples[0] = state->own_sample;
        return 1;
    }
    /* Each root needs connections of its own, which the usual warm-up is too short to make. */
    if (group->many_hosts && state->size <= LONGEST_FROM_EVERY_ROOT) {
        time_steps(kernel, state, state->ranks);
    }
    const long steps = warm_up(kernel, state);
    double distance = group->crowded ? 0 : distance_measure();
    double spent = 0;
    int count = 0;
    while (count < FEWEST_SAMPLES || (spent < budget && count < MOST_SAMPLES)) {
        const double before = distance;
        const double seconds = time_steps(kernel, state, steps);
        distance = group->crowded ? 0 : distance_measure();
        samples[count++] =
            (sample){seconds / (double)(steps * kernel->operations), before, distance, 0};
        spent += seconds;
    }
    return count;
}

static void print_samples(const sample *samples, int count)
{
    for (const sample *next = samples; next < samples + count; next++) {
        printf("sample %.4e %.3e %.3e %.4e\n", next->seconds, next->distance_before,
               next->distance_after, next->seconds_without_work);
    }
    puts("correct");
    fflush(stdout);
}

/* One rank's part of the bytes, in whole doubles, and at least one. */
static int block_size(int bytes, int ranks)
{
    const int doubles = bytes / ranks / (int)sizeof(double);
    return (doubles > 0 ? doubles : 1) * (int)sizeof(double);
}

static void measure_row(const row_group *group, const benchmark_row *row, double budget)
{
    static sample samples[MOST_SAMPLES];
    row_state state = {.kernel = row->kernel};
    MPI_Comm_rank(MPI_COMM_WORLD, &state.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &state.ranks);
    state.size = row->divided ? block_size(row->size, state.ranks) : row->size;
    if (row->describe) {
        row->describe(&state.layout);
        MPI_Type_commit(&state.layout.type);
    }
    row->kernel->prepare(&state);

    row_kernel kernel = *row->kernel;
    kernel.step = row->step ? row->step : kernel.step;
    const int count = take_samples(group, &kernel, &state, budget, samples);
    if (!row->kernel->is_correct(&state)) {
        fail("wrong result");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (state.rank == 0) {
        print_samples(samples, count);
    }

    if (row->describe) {
        MPI_Type_free(&state.layout.type);
    }
    free(state.layout.offsets);
    free(state.input);
    free(state.output);
    free(state.scratch);
}

/* Launchers differ in which cores they choose, and every library must be timed on the same two. */
static void settle_on_cores(const row_group *group, char **cores)
{
    int rank;
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks < 2 || (ranks > 2 && !group->crowded)) {
        fail("the job has the wrong number of ranks");
    }
    if (group->crowded && !group->two_hosts) {
        bind_to_cores(atoi(cores[0]), atoi(cores[1]));
    } else {
        const int core = atoi(cores[2 * rank / ranks]);
        bind_to_cores(core, core);
    }
    if (!group->crowded) {
        distance_prepare(rank);
    }
    if (group->rows == bare_rows) {
        bare_prepare(rank);
    } else if (group->rows == bare_collective_rows) {
        bare_collectives_prepare(rank, ranks);
    }
}

static void start_mpi(const row_group *group)
{
    const int required = group->threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided;
    MPI_Init_thread(NULL, NULL, required, &provided);
    if (provided < required) {
        fail("the library has no MPI_THREAD_MULTIPLE");
    }
}

static void time_out(int signal_number)
{
    (void)signal_number;
    static const char line[] = "failure timed out\n";
    const ssize_t written = write(STDOUT_FILENO, line, sizeof line - 1);
    (void)written;
    _exit(EXIT_FAILURE);
}

static const row_group *find_group(const char *name)
{
    for (const row_group *group = groups; group->name; group++) {
        if (strcmp(group->name, name) == 0) {
            return group;
        }
    }
    fail("no such group");
}

static const benchmark_row *find_row(const row_group *group, int place)
{
    for (const benchmark_row *row = group->rows; row->name; row++) {
        if (row - group->rows == place) {
            return row;
        }
    }
    fail("no such row");
}

static void list_rows(void)
{
    for (const row_group *group = groups; group->name; group++) {
        for (const benchmark_row *row = group->rows; row->name; row++) {
            printf("%s\t%s\n", group->name, row->name);
        }
    }
}

int main(int argc, char **argv)
{
    enum {
        GROUP = 1,
        SECONDS,
        CORES,
        ROWS = CORES + 2
    };
    if (argc == 3) {
        printf("%.3e\n", distance_between(atoi(argv[1]), atoi(argv[2])));
        return EXIT_SUCCESS;
    }
    if (argc <= ROWS) {
        list_rows();
        return EXIT_SUCCESS;
    }

    const row_group *group = find_group(argv[GROUP]);
    start_mpi(group);
    const double budget = atof(argv[SECONDS]);
    settle_on_cores(group, &argv[CORES]);
    signal(SIGALRM, time_out);
    for (int argument = ROWS; argument < argc; argument++) {
        alarm(ROW_LIMIT_SECONDS + (unsigned)(2 * budget));
        measure_row(group, find_row(group, atoi(argv[argument])), budget);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
