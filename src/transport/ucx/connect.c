/* Connects to the ranks of this job. The address of one on another host is *fetched* when it is
 * first needed: the launcher here asks the launcher there, and the rank itself takes no part. */
#include "transport/ucx/endpoint.h"

#include "runtime/runtime.h"
#include "transport/liveness/health.h"

#include <unistd.h>

/* A PMIx server searches the requests that it holds one by one. */
enum {
    MOST_ASKED = 16
};

/* A launcher may tire of waiting for another, or give an answer that is older than the question. */
#define RETRY_INTERVAL (100 * (int64_t)WEFT_MILLISECOND)
#define LONGEST_FETCH (60 * (int64_t)WEFT_SECOND)

typedef struct {
    weft_link link;
    int rank;
    weft_runtime_call *call; /* NULL unless the launcher is being asked */
    int64_t first_refused;   /* 0 until it has been */
    int64_t retry_time;
    weft_list signals; /* operations, to be sent before any packet */
} fetch;

static fetch *fetch_at(weft_link *link)
{
    return weft_container_of(link, fetch, link);
}

static weft_ucx_peer *peer_of(int rank)
{
    return weft_ucx_peer_of((weft_process){WEFT_OWN_JOB, rank});
}

/* This host's launcher has the address by now. */
static void dial(int rank)
{
    const int error = weft_ucx_worker_connect(&weft_network.workers[WEFT_FAR], rank, NULL,
                                              weft_ucx_on_broken, &peer_of(rank)->endpoint);
    if (error && !weft_health_failure()) {
        weft_runtime_die(error);
    }
}

static void fetch_free(fetch *over)
{
    while (over->signals.first) {
        weft_ucx_op *op = weft_container_of(weft_list_pop(&over->signals), weft_ucx_op, link);
        if (peer_of(over->rank)->endpoint) {
            weft_ucx_send_signal(op);
        } else {
            weft_ucx_started(op, NULL);
        }
    }
    peer_of(over->rank)->fetch = NULL;
    weft_list_remove(&weft_network.fetches, &over->link);
    weft_network.unfinished--;
    free(over);
}

/* Returns whether the fetch is over. One that fails stays, so that the rank is asked for no more.
 */
static bool advance(fetch *self)
{
    if (!self->call && weft_now() >= self->retry_time) {
        weft_insist(weft_runtime_probe(self->rank, weft_network.workers[WEFT_FAR].key,
                                       weft_transport_wake, &self->call));
    }
    if (!self->call || !weft_runtime_call_is_over(self->call)) {
        return false;
    }
    bool found = false;
    const int error = weft_runtime_call_end(self->call, MPI_SUCCESS, &found);
    self->call = NULL;
    if (found) {
        dial(self->rank);
        fetch_free(self);
        return true;
    }
    self->first_refused = self->first_refused ?: weft_now();
    self->retry_time = weft_now() + RETRY_INTERVAL;
    if (error || weft_now() - self->first_refused > LONGEST_FETCH) {
        self->retry_time = INT64_MAX;
        weft_health_report(weft_failure_of(self->rank, WEFT_UNREACHABLE));
    }
    return false;
}

bool weft_ucx_fetches_poll(void)
{
    bool any_over = false;
    int asked = 0;
    for (weft_link *link = weft_network.fetches.first, *next; link && asked < MOST_ASKED;
         link = next) {
        next = link->next;
        const bool over = advance(fetch_at(link));
        any_over |= over;
        asked += !over;
    }
    return any_over;
}

void weft_ucx_fetches_arm(weft_wait_set *set)
{
    int asked = 0;
    for (weft_link *link = weft_network.fetches.first; link && asked++ < MOST_ASKED;
         link = link->next) {
        if (!fetch_at(link)->call) {
            weft_wait_set_limit(set, fetch_at(link)->retry_time - weft_now());
        }
    }
}

void weft_ucx_fetches_stop(void)
{
    while (weft_network.fetches.first) {
        fetch *left = fetch_at(weft_network.fetches.first);
        if (left->call) {
            weft_runtime_call_end(left->call, MPI_ERR_OTHER, NULL);
        }
        fetch_free(left);
    }
}

void weft_ucx_connect(int rank)
{
    if (weft_local_rank_of(rank) >= 0) {
        dial(rank);
    } else if (!peer_of(rank)->fetch) {
        weft_host_note_contact(rank);
        fetch *begun = peer_of(rank)->fetch = weft_insist_on_memory(sizeof *begun);
        *begun = (fetch){.rank = rank};
        weft_list_append(&weft_network.fetches, &begun->link);
        weft_network.unfinished++;
        weft_ucx_fetches_poll();
    }
}

void weft_ucx_defer_signal(weft_ucx_op *op)
{
    fetch *awaited = weft_ucx_peer_of(op->peer)->fetch;
    weft_list_append(&awaited->signals, &op->link);
}

ucp_ep_h weft_ucx_connect_now(int rank)
{
    const weft_ucx_peer *peer = peer_of(rank);
    weft_ucx_has_room((weft_process){WEFT_OWN_JOB, rank});
    while (peer->fetch && !weft_network.delivering && !weft_health_failure()) {
        if (!weft_ucx_fetches_poll()) {
            usleep(50);
        }
    }
    return peer->endpoint;
}
