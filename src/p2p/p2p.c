#include "p2p/protocol.h"

#include "p2p/p2p.h"
#include "runtime/runtime.h"
#include "transport/jobs.h"
#include "transport/liveness/farewell.h"

int64_t weft_outstanding_in_job(void)
{
    int64_t sum = weft_worker.filling_detached;
    for (int rank = 0; rank < weft_here.size; rank++) {
        sum += weft_worker.jobs[WEFT_OWN_JOB].peers[rank].outstanding;
    }
    return sum;
}

static bool have_answered(const void *unused)
{
    (void)unused;
    return weft_farewell_is_answered();
}

static bool is_idle(const void *unused)
{
    (void)unused;
    return !weft_worker.busy_peers.first && (!weft_jobs_connected || weft_worker.long_sends == 0);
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

int weft_p2p_await_jobs(void)
{
    return wait_for_answers(have_answered);
}

int weft_p2p_flush(void)
{
    return weft_wait_for(is_idle, NULL, &(weft_request){.kind = WEFT_REQUEST_FLUSH});
}

int weft_p2p_part_from_jobs(void)
{
    WEFT_TRY(weft_jobs_connected ? weft_p2p_flush() : MPI_SUCCESS);
    weft_jobs_say_farewell(true);
    return weft_p2p_await_jobs();
}

int weft_p2p_say_farewell(void)
{
    weft_transport_say_farewell();
    return wait_for_answers(is_answered);
}

int weft_p2p_start(void)
{
    weft_match_start();
    weft_rendezvous_start();
    weft_am_set_handler(WEFT_AM_EAGER, weft_on_envelope);
    weft_am_set_handler(WEFT_AM_SINGLE_COPY, weft_on_envelope);
    weft_am_set_handler(WEFT_AM_RTS, weft_on_envelope);
    weft_am_set_handler(WEFT_AM_CREDIT, weft_on_credit);
    return weft_worker_start();
}

void weft_p2p_stop(void)
{
    weft_worker_stop(weft_match_stop);
}
