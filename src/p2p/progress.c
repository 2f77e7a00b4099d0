/* The progress loop, and what a rank does when it finds nothing: spin, then yield, then sleep. */
#include "p2p/p2p.h"

#include "core/clock.h"
#include "core/lock.h"
#include "p2p/notice.h"
#include "p2p/peer.h"

#include <sched.h>

enum {
    SPINS = 4096,
    YIELD_FOR = 5 * WEFT_MILLISECOND,
    NOTICE_AFTER = 100 * WEFT_MILLISECOND,
    LONGEST_SLEEP = 250 * WEFT_MILLISECOND,
};

bool weft_progress(void)
{
    bool moved = weft_transport_poll(weft_peer_deliver);
    moved |= weft_peers_push();
    moved |= weft_requests_resume();
    return moved;
}

static bool should_spin(void)
{
    return !weft_threaded && !weft_transport_crowded();
}

static void yield(void)
{
    weft_unlock();
    sched_yield();
    weft_lock();
}

void weft_progress_once(void)
{
    if (!weft_progress() && weft_transport_crowded()) {
        yield();
    }
}

/* Returns whether anything was moved instead. */
WEFT_APART static bool rest(weft_waiter *waiter, const weft_request *awaited)
{
    const int64_t now = weft_now();
    waiter->since = waiter->since ? waiter->since : now;
    const int64_t idle = now - waiter->since;
    if (idle < YIELD_FOR) {
        yield();
        return false;
    }
    if (idle > NOTICE_AFTER && !waiter->published) {
        weft_notice_post(awaited);
        waiter->published = true;
    }
    weft_transport_prepare_sleep();
    if (weft_progress()) {
        return true;
    }
    weft_unlock();
    /* Should the sleep miss a wake-up, the wait grows by a fraction at worst. */
    weft_transport_sleep((int64_t)weft_min(idle / 2, LONGEST_SLEEP));
    weft_lock();
    return false;
}

void weft_waiter_turn(weft_waiter *waiter, const weft_request *awaited)
{
    if (!weft_progress()) {
        if (waiter->polls < SPINS && (waiter->polls > 0 || should_spin())) {
            waiter->polls++;
            return;
        }
        if (!rest(waiter, awaited)) {
            return;
        }
    }
    weft_waiter_stop(waiter);
}

void weft_waiter_stop(weft_waiter *waiter)
{
    if (weft_unlikely(waiter->published)) {
        weft_notice_withdraw();
    }
    *waiter = (weft_waiter){0};
}

WEFT_FLAT void weft_wait_until(const weft_request *request, size_t parts)
{
    weft_waiter waiter = {0};
    while (request->pending > parts) {
        weft_waiter_turn(&waiter, request);
    }
    weft_waiter_stop(&waiter);
}
