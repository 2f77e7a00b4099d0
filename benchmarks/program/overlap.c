/* How much of a transfer is hidden behind work that leaves the processor free. A round starts the
 * transfer, works, and completes the transfer. Its cost is its whole length less the work's, on the
 * slower rank. A sample is the median cost with work, and the median cost with none.
 *
 * These rules keep a library from seeming better than it is:
 * - Both ranks begin a round at one instant, so neither finds its part done because it came late.
 * - The work's intended length is subtracted, so a transfer that prolongs the work is counted.
 * - The slower rank counts, so a rank that makes its peer's copy inside its own calls is counted.
 * - The rounds without work come in a row, so a library that adapts shows its best time there.
 * - Every round sends new data, and checks it. */
#include "rows.h"
#include "support.h"
#include "timeline.h"

#include <math.h>
#include <stdlib.h>

enum {
    WARM_UP_ROUNDS = 5,
    TIMED_ROUNDS = 9,
    WORK_PER_TRANSFER = 4, /* how many times as long as the transfer the work is */
};

static const double shortest_work_seconds = 2e-3;
/* For both ranks to learn when a round begins. */
static const double lead_seconds = 200e-6;

/* Element i of rank r's input is (r + 1) * (i + the round's number). */
typedef struct {
    void (*start)(const row_state *state);
    void (*complete)(const row_state *state);
    int multiples[2]; /* of rank 0's input, that each rank receives; 0 if it receives nothing */
} transfer;

static MPI_Request requests[2];
static MPI_Win win;
static double *received;

static int elements(const row_state *state)
{
    return state->size / (int)sizeof(double);
}

static void prepare_buffers(row_state *state)
{
    state->input = new_buffer(state->size);
    received = state->output = new_buffer(state->size);
    requests[0] = requests[1] = MPI_REQUEST_NULL;
    win = MPI_WIN_NULL;
}

static void prepare_allocated(row_state *state)
{
    prepare_buffers(state);
    MPI_Win_allocate(state->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&received, &win);
    MPI_Win_lock_all(0, win);
}

static void prepare_created(row_state *state)
{
    prepare_buffers(state);
    MPI_Win_create(received, state->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
}

static void start_send(const row_state *state)
{
    MPI_Isend(state->input, elements(state), MPI_DOUBLE, 1 - state->rank, 0, MPI_COMM_WORLD,
              &requests[0]);
}

static void start_receive(const row_state *state)
{
    MPI_Irecv(received, elements(state), MPI_DOUBLE, 1 - state->rank, 0, MPI_COMM_WORLD,
              &requests[1]);
}

static void start_one_way(const row_state *state)
{
    if (state->rank == 0) {
        start_send(state);
    } else {
        start_receive(state);
    }
}

static void start_exchange(const row_state *state)
{
    start_receive(state);
    start_send(state);
}

static void start_allreduce(const row_state *state)
{
    MPI_Iallreduce(state->input, received, elements(state), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                   &requests[0]);
}

static void wait_for_requests(const row_state *state)
{
    (void)state;
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
}

static void start_put(const row_state *state)
{
    if (state->rank == 0) {
        MPI_Put(state->input, elements(state), MPI_DOUBLE, 1, 0, elements(state), MPI_DOUBLE, win);
    }
}

/* The target goes straight on to the collective that ends the round, and can serve the put there.
 */
static void flush_put(const row_state *state)
{
    if (state->rank == 0) {
        MPI_Win_flush(1, win);
    }
}

static void write_input(const row_state *state)
{
    double *input = state->input;
    for (long i = 0; i < elements(state); i++) {
        input[i] = (double)((state->rank + 1) * (i + state->steps));
    }
}

static void check_received(const row_state *state, int multiple)
{
    if (win != MPI_WIN_NULL) {
        MPI_Win_sync(win);
    }
    for (long i = 0; multiple != 0 && i < elements(state); i++) {
        if (received[i] != (double)(multiple * (i + state->steps))) {
            fail("wrong result");
        }
    }
}

static double time_round(const transfer *timed, row_state *state, double work_seconds)
{
    write_input(state);
    const double beginning = greatest(now()) + lead_seconds;
    work_until(beginning);
    timed->start(state);
    if (work_seconds > 0) {
        work_until(now() + work_seconds);
    }
    timed->complete(state);
    const double cost = greatest(now() - beginning - work_seconds);
    check_received(state, timed->multiples[state->rank]);
    state->steps++;
    return cost;
}

static int compare_times(const void *first, const void *second)
{
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a > b) - (a < b);
}

static double median_cost(const transfer *timed, row_state *state, double work_seconds)
{
    for (int round = 0; round < WARM_UP_ROUNDS; round++) {
        time_round(timed, state, work_seconds);
    }
    double costs[TIMED_ROUNDS];
    for (int round = 0; round < TIMED_ROUNDS; round++) {
        costs[round] = time_round(timed, state, work_seconds);
    }
    qsort(costs, TIMED_ROUNDS, sizeof *costs, compare_times);
    return costs[TIMED_ROUNDS / 2];
}

static void take_sample(const transfer *timed, row_state *state)
{
    const double without_work = median_cost(timed, state, 0);
    const double work_seconds = fmax(shortest_work_seconds, WORK_PER_TRANSFER * without_work);
    state->own_sample.seconds_without_work = without_work;
    state->own_sample.seconds = median_cost(timed, state, work_seconds);
}

static void one_way_step(row_state *state)
{
    take_sample(&(transfer){start_one_way, wait_for_requests, {0, 1}}, state);
}

static void exchange_step(row_state *state)
{
    take_sample(&(transfer){start_exchange, wait_for_requests, {2, 1}}, state);
}

static void allreduce_step(row_state *state)
{
    take_sample(&(transfer){start_allreduce, wait_for_requests, {3, 3}}, state);
}

static void put_step(row_state *state)
{
    take_sample(&(transfer){start_put, flush_put, {0, 1}}, state);
}

/* Each round has checked its own data. */
static bool end_row(row_state *state)
{
    if (win != MPI_WIN_NULL) {
        MPI_Win_unlock_all(win);
        MPI_Win_free(&win);
    }
    return state->steps > 0;
}

static const row_kernel one_way = {prepare_buffers, one_way_step, end_row, 1};
static const row_kernel exchange = {prepare_buffers, exchange_step, end_row, 1};
static const row_kernel iallreduce = {prepare_buffers, allreduce_step, end_row, 1};
static const row_kernel allocated_put = {prepare_allocated, put_step, end_row, 1};
static const row_kernel created_put = {prepare_created, put_step, end_row, 1};

const benchmark_row overlap_rows[] = {
    {"one way 256 KiB", &one_way, .size = 256 * 1024},
    {"one way 800 KB", &one_way, .size = 800000},
    {"one way 5 MB", &one_way, .size = 5000000},
    {"exchange 256 KiB", &exchange, .size = 256 * 1024},
    {"exchange 800 KB", &exchange, .size = 800000},
    {"exchange 5 MB", &exchange, .size = 5000000},
    {"iallreduce 256 KiB", &iallreduce, .size = 256 * 1024},
    {"iallreduce 800 KB", &iallreduce, .size = 800000},
    {"iallreduce 5 MB", &iallreduce, .size = 5000000},
    {"put 256 KiB", &allocated_put, .size = 256 * 1024},
    {"put 800 KB", &allocated_put, .size = 800000},
    {"put 5 MB", &allocated_put, .size = 5000000},
    {"put 256 KiB, created window", &created_put, .size = 256 * 1024},
    {"put 800 KB, created window", &created_put, .size = 800000},
    {"put 5 MB, created window", &created_put, .size = 5000000},
    {0},
};
