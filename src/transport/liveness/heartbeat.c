#include "transport/liveness/heartbeat.h"

#include "base/threads.h"
#include "runtime/runtime.h"
#include "transport/host_tree.h"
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
    int64_t phase_began;

    /* A store is followed by a wake-up of the thread that reads it. They order nothing else. */
    atomic_bool stopping;
    atomic_bool muted;
    atomic_bool answered; /* by the launcher */
    atomic_int start_error;
    atomic_uint own_phase;
    atomic_uint acknowledged; /* the latest phase that every link has heard of */
} self;

static void link_to_contacts(void)
{
    WEFT_FOR_EACH_HOST(record) {
        if (weft_host_has_contact(record->host.first_rank)) {
            weft_ucx_hosts_link(record->host.first_rank);
        }
    }
}

/* A link that is refused says nothing: that process has ended while it was quiescent, or else its
 * neighbours in the ring have seen it die. */
static void hear(const weft_host_link *link)
{
    if (link->theirs.failure) {
        weft_health_report(link->theirs.failure);
    } else if (link->state == WEFT_LINK_SILENT ||
               (link->state == WEFT_LINK_BROKEN && link->theirs.phase % 2 == 0)) {
        weft_ucx_hosts_report(link);
    }
}

static void tell(weft_host_link *link, weft_failure failure, uint32_t phase)
{
    const bool may_end = link->theirs.phase % 2 == 1;
    const weft_host_news news = {
        .failure = self.muted ? link->ours.failure : failure,
        .phase = phase,
        .acknowledged = may_end ? link->theirs.phase : link->ours.acknowledged,
    };
    link->probed = !may_end && !self.muted;
    if (weft_ucx_hosts_has_greeted(link) ? memcmp(&news, &link->ours, sizeof news) != 0
                                         : !self.muted) {
        link->ours = news;
        weft_ucx_hosts_send(link, NULL, 0);
    }
}

/* Returns whether this host knows of a failure. */
static bool exchange_news(void)
{
    weft_ucx_hosts_poll();
    link_to_contacts();
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        hear((const weft_host_link *)entry->record);
    }
    const weft_failure failure = weft_health_failure();
    const uint32_t phase = self.own_phase;
    bool is_acknowledged = true;
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        weft_host_link *link = (weft_host_link *)entry->record;
        if (link->state <= WEFT_LINK_ANSWERED) {
            tell(link, failure, phase);
            is_acknowledged &= link->theirs.acknowledged >= phase;
        }
    }
    if (is_acknowledged && atomic_exchange(&self.acknowledged, phase) != phase) {
        weft_transport_wake();
    }
    return failure;
}

/* Only a dead rank of this host, and on RDMA a dead host, have to be looked for by the clock. */
static void watch(void)
{
    for (;;) {
        weft_wait_set set = {.limit = WEFT_NO_LIMIT};
        weft_shm_say_asleep(weft_shm_heartbeat_doorbell(), &set);
        const bool is_last =
            self.stopping; /* A thread that has been starved still tells its phase. */
        const bool has_failure = exchange_news();
        if (is_last) {
            return;
        }
        if (!has_failure && weft_here.local_size > 1 && !self.muted) {
            weft_wait_set_limit(&set, CHECK_INTERVAL);
        }
        weft_ucx_hosts_sleep(&set);
    }
}

/* Under PMI-1 this replaces the wake-up of another call that is under way. */
static void on_launchers_answer(void)
{
    self.answered = true;
    weft_shm_wake(weft_shm_heartbeat_doorbell());
    weft_transport_wake();
}

/* A break is reported while the job joins too, since a host that has died ends no other wait. */
static int wait_to_join(int64_t limit)
{
    weft_wait_set set = {.limit = limit};
    weft_shm_say_asleep(weft_shm_heartbeat_doorbell(), &set);
    if (self.stopping) {
        return weft_fail(MPI_ERR_OTHER, "this process is ending.");
    }
    WEFT_TRY(weft_ucx_hosts_check(&set));
    if (!atomic_exchange(&self.answered, false)) {
        weft_ucx_hosts_sleep(&set);
    }
    weft_ucx_hosts_poll();
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        hear((const weft_host_link *)entry->record);
    }
    return MPI_SUCCESS;
}

/* The first rank of the nearest other host, round the ring in steps of that many ranks. */
static int neighbour(int step)
{
    int rank = weft_here.rank;
    do {
        rank = (int)(((int64_t)rank + step) % weft_here.size);
    } while (weft_host_of(rank).first_rank != rank);
    return rank;
}

static int join_hosts(void)
{
    WEFT_TRY(weft_host_tree_exchange(wait_to_join, on_launchers_answer));
    weft_host_link *link;
    WEFT_TRY(weft_ucx_hosts_need(neighbour(1), &link));
    WEFT_TRY(weft_ucx_hosts_need(neighbour(weft_here.size - 1), &link));
    while (!weft_ucx_hosts_are_settled()) {
        WEFT_TRY(wait_to_join(WEFT_NO_LIMIT));
    }
    return MPI_SUCCESS;
}

static void *run(void *unused)
{
    self.start_error = join_hosts();
    weft_host.control->mapped = !self.start_error;
    weft_host_wake_all();
    if (!self.start_error) {
        watch();
    }
    return unused;
}

int weft_heartbeat_open(void)
{
    self = (struct heartbeat_state){0};
    return weft_ucx_hosts_open();
}

int weft_heartbeat_start(void)
{
    WEFT_TRY(weft_shm_wakeup_listen(weft_shm_heartbeat_doorbell()));
    WEFT_TRY(weft_helper_start(&self.thread, run));
    self.running = true;
    self.process = getpid();
    return MPI_SUCCESS;
}

int weft_heartbeat_start_error(void)
{
    return self.start_error;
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
