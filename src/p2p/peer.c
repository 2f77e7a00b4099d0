#include "p2p/peer.h"

#include "core/error.h"
#include "p2p/idle.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"
#include "transport/guests.h"

#include <stdlib.h>

/* A receiver's budget for eager data is shared among all who might send to it. */
enum {
    CREDIT_BUDGET = 32 * 1024 * 1024,
    MOST_CREDIT = 8 * 1024 * 1024,
    LEAST_CREDIT = 32 * 1024,
};

weft_peer *weft_peers[WEFT_JOBS];
size_t weft_credits[WEFT_JOBS];
static int last_job;

static void hold(void *request)
{
    ((weft_request *)request)->pending++;
}

static void release(void *request)
{
    weft_request_part_done(request);
}

int weft_p2p_admit(int job, int size)
{
    weft_peers[job] = weft_peers[job] ? weft_peers[job] : calloc(size, sizeof(weft_peer));
    if (!weft_peers[job]) {
        return weft_fail_memory(size * sizeof(weft_peer));
    }
    const size_t share = CREDIT_BUDGET / weft_max(size, weft_here.size);
    weft_credits[job] = weft_max(weft_min(share, MOST_CREDIT), LEAST_CREDIT);
    last_job = job > last_job ? job : last_job;
    return MPI_SUCCESS;
}

int64_t weft_unsettled_in_job(void)
{
    int64_t sum = weft_unsettled;
    for (int rank = 0; rank < weft_here.size; rank++) {
        sum += weft_peers[WEFT_OWN_JOB][rank].unsettled;
    }
    return sum;
}

static bool have_answered(const void *unused)
{
    (void)unused;
    return weft_guests_have_answered();
}

static bool is_idle(const void *unused)
{
    (void)unused;
    return weft_peers_idle() && (!weft_guests_connected || weft_long_sends == 0);
}

static bool is_answered(const void *unused)
{
    (void)unused;
    return weft_transport_is_answered();
}

static int wait_for_answers(weft_condition *over)
{
    return weft_wait_for(over, NULL, &(weft_request){.kind = WEFT_REQUEST_OUTSIDE});
}

int weft_p2p_await_guests(void)
{
    return wait_for_answers(have_answered);
}

int weft_p2p_flush(void)
{
    return weft_wait_for(is_idle, NULL, &(weft_request){.kind = WEFT_REQUEST_FLUSH});
}

int weft_p2p_part_from_guests(void)
{
    WEFT_TRY(weft_guests_connected ? weft_p2p_flush() : MPI_SUCCESS);
    weft_guests_say_farewell(true);
    return weft_p2p_await_guests();
}

int weft_p2p_say_farewell(void)
{
    weft_transport_say_farewell();
    return wait_for_answers(is_answered);
}

int weft_p2p_start(void)
{
    WEFT_TRY(weft_p2p_admit(WEFT_OWN_JOB, weft_here.size));
    weft_match_start();
    weft_idle_open();
    WEFT_TRY(weft_transport_start((weft_ownership){hold, release}));
    weft_idle_ready();
    weft_loader_started();
    return MPI_SUCCESS;
}

void weft_p2p_stop(void)
{
    weft_idle_close();
    weft_transport_stop();
    weft_match_stop();
    weft_requests_stop();
    weft_devices_stop();
    weft_loader_stop();
    for (int job = 0; job <= last_job; job++) {
        free(weft_peers[job]);
        weft_peers[job] = NULL;
    }
    last_job = WEFT_OWN_JOB;
}
