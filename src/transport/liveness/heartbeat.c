#include "transport/liveness/heartbeat.h"

#include "base/threads.h"
#include "runtime/runtime.h"
#include "transport/shm/shm.h"
#include "transport/ucx/hosts.h"

#include <unistd.h>

enum {
    /* With the grace, other hosts learn of a death here within 3 s, though every rank computes. */
    CHECK_INTERVAL = WEFT_SECOND,
    ACKNOWLEDGEMENT_WAIT = WEFT_SECOND,
};

/* A process's *phase* counts the times that it has become quiescent or has ceased to be. So it is
 * odd while the process may end, and of two phases the larger is the later. */
static struct heartbeat_state {
    bool running;
    pthread_t thread;
    pid_t process; /* that has the thread, or 0 once that has been joined */
    int next;      /* the first rank of the next host */
    int previous;
    int64_t phase_began;

    /* The thread's own. What is sent may be read again until it has left, and only ever grows. */
    uint32_t next_phase;
    weft_host_news to_next;
    weft_host_news to_previous;
    weft_host_news to_all;

    /* A store is followed by a wake-up of the thread that reads it. They order nothing else. */
    atomic_bool stopping;
    atomic_bool muted;
    atomic_uint own_phase;
    atomic_uint acknowledged;
} self;

static void hear(const weft_host_news *news)
{
    if (news->failure) {
        self.muted = true; /* The sender is telling the others. */
        weft_health_report(news->failure);
    }
    self.next_phase = weft_max(self.next_phase, news->phase);
    if (news->acknowledged > self.acknowledged) {
        self.acknowledged = news->acknowledged;
        weft_transport_wake();
    }
}

/* The host before the previous one watches that. With two hosts it is also the next. */
static bool is_failure(int rank)
{
    if (rank == self.previous) {
        hear(&(weft_host_news){.acknowledged = UINT32_MAX});
    }
    return rank == self.next && self.next_phase % 2 == 0;
}

static bool leads_other_host(int rank)
{
    return weft_host_of(rank).first_rank == rank && rank != weft_here.rank;
}

static void send_news(void)
{
    if (self.to_previous.phase != self.own_phase && self.acknowledged != UINT32_MAX) {
        self.to_previous.phase = self.own_phase;
        weft_ucx_hosts_send(self.previous, &self.to_previous);
    }
    if (self.to_next.acknowledged != self.next_phase && self.next_phase % 2 == 1) {
        self.to_next.acknowledged = self.next_phase;
        weft_ucx_hosts_send(self.next, &self.to_next);
    }
    const weft_failure failure = weft_health_failure();
    if (!failure || atomic_exchange(&self.muted, true)) {
        return;
    }
    self.to_all.failure = failure;
    for (int rank = 0; rank < weft_here.size; rank++) {
        if (leads_other_host(rank) && weft_failure_of(rank, WEFT_UNREACHABLE) != failure) {
            weft_ucx_hosts_send(rank, &self.to_all);
        }
    }
}

/* Only a dead rank of this host, and on RDMA a dead host, have to be looked for by the clock. */
static void *watch(void *unused)
{
    for (;;) {
        const bool checks = weft_here.local_size > 1 && !self.muted;
        weft_wait_set set = {.limit = checks ? CHECK_INTERVAL : WEFT_NO_LIMIT};
        weft_shm_say_asleep(weft_shm_heartbeat_doorbell(), &set);
        if (self.stopping) {
            return unused;
        }
        send_news();
        weft_ucx_hosts_sleep(&set, !self.muted && self.next_phase % 2 == 0);
    }
}

int weft_heartbeat_open(void)
{
    self = (struct heartbeat_state){0};
    return weft_ucx_hosts_open(hear, is_failure);
}

/* The first rank of the nearest other host, round the ring in steps of that many ranks. */
static int neighbour(int step)
{
    int rank = weft_here.rank;
    while (!leads_other_host(rank)) {
        rank = (int)(((int64_t)rank + step) % weft_here.size);
    }
    return rank;
}

int weft_heartbeat_start(void)
{
    self.next = neighbour(1);
    self.previous = neighbour(weft_here.size - 1);
    WEFT_TRY(weft_ucx_hosts_connect(self.next, self.previous));
    WEFT_TRY(weft_shm_wakeup_listen(weft_shm_heartbeat_doorbell()));
    WEFT_TRY(weft_helper_start(&self.thread, watch));
    self.running = true;
    self.process = getpid();
    return MPI_SUCCESS;
}

void weft_heartbeat_set_quiescent(bool quiescent)
{
    if (self.running && self.own_phase % 2 != quiescent) {
        self.own_phase++;
        self.phase_began = weft_now();
        weft_shm_wake(weft_shm_heartbeat_doorbell());
    }
}

/* A process that is stopped gives no answer, but will find the phase ahead of the break. Nor does
 * one that has called exec, whose new program has inherited UCX's sockets. */
bool weft_heartbeat_is_acknowledged(void)
{
    return self.own_phase % 2 == 0 || self.acknowledged >= self.own_phase ||
           weft_now() - self.phase_began > ACKNOWLEDGEMENT_WAIT;
}

void weft_heartbeat_mute(void)
{
    self.muted = true;
}

static void ask_to_stop(void)
{
    self.stopping = true;
    weft_shm_wake(weft_shm_heartbeat_doorbell());
}

/* A process may exit with MPI open, and UCX's destructors must not run under the thread's feet.
 * This comes before them, and after the exit handlers, which may still use MPI. */
__attribute__((destructor(101))) static void stop_at_exit(void)
{
    if (self.process == getpid()) {
        ask_to_stop();
        const struct timespec limit = {.tv_sec = time(NULL) + 2};
        self.process = pthread_timedjoin_np(self.thread, NULL, &limit) ? self.process : 0;
    }
}

void weft_heartbeat_stop(void)
{
    if (self.process) {
        ask_to_stop();
        pthread_join(self.thread, NULL);
    }
    if (self.running) {
        close(weft_shm_heartbeat_doorbell()->socket);
        weft_ucx_hosts_close();
    }
    self = (struct heartbeat_state){0};
}
