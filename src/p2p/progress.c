/* The progress loop, and what a rank does when it finds nothing: spin, then yield, then sleep. */
#include "p2p/p2p.h"

#include "core/clock.h"
#include "core/lock.h"
#include "p2p/notice.h"
#include "p2p/peer.h"

#include <sched.h>

enum {
    YIELD_FOR = 5 * WEFT_MILLISECOND,
    NOTICE_AFTER = 100 * WEFT_MILLISECOND,
    LONGEST_SLEEP = 250 * WEFT_MILLISECOND,
    TESTS_A_CHECK = 4,
};

static bool progress(void)
{
    if (weft_unlikely(weft_requests_abandoned)) {
        return false;
    }
    bool moved = weft_transport_poll(weft_peer_deliver);
    moved |= weft_unlikely(weft_device_works > 0) && weft_devices_poll();
    moved |= weft_peers_push();
    moved |= weft_requests_resume();
    return moved;
}

static int check_peers(void)
{
    const int error = weft_transport_check();
    weft_requests_abandoned |= error != MPI_SUCCESS;
    return error;
}

static void yield(void)
{
    weft_unlock();
    sched_yield();
    weft_lock();
}

int weft_progress_once(void)
{
    if (progress()) {
        return MPI_SUCCESS;
    }
    if (weft_threaded || weft_transport_crowded()) {
        yield();
    }
    /* Reading the clock would double the cost of a test, so only some tests do. */
    static unsigned tests;
    return ++tests % TESTS_A_CHECK == 0 || weft_requests_abandoned ? check_peers() : MPI_SUCCESS;
}

void weft_progress_while_moving(int turns)
{
    while (turns > 0 && progress()) {
        turns--;
    }
}

void weft_waiter_stop(weft_waiter *waiter)
{
    if (weft_unlikely(waiter->published)) {
        weft_notice_withdraw();
    }
    *waiter = (weft_waiter){0};
}

WEFT_APART static int rest(weft_waiter *waiter, const weft_request *awaited)
{
    const int64_t now = weft_now();
    waiter->since = waiter->since ? waiter->since : now;
    const int64_t idle = now - waiter->since;
    if (idle < YIELD_FOR) {
        yield();
        return MPI_SUCCESS;
    }
    WEFT_TRY(check_peers());
    if (idle > NOTICE_AFTER && !waiter->published) {
        weft_notice_post(awaited);
        waiter->published = true;
    }
    weft_transport_prepare_sleep();
    if (progress()) {
        weft_waiter_stop(waiter);
        return MPI_SUCCESS;
    }
    weft_unlock();
    /* Should the sleep miss a wake-up, the wait grows by a fraction at worst. */
    weft_transport_sleep((int64_t)weft_min(idle / 2, LONGEST_SLEEP));
    weft_lock();
    return MPI_SUCCESS;
}

int weft_waiter_turn(weft_waiter *waiter, const weft_request *awaited)
{
    if (progress()) {
        weft_waiter_stop(waiter);
    } else if (waiter->polls < weft_transport_spins() && !weft_threaded) {
        waiter->polls++;
    } else {
        return rest(waiter, awaited);
    }
    return MPI_SUCCESS;
}

WEFT_FLAT void weft_wait_until(weft_request *request, size_t parts)
{
    weft_waiter waiter = {0};
    while (request->pending > parts) {
        const int error = weft_waiter_turn(&waiter, request);
        if (weft_unlikely(error)) {
            weft_request_give_up(request, parts, error);
        }
    }
    weft_waiter_stop(&waiter);
}
