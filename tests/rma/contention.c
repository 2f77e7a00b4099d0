/* Many origins at one place: atomicity, locks, threads, and progress. */
#include "rma/windows.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    ROUNDS = 150,
    VECTOR = 600,
    THREADS = 3,
};

int thread_level = MPI_THREAD_MULTIPLE;

static void for_each_flavor(void (*test)(const window *))
{
    for (int i = 0; i < FLAVORS; i++) {
        note("flavor %d", flavors[i]);
        window win = open_window(flavors[i], VECTOR * sizeof(long));
        test(&win);
        close_window(&win);
    }
}

static long first_of(const window *win, int owner)
{
    long value;
    MPI_Barrier(win->comm);
    MPI_Win_lock(MPI_LOCK_SHARED, owner, 0, win->win);
    MPI_Get(&value, 1, MPI_LONG, owner, win->starts[owner], 1, MPI_LONG, win->win);
    MPI_Win_unlock(owner, win->win);
    return value;
}

/* Each way of adding one gives a ticket, and the tickets must all differ. */
static long take_ticket(const window *win, int way)
{
    static const long ones[VECTOR] = {1, 1, 1};
    long found[VECTOR] = {0};
    const MPI_Aint at = win->starts[0];
    if (way == 0) {
        MPI_Fetch_and_op(ones, found, MPI_LONG, 0, at, MPI_SUM, win->win);
    } else if (way == 1) {
        MPI_Get_accumulate(ones, VECTOR, MPI_LONG, found, VECTOR, MPI_LONG, 0, at, VECTOR, MPI_LONG,
                           MPI_SUM, win->win);
    }
    for (long guess = 0; way == 2; guess = *found) {
        const long next = guess + 1;
        MPI_Compare_and_swap(&next, &guess, found, MPI_LONG, 0, at, win->win);
        MPI_Win_flush(0, win->win);
        if (*found == guess) {
            break;
        }
    }
    MPI_Win_flush_local(0, win->win);
    return *found;
}

static void count_tickets(const window *win)
{
    /* Where it costs nanoseconds, it takes many rounds for two ranks to meet. */
    const int rounds = win->flavor == MPI_WIN_FLAVOR_SHARED ? 200 * ROUNDS : ROUNDS;
    const int total = rounds * win->size;
    int *seen = calloc(total, sizeof *seen);
    MPI_Win_lock_all(0, win->win);
    for (int round = 0; round < rounds; round++) {
        const long ticket = take_ticket(win, (round + win->rank) % 3);
        EXPECT(ticket >= 0 && ticket < total);
        seen[ticket]++;
    }
    MPI_Win_unlock_all(win->win);
    MPI_Allreduce(MPI_IN_PLACE, seen, total, MPI_INT, MPI_SUM, win->comm);
    for (int ticket = 0; ticket < total; ticket++) {
        EXPECT_EQUAL(seen[ticket], 1);
    }
    EXPECT_EQUAL(first_of(win, 0), total);
    free(seen);
}

static void a_contended_counter_is_exact(void)
{
    for_each_flavor(count_tickets);
}

static void add_under_lock(const window *win)
{
    const int owner = win->size - 1;
    const MPI_Aint at = win->starts[owner];
    for (int round = 0; round < ROUNDS / 3; round++) {
        long pair[2];
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, win->win);
        MPI_Get(pair, 1, MPI_LONG, owner, at, 1, MPI_LONG, win->win);
        MPI_Win_flush(owner, win->win);
        pair[0]++;
        MPI_Put(pair, 1, MPI_LONG, owner, at, 1, MPI_LONG, win->win);
        MPI_Win_flush(owner, win->win);
        MPI_Put(pair, 1, MPI_LONG, owner, at + (MPI_Aint)sizeof(long), 1, MPI_LONG, win->win);
        MPI_Win_unlock(owner, win->win);

        round % 2 ? MPI_Win_lock_all(0, win->win)
                  : MPI_Win_lock(MPI_LOCK_SHARED, owner, 0, win->win);
        MPI_Get(pair, 2, MPI_LONG, owner, at, 2, MPI_LONG, win->win);
        round % 2 ? MPI_Win_unlock_all(win->win) : MPI_Win_unlock(owner, win->win);
        EXPECT_EQUAL(pair[0], pair[1]);
    }
    EXPECT_EQUAL(first_of(win, owner), ROUNDS / 3 * win->size);
}

static void an_exclusive_lock_keeps_writers_and_readers_out(void)
{
    for_each_flavor(add_under_lock);
}

typedef struct {
    const window *win;
    int index;
} worker;

static void run_workers(const window *win, int count, void *(*work)(void *))
{
    pthread_t threads[THREADS];
    worker workers[THREADS];
    for (int i = 0; i < count; i++) {
        workers[i] = (worker){win, i};
        pthread_create(&threads[i], NULL, work, &workers[i]);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

static void *add_halves(void *argument)
{
    const window *win = ((const worker *)argument)->win;
    const double half = 0.5;
    for (int round = 0; round < ROUNDS / 3; round++) {
        MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, win->starts[0], 1, MPI_DOUBLE, MPI_SUM, win->win);
        MPI_Win_flush(0, win->win);
    }
    return NULL;
}

static void add_from_threads(const window *win)
{
    MPI_Win_lock_all(0, win->win);
    run_workers(win, THREADS, add_halves);
    MPI_Barrier(win->comm);
    double sum;
    MPI_Fetch_and_op(NULL, &sum, MPI_DOUBLE, 0, win->starts[0], MPI_NO_OP, win->win);
    MPI_Win_unlock_all(win->win);
    EXPECT_EQUAL(2 * sum, ROUNDS / 3 * THREADS * win->size);
}

static void threads_share_an_epoch(void)
{
    for_each_flavor(add_from_threads);
}

/* Each thread has a word of its own, while the others' flushes come and go. */
static void *write_and_read_back(void *argument)
{
    const worker *self = argument;
    const window *win = self->win;
    const int owner = (win->rank + 1) % win->size;
    const MPI_Aint at = win->starts[owner] + self->index * (MPI_Aint)sizeof(long);
    for (long round = 1; round < ROUNDS / 3; round++) {
        const long adds = round % (self->index + 2) == 0;
        long found;
        MPI_Put(&round, 1, MPI_LONG, owner, at, 1, MPI_LONG, win->win);
        if (adds) {
            MPI_Accumulate(&adds, 1, MPI_LONG, owner, at, 1, MPI_LONG, MPI_SUM, win->win);
        }
        MPI_Get(&found, 1, MPI_LONG, owner, at, 1, MPI_LONG, win->win);
        round % 5 ? MPI_Win_flush_local(owner, win->win) : MPI_Win_flush(owner, win->win);
        EXPECT_EQUAL(found, round + adds);
    }
    return NULL;
}

static void read_back_from_threads(const window *win)
{
    MPI_Win_lock_all(0, win->win);
    run_workers(win, THREADS, write_and_read_back);
    MPI_Win_unlock_all(win->win);
}

static void each_thread_keeps_its_order(void)
{
    for_each_flavor(read_back_from_threads);
}

static void *count_under_lock(void *argument)
{
    const worker *self = argument;
    const window *win = self->win;
    const int owner = self->index;
    for (int round = 0; round < ROUNDS / 3; round++) {
        long count;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, win->win);
        MPI_Get(&count, 1, MPI_LONG, owner, win->starts[owner], 1, MPI_LONG, win->win);
        MPI_Win_flush(owner, win->win);
        sched_yield();
        count++;
        MPI_Put(&count, 1, MPI_LONG, owner, win->starts[owner], 1, MPI_LONG, win->win);
        MPI_Win_unlock(owner, win->win);
    }
    return NULL;
}

static void lock_from_threads(const window *win)
{
    const int owners = win->size < THREADS ? win->size : THREADS;
    run_workers(win, owners, count_under_lock);
    for (int owner = 0; owner < owners; owner++) {
        EXPECT_EQUAL(first_of(win, owner), ROUNDS / 3 * win->size);
    }
}

static void threads_wait_for_different_locks_at_once(void)
{
    for_each_flavor(lock_from_threads);
}

static void flood(const window *win)
{
    const long one = 1;
    MPI_Win_fence(0, win->win);
    for (int i = 0; i < 3000; i++) {
        MPI_Accumulate(&one, 1, MPI_LONG, 0, win->starts[0], 1, MPI_LONG, MPI_SUM, win->win);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win->win);
    EXPECT_EQUAL(first_of(win, 0), 3000 * win->size);
}

static void more_accesses_than_an_endpoint_holds_all_arrive(void)
{
    for_each_flavor(flood);
}

static atomic_bool has_finished;

static void put_nowhere(MPI_Win win)
{
    static const int one = 1;
    MPI_Put(&one, 1, MPI_INT, 0, 4096, 1, MPI_INT, win);
}

static void *put_nowhere_and_poll(void *win)
{
    for (int put = 0, found; put < 20; put++) {
        put_nowhere(win);
        sched_yield();
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    has_finished = true;
    return NULL;
}

static void another_threads_errors_do_not_hide_a_later_one(void)
{
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    for (int round = 0; round < ROUNDS && rank == 1; round++) {
        pthread_t thread;
        has_finished = false;
        EXPECT_EQUAL(pthread_create(&thread, NULL, put_nowhere_and_poll, win), 0);
        while (!has_finished) {
            MPI_Win_flush_local(0, win);
            sched_yield();
        }
        pthread_join(thread, NULL);
        put_nowhere(win);
        EXPECT_ERROR(MPI_Win_flush(0, win), MPI_ERR_RMA_RANGE, "is not attached");
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void wait_for_flag(const window *win, bool in_mpi)
{
    const long one = 1;
    const int next = (win->rank + 1) % win->size;
    MPI_Win_lock_all(0, win->win);
    while (win->rank > 0 && !atomic_load((_Atomic long *)win->base)) {
        if (in_mpi) {
            MPI_Win_sync(win->win);
        }
    }
    MPI_Accumulate(&one, 1, MPI_LONG, next, win->starts[next], 1, MPI_LONG, MPI_REPLACE, win->win);
    MPI_Win_unlock_all(win->win);
    EXPECT_EQUAL(first_of(win, next), 1);
}

static void poll_with_sync(const window *win)
{
    wait_for_flag(win, true);
}

static void a_target_that_only_syncs_is_reached(void)
{
    for_each_flavor(poll_with_sync);
}

static void an_allocated_window_on_one_host_needs_nothing_of_its_target(void)
{
    window shared = open_window(MPI_WIN_FLAVOR_SHARED, sizeof(long));
    wait_for_flag(&shared, false);
    if (shared.size == size && !getenv("WEFT_TRANSPORT")) {
        window allocated = open_window(MPI_WIN_FLAVOR_ALLOCATE, sizeof(long));
        wait_for_flag(&allocated, false);
        close_window(&allocated);
    }
    close_window(&shared);
}

void run_cases(void)
{
    RUN(a_contended_counter_is_exact);
    RUN(an_exclusive_lock_keeps_writers_and_readers_out);
    RUN(threads_share_an_epoch);
    RUN(each_thread_keeps_its_order);
    RUN(threads_wait_for_different_locks_at_once);
    RUN(more_accesses_than_an_endpoint_holds_all_arrive);
    RUN(another_threads_errors_do_not_hide_a_later_one);
    RUN(a_target_that_only_syncs_is_reached);
    RUN(an_allocated_window_on_one_host_needs_nothing_of_its_target);
}
