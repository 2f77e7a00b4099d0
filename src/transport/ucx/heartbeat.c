#include "transport/ucx/heartbeat.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/threads.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/liveness/health.h"
#include "transport/ucx/errors.h"
#include "transport/ucx/probe.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#define TARGET_KEY "weft.probe"

enum {
    SHORTEST_NAP = 100 * WEFT_MICROSECOND,
    LONGEST_NAP = 100 * WEFT_MILLISECOND,
    CONNECT_SECONDS = 60,
    ACKNOWLEDGEMENT_WAIT = WEFT_SECOND,
};

/* A process's *phase* counts the times that it has been excused or has ceased to be. So it is odd
 * while the process may end, and of two phases the larger is the later. All zeros is a greeting. */
typedef struct {
    weft_failure failure;
    uint32_t phase;        /* the sender's, for the previous host */
    uint32_t acknowledged; /* the receiver's, for the next host */
} message;

static weft_ucx_worker port;
static ucp_ep_h next_host;
static ucp_ep_h previous_host;
static weft_probe_target next_target;
static uint32_t next_phase;
static int64_t phase_began;
static pthread_t thread;
static sem_t wake;

/* These order nothing. */
static atomic_bool stopping;
static atomic_bool hushed;
static atomic_uint own_phase;
static atomic_uint acknowledged_phase;

static void on_told(void *request, ucs_status_t status, void *copy)
{
    (void)status;
    weft_ucx.ucp_request_free(request);
    free(copy);
}

/* A failure to send breaks the connection, which then reports that. */
static void tell(ucp_ep_h endpoint, message news)
{
    message *copy = malloc(sizeof *copy);
    if (!copy) {
        weft_runtime_die(weft_fail_memory(sizeof *copy));
    }
    *copy = news;
    const ucp_request_param_t parameters = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_told,
        .user_data = copy,
    };
    if (!UCS_PTR_IS_PTR(weft_ucx.ucp_am_send_nbx(endpoint, WEFT_MESSAGE_ID, copy, sizeof *copy,
                                                 NULL, 0, &parameters))) {
        free(copy);
    }
}

static ucs_status_t on_news(void *unused, const void *header, size_t header_length, void *data,
                            size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    (void)data;
    (void)length;
    (void)attributes;
    message news;
    if (header_length == sizeof news) {
        memcpy(&news, header, sizeof news);
        hushed |= news.failure != 0; /* The sender is telling the others. */
        if (news.failure) {
            weft_health_report(news.failure);
        }
        next_phase = weft_max(next_phase, news.phase);
        acknowledged_phase = weft_max(acknowledged_phase, news.acknowledged);
    }
    return UCS_OK;
}

static void on_next_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    if (next_phase % 2 == 0) {
        weft_ucx_report((int)(intptr_t)rank, status);
    }
}

/* Another sentry watches that host. Nobody is left to acknowledge this one's phase. */
static void on_previous_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)rank;
    (void)endpoint;
    (void)status;
    acknowledged_phase = UINT32_MAX;
}

static bool is_other_host(int rank)
{
    return weft_host_of(rank).first_rank == rank && rank != weft_here.rank;
}

static void tell_everyone(weft_failure failure)
{
    for (int rank = 0; rank < weft_here.size; rank++) {
        ucp_ep_h endpoint;
        if (is_other_host(rank) && weft_failure_of(rank, WEFT_UNREACHABLE) != failure &&
            weft_ucx_worker_connect(&port, rank, on_next_broken, &endpoint) == MPI_SUCCESS) {
            tell(endpoint, (message){.failure = failure});
        }
    }
}

/* Works, and then naps, the longer the less has been happening. Returns false if told to stop. */
static bool take_turn(int64_t *nap)
{
    *nap = (int64_t)weft_min(*nap + *nap / 8 + SHORTEST_NAP, LONGEST_NAP);
    while (weft_ucx.ucp_worker_progress(port.worker) > 0) {
        *nap = SHORTEST_NAP;
    }
    const int64_t end = weft_now() + *nap;
    if (sem_clockwait(&wake, WEFT_CLOCK,
                      &(struct timespec){end / WEFT_SECOND, end % WEFT_SECOND}) == 0) {
        *nap = 0;
    }
    return !stopping;
}

static void *watch(void *unused)
{
    (void)unused;
    int64_t probe_due = 0;
    uint32_t own_told = 0;
    uint32_t next_acknowledged = 0;
    for (int64_t nap = 0; take_turn(&nap);) {
        if (own_told != own_phase && acknowledged_phase != UINT32_MAX) {
            own_told = own_phase;
            tell(previous_host, (message){.phase = own_told});
        }
        if (next_acknowledged != next_phase && next_phase % 2 == 1) {
            next_acknowledged = next_phase;
            tell(next_host, (message){.acknowledged = next_phase});
        }
        if (!hushed && next_phase % 2 == 0 && weft_now() >= probe_due) {
            probe_due = weft_now() + WEFT_PROBE_INTERVAL;
            weft_probe(&port, next_host, &next_target);
        }
        const weft_failure failure = weft_health_failure();
        if (failure && !atomic_exchange(&hushed, true)) {
            tell_everyone(failure);
            nap = 0;
        }
    }
    return NULL;
}

static int greet(int rank, ucp_err_handler_cb_t on_broken, ucp_ep_h *endpoint)
{
    static const message greeting;
    WEFT_TRY(weft_ucx_worker_connect(&port, rank, on_broken, endpoint));
    ucs_status_ptr_t sending = weft_ucx.ucp_am_send_nbx(
        *endpoint, WEFT_MESSAGE_ID, &greeting, sizeof greeting, NULL, 0, &(ucp_request_param_t){0});
    if (!UCS_PTR_IS_PTR(sending)) {
        return sending ? weft_ucx_worker_unreachable(rank, UCS_PTR_STATUS(sending)) : MPI_SUCCESS;
    }
    const int64_t deadline = weft_now() + (int64_t)CONNECT_SECONDS * WEFT_SECOND;
    ucs_status_t status = UCS_INPROGRESS;
    for (int64_t nap = 0; status == UCS_INPROGRESS && !weft_health_has_failed_here();) {
        take_turn(&nap);
        status =
            weft_now() < deadline ? weft_ucx.ucp_request_check_status(sending) : UCS_ERR_TIMED_OUT;
    }
    weft_ucx.ucp_request_free(sending);
    WEFT_TRY(weft_health_has_failed_here() ? weft_health_own_failure() : MPI_SUCCESS);
    return status == UCS_OK ? MPI_SUCCESS : weft_ucx_worker_unreachable(rank, status);
}

int weft_heartbeat_open(void)
{
    sem_init(&wake, false, 0);
    stopping = false;
    hushed = false;
    next_phase = 0;
    own_phase = 0;
    acknowledged_phase = 0;
    /* With few peers UCX chooses reliable connections, which alone can carry probes. */
    WEFT_TRY(weft_ucx_worker_open(&port, "weft.sentry", 2, on_news));
    weft_probe_target own;
    WEFT_TRY(weft_probe_allow(&port, &own));
    WEFT_TRY(weft_runtime_publish(TARGET_KEY, &own, sizeof own));
    return weft_runtime_commit();
}

static int find_target(int rank)
{
    void *found;
    size_t bytes;
    WEFT_TRY(weft_runtime_lookup(rank, TARGET_KEY, &found, &bytes));
    memcpy(&next_target, found, weft_min(bytes, sizeof next_target));
    free(found);
    return MPI_SUCCESS;
}

/* The first rank of the nearest other host, round the ring in steps of that many ranks. */
static int neighbour(int step)
{
    int rank = weft_here.rank;
    while (!is_other_host(rank)) {
        rank = (int)(((int64_t)rank + step) % weft_here.size);
    }
    return rank;
}

int weft_heartbeat_start(void)
{
    WEFT_TRY(find_target(neighbour(1)));
    WEFT_TRY(greet(neighbour(1), on_next_broken, &next_host));
    WEFT_TRY(greet(neighbour(weft_here.size - 1), on_previous_broken, &previous_host));

    const weft_thread_traits traits = weft_helpers_begin();
    const int failed = pthread_create(&thread, NULL, watch, NULL);
    weft_helpers_end(&traits);
    if (failed) {
        return weft_fail(MPI_ERR_OTHER, "cannot start a thread: %s. Raise ulimit -u.",
                         strerror(failed));
    }
    return MPI_SUCCESS;
}

void weft_heartbeat_set_quiescent(bool may_end)
{
    if (port.worker && own_phase % 2 != may_end) {
        own_phase++;
        phase_began = weft_now();
        sem_post(&wake);
    }
}

/* A process that is stopped gives no answer, but will find the phase ahead of the break. Nor does
 * one that has called exec, whose new program has inherited UCX's sockets. */
bool weft_heartbeat_is_acknowledged(void)
{
    return !port.worker || own_phase % 2 == 0 || acknowledged_phase >= own_phase ||
           weft_now() - phase_began > ACKNOWLEDGEMENT_WAIT;
}

void weft_heartbeat_mute(void)
{
    hushed = true;
}

void weft_heartbeat_stop(void)
{
    if (!port.worker) {
        return;
    }
    stopping = true;
    sem_post(&wake);
    pthread_join(thread, NULL);
    weft_ucx_worker_disconnect(&port, next_host);
    weft_ucx_worker_disconnect(&port, previous_host);
    weft_ucx_worker_close(&port);
}
