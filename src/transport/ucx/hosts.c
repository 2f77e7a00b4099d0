#include "transport/ucx/hosts.h"

#include "base/error.h"
#include "runtime/runtime.h"
#include "transport/liveness/health.h"
#include "transport/ucx/errors.h"
#include "transport/ucx/probe.h"

#include <stdlib.h>
#include <string.h>

#define TARGET_KEY "weft.probe"

enum {
    CONNECT_SECONDS = 60
};

static struct {
    weft_ucx_worker worker;
    void (*hear)(const weft_host_news *news);
    bool (*is_failure)(int rank);
    int ranks[2]; /* of the next host and of the previous one, which may be the same */
    ucp_ep_h endpoints[2];
    weft_probe_target next_target;
    int64_t probe_due;
} self;

static ucs_status_t on_news(void *unused, const void *header, size_t header_length, void *data,
                            size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    (void)data;
    (void)length;
    (void)attributes;
    weft_host_news news;
    if (header_length == sizeof news) {
        self.hear(memcpy(&news, header, sizeof news));
    }
    return UCS_OK;
}

static void on_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    if (self.is_failure((int)(intptr_t)rank)) {
        weft_ucx_report((int)(intptr_t)rank, status);
    }
}

/* With few peers UCX chooses reliable connections, which alone can carry probes. */
int weft_ucx_hosts_open(void (*hear)(const weft_host_news *news), bool (*is_failure)(int rank))
{
    self.hear = hear;
    self.is_failure = is_failure;
    self.worker.key = "weft.heartbeat";
    WEFT_TRY(weft_ucx_worker_open(&self.worker, 2, on_news));
    weft_probe_target own;
    WEFT_TRY(weft_probe_allow(&self.worker, &own));
    WEFT_TRY(weft_runtime_publish(TARGET_KEY, &own, sizeof own));
    return weft_runtime_commit();
}

void weft_ucx_hosts_close(void)
{
    weft_ucx_worker_disconnect(&self.worker, self.endpoints[0]);
    weft_ucx_worker_disconnect(&self.worker, self.endpoints[1]);
    weft_ucx_worker_close(&self.worker);
}

static ucs_status_ptr_t send_to(ucp_ep_h endpoint, const weft_host_news *news)
{
    return weft_ucx.ucp_am_send_nbx(endpoint, WEFT_MESSAGE_ID, news, sizeof *news, NULL, 0,
                                    &(ucp_request_param_t){0});
}

void weft_ucx_hosts_send(int rank, const weft_host_news *news)
{
    ucp_ep_h endpoint = self.endpoints[rank == self.ranks[1]];
    if (rank == self.ranks[0] || rank == self.ranks[1] ||
        weft_ucx_worker_connect(&self.worker, rank, NULL, on_broken, &endpoint) == MPI_SUCCESS) {
        ucs_status_ptr_t sending = send_to(endpoint, news);
        if (UCS_PTR_IS_PTR(sending)) {
            weft_ucx.ucp_request_free(sending);
        }
    }
}

void weft_ucx_hosts_sleep(weft_wait_set *set, bool probes)
{
    if (probes && self.worker.on_rdma) {
        if (weft_now() >= self.probe_due) {
            self.probe_due = weft_now() + WEFT_PROBE_INTERVAL;
            weft_probe(&self.worker, self.endpoints[0], &self.next_target);
        }
        weft_wait_set_limit(set, self.probe_due - weft_now());
    }
    if (weft_ucx.ucp_worker_progress(self.worker.worker) == 0) {
        weft_ucx_worker_arm(&self.worker, set);
        weft_wait_set_sleep(set);
    }
}

static int greet(int side, int rank)
{
    static const weft_host_news greeting;
    self.ranks[side] = rank;
    WEFT_TRY(weft_ucx_worker_connect(&self.worker, rank, NULL, on_broken, &self.endpoints[side]));
    ucs_status_ptr_t sending = send_to(self.endpoints[side], &greeting);
    ucs_status_t status = UCS_PTR_STATUS(sending);
    const int64_t deadline = weft_now() + (int64_t)CONNECT_SECONDS * WEFT_SECOND;
    while (status == UCS_INPROGRESS && !weft_health_has_failed_here()) {
        weft_ucx_hosts_sleep(&(weft_wait_set){.limit = WEFT_MILLISECOND}, false);
        status =
            weft_now() < deadline ? weft_ucx.ucp_request_check_status(sending) : UCS_ERR_TIMED_OUT;
    }
    if (UCS_PTR_IS_PTR(sending)) {
        weft_ucx.ucp_request_free(sending);
    }
    WEFT_TRY(weft_health_has_failed_here() ? weft_health_own_failure() : MPI_SUCCESS);
    return status == UCS_OK ? MPI_SUCCESS : weft_ucx_worker_unreachable(rank, status);
}

int weft_ucx_hosts_connect(int next, int previous)
{
    void *found;
    size_t bytes;
    WEFT_TRY(weft_runtime_lookup(next, TARGET_KEY, &found, &bytes));
    memcpy(&self.next_target, found, weft_min(bytes, sizeof self.next_target));
    free(found);
    WEFT_TRY(greet(0, next));
    return greet(1, previous);
}
