#include "p2p/peer.h"

#include "core/error.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"

#include <stdlib.h>

/* A receiver's budget for eager data is shared among all who might send to it. */
enum {
    CREDIT_BUDGET = 32 * 1024 * 1024,
    MOST_CREDIT = 8 * 1024 * 1024,
    LEAST_CREDIT = 32 * 1024,
};

weft_peer *weft_peers[WEFT_JOBS];
size_t weft_credit;

static void hold(void *request)
{
    ((weft_request *)request)->pending++;
}

static void release(void *request)
{
    weft_request_part_done(request);
}

int weft_p2p_start(void)
{
    weft_peers[WEFT_OWN_JOB] = calloc(weft_here.size, sizeof(weft_peer));
    if (!weft_peers[WEFT_OWN_JOB]) {
        return weft_fail_memory(weft_here.size * sizeof(weft_peer));
    }
    weft_credit = weft_max(weft_min(CREDIT_BUDGET / weft_here.size, MOST_CREDIT), LEAST_CREDIT);
    weft_match_start();
    WEFT_TRY(weft_transport_start((weft_ownership){hold, release}));
    weft_loader_started();
    return MPI_SUCCESS;
}

void weft_p2p_stop(void)
{
    weft_transport_stop();
    weft_match_stop();
    weft_requests_stop();
    weft_devices_stop();
    weft_loader_stop();
    free(weft_peers[WEFT_OWN_JOB]);
}
