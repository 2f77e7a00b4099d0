/* How soon a call that has waited for a second returns, once it can. Rank 1 waits, and rank 0 ends
 * the wait. A sample runs from just before the call that ends the wait until the waiter returns. */
#include "rows.h"
#include "support.h"
#include "timeline.h"

#include <math.h>
#include <pthread.h>

enum {
    WAKER,
    WAITER
};

enum {
    TAG_MORE,
    TAG_LAST
};

static const double wait_seconds = 1;
/* A library that looks now and then must not find the wait ending just before a look every time. */
static const double most_extra_seconds = 0.25;

static MPI_Win win;
static double *window_memory;
static bool is_right;

/* Both ranks call it. The clock's last digits serve as a random number. */
static double choose_end_of_wait(void)
{
    const double start = greatest(now());
    return start + wait_seconds + most_extra_seconds * fmod(start * 1e4, 1);
}

/* The waker sends nothing more until the waiter has returned, since any message could wake that. */
static void let_waiter_return(const row_state *state)
{
    if (state->rank == WAITER) {
        MPI_Send(NULL, 0, MPI_BYTE, WAKER, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, WAITER, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* Each rank gives the instant that it saw, and 0 for the other. Returns when the wait was ended. */
static double record(row_state *state, double ended, double returned)
{
    let_waiter_return(state);
    ended = greatest(ended);
    state->own_sample.seconds = greatest(returned) - ended;
    return ended;
}

/* A first exchange lets the library connect. */
static void prepare(row_state *state)
{
    state->input = new_buffer(state->size);
    fill_pattern(state->input, state->size, WAITER);
    state->output = new_buffer(state->size);
    is_right = true;
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The message is the instant at which it is sent. */
static void send_time(double end_of_wait)
{
    work_until(end_of_wait);
    const double sent = now();
    MPI_Send(&sent, 1, MPI_DOUBLE, WAITER, 0, MPI_COMM_WORLD);
}

static void receive_time(row_state *state, int source)
{
    double sent = 0;
    MPI_Recv(&sent, 1, MPI_DOUBLE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    state->own_sample.seconds = now() - sent;
    is_right = state->own_sample.seconds > 0 && state->own_sample.seconds < wait_seconds;
}

static void message_step(row_state *state)
{
    const double end_of_wait = choose_end_of_wait();
    if (state->rank == WAKER) {
        send_time(end_of_wait);
    } else {
        receive_time(state, WAKER);
    }
    let_waiter_return(state);
    state->own_sample.seconds = greatest(state->own_sample.seconds);
}

static void *send_time_from_thread(void *end_of_wait)
{
    send_time(*(const double *)end_of_wait);
    return NULL;
}

/* The message comes from a second thread of the waiter's own process, on the same core. */
static void thread_step(row_state *state)
{
    double end_of_wait = choose_end_of_wait();
    if (state->rank == WAITER) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, send_time_from_thread, &end_of_wait) != 0) {
            fail("cannot start a thread");
        }
        receive_time(state, WAITER);
        pthread_join(thread, NULL);
    }
    state->own_sample.seconds = greatest(state->own_sample.seconds);
}

static void prepare_allocated(row_state *state)
{
    prepare(state);
    MPI_Win_allocate(state->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&window_memory, &win);
}

static void prepare_created(row_state *state)
{
    prepare(state);
    window_memory = state->output;
    MPI_Win_create(window_memory, state->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
}

/* A library may put off taking a lock until an access needs it, so this reads the window. */
static double lock_and_read(void)
{
    double value = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, WAKER, 0, win);
    MPI_Get(&value, 1, MPI_DOUBLE, WAKER, 0, 1, MPI_DOUBLE, win);
    MPI_Win_flush(WAKER, win);
    return value;
}

/* The waker holds the lock of its own window, and writes the time there just before it unlocks. */
static void lock_step(row_state *state)
{
    if (state->rank == WAKER) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, WAKER, 0, win);
    }
    const double end_of_wait = choose_end_of_wait();
    if (state->rank == WAKER) {
        work_until(end_of_wait);
        const double unlocked = *window_memory = now();
        MPI_Win_unlock(WAKER, win);
        record(state, unlocked, 0);
    } else {
        const double value = lock_and_read();
        const double returned = now();
        MPI_Win_unlock(WAKER, win);
        is_right = value == record(state, 0, returned);
    }
    MPI_Win_free(&win);
}

/* Sends until a send has lasted past the end of the wait. Returns when that send returned. */
static double send_until_blocked(const row_state *state, double end_of_wait)
{
    double called = 0;
    double returned = now();
    while (returned < end_of_wait) {
        called = returned;
        MPI_Send(state->input, state->size, MPI_BYTE, WAKER, TAG_MORE, MPI_COMM_WORLD);
        returned = now();
    }
    if (returned - called < wait_seconds / 2) {
        fail("the sender was never blocked");
    }
    MPI_Send(state->input, state->size, MPI_BYTE, WAKER, TAG_LAST, MPI_COMM_WORLD);
    return returned;
}

static void receive_until_last(const row_state *state)
{
    MPI_Status status;
    do {
        MPI_Recv(state->output, state->size, MPI_BYTE, WAITER, MPI_ANY_TAG, MPI_COMM_WORLD,
                 &status);
    } while (status.MPI_TAG != TAG_LAST);
    is_right = holds_pattern(state->output, state->size, WAITER);
}

/* The waiter sends short messages until there is no room, and the waker then starts to receive. */
static void room_step(row_state *state)
{
    const double end_of_wait = choose_end_of_wait();
    if (state->rank == WAKER) {
        work_until(end_of_wait);
        const double receiving = now();
        receive_until_last(state);
        record(state, receiving, 0);
    } else {
        record(state, 0, send_until_blocked(state, end_of_wait));
    }
}

/* A waiter that returned before its wait was ended has shown nothing. */
static bool was_woken(row_state *state)
{
    return is_right && state->own_sample.seconds > 0;
}

static const row_kernel message = {prepare, message_step, was_woken, 1};
static const row_kernel own_thread = {prepare, thread_step, was_woken, 1};
static const row_kernel allocated_lock = {prepare_allocated, lock_step, was_woken, 1};
static const row_kernel created_lock = {prepare_created, lock_step, was_woken, 1};
static const row_kernel room = {prepare, room_step, was_woken, 1};

const benchmark_row waking_rows[] = {
    {"a message", &message, .size = 8},
    {"a lock", &allocated_lock, .size = 8},
    {"a lock, created window", &created_lock, .size = 8},
    {"room for a blocked sender", &room, .size = 3000},
    {0},
};

const benchmark_row waking_thread_rows[] = {
    {"a message from another thread", &own_thread, .size = 8},
    {0},
};

const benchmark_row waking_network_rows[] = {
    {"a message", &message, .size = 8},
    {"a lock", &allocated_lock, .size = 8},
    {0},
};
