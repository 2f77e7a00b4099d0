#include "comm/leave.h"

#include "comm/join.h"
#include "engine/wait.h"
#include "runtime/runtime.h"
#include "transport/jobs.h"
#include "transport/liveness/farewell.h"
#include "transport/liveness/heartbeat.h"
#include "transport/shm/ipc.h"

static bool quiescent;
static unsigned resumptions;

static bool has_sent_all(const void *unused)
{
    (void)unused;
    return !weft_worker.busy_peers.first && (!weft_jobs_connected || weft_worker.long_sends == 0);
}

static bool is_answered(const void *unused)
{
    (void)unused;
    return weft_farewell_is_answered();
}

/* An address is not left half fetched, since the other host's launcher may end with its ranks. */
static bool may_end(const void *unused)
{
    return is_answered(unused) && weft_transport_signals_have_left() &&
           !weft_transport_is_connecting() && weft_heartbeat_is_acknowledged();
}

static int flush(void)
{
    return weft_wait_for(has_sent_all, NULL, &(weft_request){.kind = WEFT_REQUEST_FLUSH});
}

static int wait_outside(weft_condition *over, const void *context)
{
    return weft_wait_for(over, context, &(weft_request){.kind = WEFT_REQUEST_OUTSIDE});
}

int weft_await_answers(void)
{
    return wait_outside(is_answered, NULL);
}

int weft_quiesce(void)
{
    const unsigned before = resumptions;
    WEFT_TRY(flush());
    if (resumptions == before) {
        weft_jobs_say_farewell(false);
        weft_heartbeat_set_quiescent(true);
        WEFT_TRY(wait_outside(may_end, NULL));
    }
    if (resumptions == before) {
        quiescent = true;
        weft_ipc_unmap_all();
        weft_jobs_disconnect();
        weft_health_set_quiescent(true);
        weft_runtime_disconnect(weft_job_has_joined() ? WEFT_QUIESCING
                                                      : WEFT_QUIESCING_BEFORE_FENCE);
    }
    return MPI_SUCCESS;
}

bool weft_is_quiescent(void)
{
    return quiescent;
}

void weft_resume(void)
{
    resumptions++;
    quiescent = false;
    weft_health_set_quiescent(false);
    weft_heartbeat_set_quiescent(false);
}

/* A connection may be closed only when both ends have finished with it. The farewells see to that,
 * since a fence may end early. It keeps this process polling for as long as the launcher lets it,
 * and the process closes whether or not the others all come. */
int weft_leave_peers(void)
{
    WEFT_TRY(weft_jobs_connected ? flush() : MPI_SUCCESS);
    weft_jobs_say_farewell(true);
    WEFT_TRY(weft_await_answers());
    weft_heartbeat_set_quiescent(true);
    WEFT_TRY(wait_outside(may_end, NULL));
    weft_heartbeat_mute();
    weft_runtime_call *fence;
    if (weft_transport_is_networked() && !quiescent &&
        !weft_runtime_fence(weft_transport_wake, &fence)) {
        weft_runtime_call_end(fence, wait_outside(weft_runtime_call_is_over, fence), NULL);
    }
    return MPI_SUCCESS;
}
