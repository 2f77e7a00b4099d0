#include "comm/session.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/trace.h"
#include "coll/coll.h"
#include "comm/dynamic/listener.h"
#include "comm/join.h"
#include "cuda/loader.h"
#include "diag/idle.h"
#include "object/handle.h"
#include "p2p/buffered.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"
#include "runtime/spawn.h"
#include "transport/transport.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEFERENCE_SECONDS = 2,
    ANNOUNCED_SESSIONS = 16,
};

bool weft_running;
weft_comm *weft_meeting_place;
static weft_comm *whole_job;
static weft_comm *way_out; /* where ranks meet to finish, which no call of the program's matches */
static int users;          /* the open sessions, and the world */
static unsigned openings;  /* how often one has been opened */
static bool exit_hooked;

/* The owner of the job's private communicators, which messages name. */
static weft_object the_job = {.kind = WEFT_KIND_COMM, .handle = MPI_COMM_NULL, .name = "the job"};

/* Held to start the library, and to decide whether to stop it. It comes before the lock. */
static pthread_mutex_t lifetime = PTHREAD_MUTEX_INITIALIZER;
static pid_t starter;    /* 0 while it is stopped */
static atomic_bool kept; /* until exit. Setting it publishes the start. */

static int make_range(int first, int size, weft_comm **made)
{
    WEFT_TRY(weft_comm_new(made));
    (*made)->rank = weft_here.rank - first;
    (*made)->size = size;
    WEFT_TRY(weft_group_of_range((weft_process){WEFT_OWN_JOB, first}, size, &(*made)->group));
    (*made)->peers = (*made)->group;
    return MPI_SUCCESS;
}

static void predefine_handles(void)
{
    for (uintptr_t i = (uintptr_t)MPI_DATATYPE_NULL; i <= WEFT_LAST_PREDEFINED_DATATYPE; i++) {
        weft_handle_predefine(i, WEFT_KIND_DATATYPE, weft_datatype_predefined((MPI_Datatype)i));
    }
    for (uintptr_t i = (uintptr_t)MPI_OP_NULL; i <= (uintptr_t)MPI_NO_OP; i++) {
        weft_handle_predefine(i, WEFT_KIND_OP, weft_op_predefined((MPI_Op)i));
    }
}

static int start(bool for_world)
{
    weft_loader_starting();
    WEFT_TRY(weft_runtime_start());
    if (weft_here.rank == 0) {
        weft_settings_warn(environ);
    }
    WEFT_TRY(weft_settings_load());
    weft_trace_start(weft_here.rank);
    WEFT_TRY(weft_handles_start());
    weft_lasting_lock(); /* MPI_Abi_get_fortran_info may be starting them too. */
    weft_datatypes_start();
    weft_lasting_unlock();
    weft_ops_start();
    predefine_handles();
    /* Their contexts are every process's first handles, so they agree on them without a word. */
    WEFT_TRY(make_range(0, weft_here.size, &whole_job));
    WEFT_TRY(make_range(0, weft_here.size, &weft_meeting_place));
    weft_meeting_place->owner = &the_job;
    WEFT_TRY(make_range(0, weft_here.size, &way_out));
    way_out->owner = &the_job;
    if (weft_checking()) {
        weft_comm *job;
        WEFT_TRY(make_range(0, weft_here.size, &job));
        weft_checker.start(job);
    }
    weft_idle_open();
    WEFT_TRY(weft_p2p_start());
    return weft_join_start(for_world);
}

/* What stops one rank from starting usually stops them all. Rank 0 gets time to say so and to end
 * the job, so that the user reads it once. */
static int defer_to_first_rank(int error)
{
    if (error && weft_here.rank > 0) {
        sleep(DEFERENCE_SECONDS);
    }
    return error;
}

static int add_up(int64_t *value)
{
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, way_out));
    weft_allreduce_numbers(&plan, MPI_SUM, value, 1);
    return weft_plan_finish(&plan);
}

/* Nobody leaves while another may still need its part in a transfer, even one whose requests have
 * both been freed. */
static int settle(void)
{
    for (int64_t unsettled = 1; unsettled != 0;) {
        unsettled = weft_outstanding_in_job();
        WEFT_TRY(add_up(&unsettled));
        weft_progress_while_moving(1);
    }
    return MPI_SUCCESS;
}

static int finish_together(void)
{
    WEFT_TRY(weft_send_buffer_detach(&weft_process_buffer));
    WEFT_TRY(settle());
    if (weft_checking()) {
        WEFT_TRY(weft_checker.stop(NULL));
        WEFT_TRY(settle());
    }
    return MPI_SUCCESS;
}

/* Other ranks may have ended, or may never start, so --check looks only at this one. */
static int finish_alone(void)
{
    if (!weft_checking()) {
        return MPI_SUCCESS;
    }
    weft_comm *alone;
    WEFT_TRY(make_range(weft_here.rank, 1, &alone));
    const int error = weft_checker.stop(alone);
    weft_comm_release(alone);
    return error;
}

static int stop(void)
{
    weft_listeners_stop();
    WEFT_TRY(weft_transport_is_quiescent() ? finish_alone() : finish_together());
    WEFT_TRY(weft_p2p_part_from_jobs());
    weft_join_stop();
    weft_idle_close();
    weft_p2p_stop();
    weft_comm_release(whole_job);
    weft_comm_release(way_out);
    weft_comm_release(weft_meeting_place);
    weft_scratch_stop();
    weft_handles_stop();
    weft_spawn_stop();
    weft_runtime_stop();
    starter = 0;
    kept = false;
    return MPI_SUCCESS;
}

bool weft_is_forked(void)
{
    return starter != getpid();
}

/* A process that exits with something open, or a child of it, leaves without a word. */
static void stop_at_exit(void)
{
    exit_hooked = false;
    if (weft_running || weft_is_forked()) {
        return;
    }
    weft_call = "exit";
    fflush(NULL);
    weft_lock();
    const int error = stop();
    weft_unlock();
    if (error) {
        weft_runtime_die(error);
    }
}

/* A start that has failed leaves things half done, so it is not tried again. */
static int ensure_started(bool keep)
{
    static int failure;
    pthread_mutex_lock(&lifetime);
    if (!starter && !failure) {
        weft_lock();
        failure = start(!keep);
        weft_unlock();
        defer_to_first_rank(failure);
        starter = failure ? 0 : getpid();
    }
    const int error = failure;
    kept |= keep && !error;
    pthread_mutex_unlock(&lifetime);
    return error;
}

static void enter(void)
{
    weft_transport_resume();
    weft_running = true;
    users++;
    openings++;
}

/* Each wait lets go of the lock. If another thread opens a session meanwhile, this is left to the
 * closing of that one. */
static int quiesce(void)
{
    const unsigned before = openings;
    WEFT_TRY(weft_p2p_flush());
    WEFT_TRY(openings == before ? weft_p2p_say_farewell() : MPI_SUCCESS);
    if (openings == before) {
        weft_transport_quiesce();
        weft_spawn_stop();
    }
    return MPI_SUCCESS;
}

/* If it fails, nothing has been closed. --check compares what every rank has left unfinished, so
 * the ranks of a job that has joined stay until they have all come to exit. */
static int leave(void)
{
    weft_running = --users > 0;
    if (weft_running || !kept) {
        return MPI_SUCCESS;
    }
    exit_hooked = exit_hooked || atexit(stop_at_exit) == 0;
    const int error = weft_checking() && weft_job_has_joined() ? MPI_SUCCESS : quiesce();
    if (error) {
        weft_running = true;
        users++;
    }
    return error;
}

/* Waits for the buffered sends and freed requests of a session, or with 0 of the world. Its
 * communicators are found by their contexts, since the program may have freed them. */
static int drain(uint32_t session)
{
    for (uint32_t index = 0; index < weft_handles.used; index++) {
        weft_comm *comm = weft_handle_object(weft_handles.slots[index].handle, WEFT_KIND_CONTEXT);
        if (comm && comm->detached > 0 && comm->group && comm->group->session == session) {
            weft_comm_retain(comm);
            const int error = weft_comm_drain(comm);
            weft_comm_release(comm);
            WEFT_TRY(error);
        }
    }
    return MPI_SUCCESS;
}

/* The job may have joined long ago, and a rank may have ended since. So each rank expects the next
 * one on its host. */
static void expect_neighbour_in_world(void)
{
    const int next = weft_here.local_members[(weft_here.local_rank + 1) % weft_here.local_size];
    weft_transport_expect(weft_this_process(), (weft_process){WEFT_OWN_JOB, next}, 1);
    weft_transport_expect(weft_this_process(), weft_this_process(), -1);
}

int weft_world_open(weft_world_model *world, int thread_level)
{
    WEFT_TRY(ensure_started(false));
    weft_lock();
    enter();
    weft_runtime_connect();
    expect_neighbour_in_world();
    world->thread_level = thread_level;
    world->job = whole_job;
    int error = weft_join_job();
    error = error ? error : make_range(weft_here.rank, 1, &world->self);
    weft_unlock_and_return();
    return defer_to_first_rank(error);
}

/* The ranks learn whether any of them has opened a session. */
static int agree_on_keeping(bool *keep)
{
    int64_t keepers = kept;
    WEFT_TRY(add_up(&keepers));
    *keep = keepers > 0;
    return MPI_SUCCESS;
}

/* Threads that would open the first session are held back meanwhile, so this agreement is final. */
static int stop_unless_kept(bool *keep)
{
    weft_unlock();
    pthread_mutex_lock(&lifetime);
    weft_lock();
    int error = agree_on_keeping(keep);
    if (!error && !*keep) {
        leave();
        error = stop();
    }
    pthread_mutex_unlock(&lifetime);
    return error;
}

/* The first agreement holds no thread back, since another rank may need a session of this one's
 * before it can get here. */
static int leave_world(void)
{
    bool keep;
    WEFT_TRY(agree_on_keeping(&keep));
    WEFT_TRY(keep ? MPI_SUCCESS : stop_unless_kept(&keep));
    if (keep) {
        kept = true;
        WEFT_TRY(drain(0));
        WEFT_TRY(leave());
    }
    return MPI_SUCCESS;
}

int weft_world_close(weft_world_model *world)
{
    weft_lock();
    weft_comm_release(world->self);
    *world = (weft_world_model){0};
    const int error = leave_world();
    weft_unlock_and_return();
    return error;
}

static int make_session(weft_session **made)
{
    weft_session *session;
    WEFT_TRY(WEFT_ALLOCATE(session, 1));
    uint32_t handle;
    const int error = weft_handle_new(WEFT_KIND_SESSION, session, &handle);
    if (error) {
        free(session);
        return error;
    }
    session->object = (weft_object){.kind = WEFT_KIND_SESSION, .handle = (void *)(uintptr_t)handle};
    *made = session;
    return MPI_SUCCESS;
}

int weft_session_open(weft_session **made)
{
    WEFT_TRY(kept ? MPI_SUCCESS : ensure_started(true));
    weft_lock();
    enter();
    /* A launcher that knows of the session is the first to notice a rank that ends inside it. But
     * PMIx leaks 150 KB with each connection, and the other ranks notice too. */
    if (openings <= ANNOUNCED_SESSIONS) {
        weft_runtime_connect();
    }
    const int error = make_session(made);
    if (error) {
        leave();
    }
    weft_unlock_and_return();
    return error;
}

int weft_session_close(weft_session *session)
{
    const uint32_t handle = (uintptr_t)session->object.handle;
    WEFT_TRY(weft_send_buffer_detach(&session->send_buffer));
    WEFT_TRY(drain(handle));
    WEFT_TRY(leave());
    weft_handle_free(handle);
    weft_object_clear(&session->object);
    free(session);
    return MPI_SUCCESS;
}
