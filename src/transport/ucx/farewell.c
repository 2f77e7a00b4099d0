#include "transport/ucx/farewell.h"

#include "runtime/runtime.h"
#include "transport/ucx/errors.h"

static size_t answers_due;

static void give_signal(int rank, weft_signal signal)
{
    weft_ucx_peer_of(rank)->wrote = false;
    weft_ucx_signal((weft_process){WEFT_OWN_JOB, rank}, signal);
}

void weft_farewell_say(void)
{
    for (int rank = 0; rank < weft_here.size; rank++) {
        weft_ucx_peer *peer = weft_ucx_peer_of(rank);
        if (peer->wrote || peer->heard) {
            peer->answers_due++;
            answers_due++;
            give_signal(rank, WEFT_SIGNAL_FAREWELL);
        }
    }
}

bool weft_farewell_is_answered(void)
{
    return answers_due == 0 && weft_ucx_signals_have_left();
}

void weft_farewell_hear(int rank, weft_signal signal)
{
    weft_ucx_peer *peer = weft_ucx_peer_of(rank);
    peer->heard = false;
    if (signal == WEFT_SIGNAL_FAREWELL) {
        give_signal(rank, WEFT_SIGNAL_ANSWER);
    } else if (peer->answers_due > 0) {
        peer->answers_due--;
        answers_due--;
    }
}

/* A peer that has finished too may end before its answer has come. */
void weft_farewell_lose(int rank, ucs_status_t status)
{
    weft_ucx_peer *peer = weft_ucx_peer_of(rank);
    if (peer->wrote || (peer->heard && peer->answers_due == 0)) {
        weft_ucx_report(rank, status);
    }
    peer->heard = false;
    answers_due -= peer->answers_due;
    peer->answers_due = 0;
}

void weft_farewell_on_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    weft_farewell_lose((int)(intptr_t)rank, status);
}
