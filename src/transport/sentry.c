#include "transport/sentry.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/threads.h"
#include "runtime/runtime.h"
#include "transport/health.h"
#include "transport/host.h"
#include "transport/probe.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#define TARGET_KEY "weft.probe"

enum {
    SHORTEST_NAP = 100 * WEFT_MICROSECOND,
    LONGEST_NAP = 100 * WEFT_MILLISECOND,
    CONNECT_SECONDS = 60,
};

static weft_port port;
static ucp_ep_h next_host;
static weft_probe_target next_target;
static pthread_t thread;
static sem_t stop;
static atomic_bool hushed; /* Orders nothing. */

/* A message is a weft_failure, which is 0 in the greeting. */
static ucs_status_t on_news(void *unused, const void *header, size_t header_length, void *data,
                            size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    (void)data;
    (void)length;
    (void)attributes;
    weft_failure failure;
    if (header_length == sizeof failure) {
        memcpy(&failure, header, sizeof failure);
        hushed |= failure != 0; /* The sender is telling the others. */
        weft_health_report(failure);
    }
    return UCS_OK;
}

static ucs_status_ptr_t tell(ucp_ep_h endpoint, const weft_failure *failure)
{
    return weft_ucx.ucp_am_send_nbx(endpoint, WEFT_MESSAGE_ID, failure, sizeof *failure, NULL, 0,
                                    &(ucp_request_param_t){0});
}

static bool is_other_host(int rank)
{
    return weft_host.board->first_ranks[rank] == rank && rank != weft_here.rank;
}

static void tell_everyone(weft_failure failure)
{
    static weft_failure news;
    news = failure;
    for (int rank = 0; rank < weft_here.size; rank++) {
        ucp_ep_h endpoint;
        if (is_other_host(rank) && weft_failure_of(rank, WEFT_UNREACHABLE) != failure &&
            weft_port_connect(&port, rank, &endpoint) == MPI_SUCCESS) {
            ucs_status_ptr_t sending = tell(endpoint, &news);
            if (UCS_PTR_IS_PTR(sending)) {
                weft_ucx.ucp_request_free(sending);
            }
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
    return sem_clockwait(&stop, WEFT_CLOCK,
                         &(struct timespec){end / WEFT_SECOND, end % WEFT_SECOND}) != 0;
}

static void *watch(void *unused)
{
    (void)unused;
    int64_t probe_due = 0;
    for (int64_t nap = 0; take_turn(&nap);) {
        if (!hushed && weft_now() >= probe_due) {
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

static int greet(int rank)
{
    static const weft_failure none;
    WEFT_TRY(weft_port_connect(&port, rank, &next_host));
    ucs_status_ptr_t sending = tell(next_host, &none);
    if (!UCS_PTR_IS_PTR(sending)) {
        return sending ? weft_port_unreachable(rank, UCS_PTR_STATUS(sending)) : MPI_SUCCESS;
    }
    const int64_t deadline = weft_now() + (int64_t)CONNECT_SECONDS * WEFT_SECOND;
    ucs_status_t status = UCS_INPROGRESS;
    for (int64_t nap = 0; status == UCS_INPROGRESS && !weft_health_has_failed_here();) {
        take_turn(&nap);
        status =
            weft_now() < deadline ? weft_ucx.ucp_request_check_status(sending) : UCS_ERR_TIMED_OUT;
    }
    weft_ucx.ucp_request_free(sending);
    WEFT_TRY(weft_health_has_failed_here() ? weft_health_check() : MPI_SUCCESS);
    return status == UCS_OK ? MPI_SUCCESS : weft_port_unreachable(rank, status);
}

int weft_sentry_open(void)
{
    sem_init(&stop, false, 0);
    hushed = false;
    /* With few peers UCX chooses reliable connections, which alone can carry probes. */
    WEFT_TRY(weft_port_open(&port, "weft.sentry", 2, on_news));
    weft_probe_target own;
    WEFT_TRY(weft_probe_allow(&port, &own));
    return weft_runtime_publish(TARGET_KEY, &own, sizeof own);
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

int weft_sentry_start(void)
{
    int next = weft_here.rank;
    while (!is_other_host(next)) {
        next = (next + 1) % weft_here.size;
    }
    WEFT_TRY(find_target(next));
    WEFT_TRY(greet(next));

    const weft_thread_traits traits = weft_helpers_begin();
    const int failed = pthread_create(&thread, NULL, watch, NULL);
    weft_helpers_end(&traits);
    if (failed) {
        return weft_fail(MPI_ERR_OTHER, "cannot start a thread: %s. Raise ulimit -u.",
                         strerror(failed));
    }
    return MPI_SUCCESS;
}

void weft_sentry_hush(void)
{
    hushed = true;
}

void weft_sentry_stop(void)
{
    sem_post(&stop);
    pthread_join(thread, NULL);
    weft_port_disconnect(&port, next_host);
    weft_port_close(&port);
}
