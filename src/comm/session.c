#include "comm/session.h"

#include "coll/coll.h"
#include "comm/create.h"
#include "core/handle.h"
#include "core/lock.h"
#include "core/settings.h"
#include "cuda/loader.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"

#include <unistd.h>

enum {
    DEFERENCE_SECONDS = 2
};

bool weft_running;
static int open_sessions;
static weft_comm *whole_job;

static int make_range(int first, int size, weft_comm **made)
{
    WEFT_TRY(weft_comm_new(made));
    (*made)->rank = weft_here.rank - first;
    (*made)->size = size;
    WEFT_TRY(weft_group_of_range((weft_process){WEFT_OWN_JOB, first}, size, &(*made)->group));
    (*made)->peers = (*made)->group;
    return MPI_SUCCESS;
}

static int start(void)
{
    weft_loader_starting();
    WEFT_TRY(weft_runtime_start());
    if (weft_here.rank == 0) {
        weft_settings_warn(environ);
    }
    WEFT_TRY(weft_settings_load());
    WEFT_TRY(weft_handles_start());
    weft_lasting_lock(); /* MPI_Abi_get_fortran_info may be starting them too. */
    weft_datatypes_start();
    weft_lasting_unlock();
    weft_ops_start();
    /* Its context is every process's first handle, so they agree on it without a word. */
    WEFT_TRY(make_range(0, weft_here.size, &whole_job));
    return weft_p2p_start();
}

/* What stops one rank from starting usually stops them all. Rank 0 gets time to say so and to end
 * the job, so that the user reads it once. */
static int start_or_defer(void)
{
    const int error = start();
    if (error && weft_here.rank > 0) {
        sleep(DEFERENCE_SECONDS);
    }
    return error;
}

/* Nobody leaves while another may still need its part in a transfer, even one whose requests have
 * both been freed. */
static int settle(void)
{
    weft_datatype *type = weft_datatype_predefined(MPI_INT64_T);
    for (int64_t unsettled = 1; unsettled != 0;) {
        unsettled = weft_unsettled;
        const weft_buffer sum = weft_buffer_of(&unsettled, sizeof unsettled, type);
        weft_plan plan;
        WEFT_TRY(weft_reduction_of(weft_op_predefined(MPI_SUM), type, &plan.reduction));
        WEFT_TRY(weft_plan_begin(&plan, whole_job));
        weft_allreduce(&plan, sum, sum);
        WEFT_TRY(weft_plan_finish(&plan));
        weft_progress_while_moving(1);
    }
    return MPI_SUCCESS;
}

static int stop(void)
{
    WEFT_TRY(settle());
    weft_p2p_stop();
    weft_comm_release(whole_job);
    weft_scratch_stop();
    weft_handles_stop();
    weft_runtime_stop();
    return MPI_SUCCESS;
}

int weft_session_open(weft_session *session, int thread_level)
{
    const bool first = open_sessions == 0;
    if (first) {
        WEFT_TRY(start_or_defer());
        session->job = whole_job;
        weft_comm_retain(whole_job);
    } else {
        WEFT_TRY(weft_comm_dup(whole_job, &session->job));
    }
    WEFT_TRY(make_range(weft_here.rank, 1, &session->self));
    session->thread_level = thread_level;
    weft_threaded |= thread_level == MPI_THREAD_MULTIPLE;
    weft_running = true;
    open_sessions++;
    return MPI_SUCCESS;
}

int weft_session_close(weft_session *session)
{
    weft_comm_release(session->job);
    weft_comm_release(session->self);
    *session = (weft_session){0};
    if (--open_sessions > 0) {
        return MPI_SUCCESS;
    }
    weft_running = false;
    weft_threaded = false;
    return stop();
}
