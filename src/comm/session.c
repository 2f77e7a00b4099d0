#include "comm/session.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/trace.h"
#include "coll/coll.h"
#include "comm/dynamic/listener.h"
#include "comm/join.h"
#include "comm/leave.h"
#include "cuda/loader.h"
#include "diag/idle.h"
#include "object/handle.h"
#include "p2p/buffered.h"
#include "p2p/p2p.h"
#include "runtime/other_abi.h"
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
weft_comm *weft_job_comm;

static struct {
    weft_comm *world;
    weft_comm *finishing; /* the whole job, in a context that no call of the program's matches */
    int users;            /* the open sessions, and the world */
    unsigned openings;    /* how often a session or the world has been opened */
    uint32_t ranges;      /* how many communicators make_range has made since the start */
    bool exit_hooked;

    /* Held to start the library, and to decide whether to stop it. It comes before the lock. */
    pthread_mutex_t mutex;
    pid_t starter;    /* 0 while it is stopped */
    int start_error;  /* A start that has failed leaves things half done, so it is not tried again.
                       */
    atomic_bool kept; /* until exit. Setting it publishes the start. */
} library = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* The owner of the job's private communicators, which messages name. */
static weft_object the_job = {.kind = WEFT_KIND_COMM, .handle = MPI_COMM_NULL, .name = "the job"};

static int make_range(int first, int size, weft_comm **made)
{
    WEFT_TRY(weft_comm_new(weft_seed(WEFT_SEED_SESSION, library.ranges++), made));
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
    WEFT_TRY(weft_refuse_other_abi());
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
    weft_comms_start();
    /* Every process makes these first, so all choose the same contexts without a word. */
    library.ranges = 0;
    WEFT_TRY(make_range(0, weft_here.size, &library.world));
    WEFT_TRY(make_range(0, weft_here.size, &weft_job_comm));
    weft_job_comm->owner = &the_job;
    WEFT_TRY(make_range(0, weft_here.size, &library.finishing));
    library.finishing->owner = &the_job;
    if (weft_settings.transport != WEFT_TRANSPORT_UCX) {
        library.world->nonce = weft_mix(1);
        weft_job_comm->nonce = weft_mix(2);
    }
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
    WEFT_TRY(weft_plan_begin(&plan, library.finishing));
    weft_allreduce_numbers(&plan, MPI_SUM, value, 1);
    return weft_plan_finish(&plan);
}

/* Nobody leaves while another may still need its part in a transfer, even one whose requests have
 * both been freed. */
static int wait_for_outstanding(void)
{
    for (int64_t outstanding = 1; outstanding != 0;) {
        outstanding = weft_outstanding_in_job();
        WEFT_TRY(add_up(&outstanding));
        weft_progress_while_moving(1);
    }
    return MPI_SUCCESS;
}

static int finish_together(void)
{
    WEFT_TRY(weft_send_buffer_detach(&weft_process_buffer));
    WEFT_TRY(wait_for_outstanding());
    if (weft_checking()) {
        WEFT_TRY(weft_checker.stop(NULL));
        WEFT_TRY(wait_for_outstanding());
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
    WEFT_TRY(weft_is_quiescent() ? finish_alone() : finish_together());
    WEFT_TRY(weft_leave_peers());
    weft_idle_close();
    weft_p2p_stop();
    weft_comm_release(library.world);
    weft_comm_release(library.finishing);
    weft_comm_release(weft_job_comm);
    weft_scratch_stop();
    weft_comms_stop();
    weft_handles_stop();
    weft_spawn_stop();
    weft_runtime_stop();
    library.starter = 0;
    library.kept = false;
    return MPI_SUCCESS;
}

bool weft_is_forked(void)
{
    return library.starter != getpid();
}

/* A process that exits with something open, or a child of it, leaves without a word. */
static void stop_at_exit(void)
{
    library.exit_hooked = false;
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

static int ensure_started(bool keep)
{
    pthread_mutex_lock(&library.mutex);
    if (!library.starter && !library.start_error) {
        weft_lock();
        library.start_error = start(!keep);
        weft_unlock();
        defer_to_first_rank(library.start_error);
        library.starter = library.start_error ? 0 : getpid();
    }
    const int error = library.start_error;
    library.kept |= keep && !error;
    pthread_mutex_unlock(&library.mutex);
    return error;
}

static void enter(void)
{
    weft_resume();
    weft_running = true;
    library.users++;
    library.openings++;
}

/* If another thread opens a session meanwhile, this is left to the
 * closing of that one. */
static int quiesce(void)
{
    WEFT_TRY(weft_quiesce());
    if (weft_is_quiescent()) {
        weft_spawn_stop();
    }
    return MPI_SUCCESS;
}

/* If it fails, nothing has been closed. --check compares what every rank has left unfinished, so
 * the ranks of a job that has joined stay until they have all come to exit. */
static int leave(void)
{
    weft_running = --library.users > 0;
    if (weft_running || !library.kept) {
        return MPI_SUCCESS;
    }
    library.exit_hooked = library.exit_hooked || atexit(stop_at_exit) == 0;
    const int error = weft_checking() && weft_job_has_joined() ? MPI_SUCCESS : quiesce();
    if (error) {
        weft_running = true;
        library.users++;
    }
    return error;
}

/* Waits for the buffered sends and freed requests of a session, or with 0 of the world. */
static int drain(uint32_t session)
{
    for (weft_comm *comm; (comm = weft_find_undrained(session));) {
        weft_comm_retain(comm);
        const int error = weft_comm_drain(comm);
        weft_comm_release(comm);
        WEFT_TRY(error);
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
    world->job = library.world;
    int error = weft_join_job();
    error = error ? error : make_range(weft_here.rank, 1, &world->self);
    weft_unlock_and_return();
    return defer_to_first_rank(error);
}

/* The ranks learn whether any of them has opened a session. */
static int agree_on_keeping(bool *keep)
{
    int64_t keepers = library.kept;
    WEFT_TRY(add_up(&keepers));
    *keep = keepers > 0;
    return MPI_SUCCESS;
}

/* Threads that would open the first session are held back meanwhile, so this agreement is final. */
static int stop_unless_kept(bool *keep)
{
    weft_unlock();
    pthread_mutex_lock(&library.mutex);
    weft_lock();
    int error = agree_on_keeping(keep);
    if (!error && !*keep) {
        leave();
        error = stop();
    }
    pthread_mutex_unlock(&library.mutex);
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
        library.kept = true;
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
    WEFT_TRY(library.kept ? MPI_SUCCESS : ensure_started(true));
    weft_lock();
    enter();
    /* A launcher that knows of the session is the first to notice a rank that ends inside it. But
     * PMIx leaks 150 KB with each connection, and the other ranks notice too. */
    if (library.openings <= ANNOUNCED_SESSIONS) {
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
