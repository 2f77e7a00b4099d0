/* A rank that has waited for long sleeps, and what ends its wait ends that sleep. So that no time
 * limit can do it instead, this program takes the limits off the long sleeps. */
#include "support/ranks.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    LONG_SLEEP_NANOSECONDS = 10 * 1000 * 1000,
    DELAY_MICROSECONDS = 200000,
    FLOOD = 40000,
};

int thread_level = MPI_THREAD_MULTIPLE;

static _Thread_local bool unlimited;
static _Thread_local int long_sleeps;

int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss)
{
    __typeof__(ppoll) *real = dlsym(RTLD_NEXT, "ppoll");
    const bool is_long = unlimited && timeout && timeout->tv_nsec >= LONG_SLEEP_NANOSECONDS;
    long_sleeps += is_long;
    return real(fds, nfds, is_long ? NULL : timeout, ss);
}

/* Rank 0 waits in `sleeper`, and rank 1 ends that with `waker`. A loaded machine may keep rank 0
 * from getting as far as a long sleep, and then they try again. */
static void expect_woken(void (*sleeper)(void), void (*waker)(void))
{
    for (int slept = 0; !slept;) {
        MPI_Barrier(MPI_COMM_WORLD);
        long_sleeps = 0;
        unlimited = rank == 0;
        (rank == 0 ? sleeper : waker)();
        unlimited = false;
        slept = long_sleeps;
        MPI_Bcast(&slept, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

/* Rank 1 sends nothing more until it hears this, since any packet would wake rank 0. */
static void say_awake(void)
{
    MPI_Send(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
}

static void hear_awake(void)
{
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void receive(void)
{
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    say_awake();
}

static void send_late(void)
{
    usleep(DELAY_MICROSECONDS);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    hear_awake();
}

static void a_message_wakes(void)
{
    expect_woken(receive, send_late);
}

static char flood_data[1000];

static void flood(void)
{
    for (int i = 0; i < FLOOD; i++) {
        MPI_Send(flood_data, sizeof flood_data, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
}

static void drain_late(void)
{
    usleep(DELAY_MICROSECONDS);
    for (int i = 0; i < FLOOD; i++) {
        MPI_Recv(flood_data, sizeof flood_data, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void room_wakes(void)
{
    expect_woken(flood, drain_late);
}

static MPI_Win window;

static void lock(void)
{
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Win_unlock(1, window);
    say_awake();
}

static void unlock_late(void)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    usleep(DELAY_MICROSECONDS);
    MPI_Win_unlock(1, window);
    hear_awake();
}

static void a_lock_wakes(void)
{
    void *base;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    expect_woken(lock, unlock_late);
    MPI_Win_free(&window);
}

static void *cancel_late(void *request)
{
    MPI_Request copy = *(MPI_Request *)request;
    usleep(DELAY_MICROSECONDS);
    MPI_Cancel(&copy);
    return NULL;
}

static void wait_for_thread(void)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, 1, 2, MPI_COMM_WORLD, &request);
    MPI_Request shared = request;
    pthread_t thread;
    pthread_create(&thread, NULL, cancel_late, &shared);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
    say_awake();
}

static void another_thread_wakes(void)
{
    expect_woken(wait_for_thread, hear_awake);
}

/* It must be the first case, so that the ranks are not connected yet. Rank 0 is outside MPI for
 * half of the time, and waits for the other half. */
static void nothing_spins_until_a_peer_first_calls_mpi(void)
{
    if (rank == 0) {
        MPI_Request request;
        MPI_Issend(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        const clock_t start = clock();
        usleep(2 * DELAY_MICROSECONDS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(clock() - start < DELAY_MICROSECONDS);
    } else {
        usleep(4 * DELAY_MICROSECONDS);
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

void run_cases(void)
{
    RUN(nothing_spins_until_a_peer_first_calls_mpi);
    RUN(a_message_wakes);
    RUN(room_wakes);
    RUN(a_lock_wakes);
    RUN(another_thread_wakes);
}
