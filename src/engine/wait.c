/* What a thread does while progress finds nothing: it spins, then yields, and then sleeps. */
#include "engine/wait.h"

#include "base/clock.h"
#include "base/lock.h"
#include "engine/progress.h"
#include "engine/waiters.h"
#include "object/checker.h"
#include "transport/shm/ipc.h"
#include "transport/shuffle.h"

#include <sched.h>

enum {
    YIELD_FOR = 5 * WEFT_MILLISECOND,
    PUBLISH_AFTER = 100 * WEFT_MILLISECOND,
    LONGEST_SLEEP = 250 * WEFT_MILLISECOND,
    TESTS_A_CHECK = 4,

    /* Among threads */
    MOST_SPINS = 256,   /* which are made with the lock held */
    TURNS_A_YIELD = 64, /* while things keep moving */
    HELP_FOR = WEFT_MILLISECOND / 4,
};

typedef struct {
    weft_link link;
    struct pollfd descriptor;
} awaited_descriptor;

WEFT_NOINLINE bool weft_progress_arm(weft_wait_set *set)
{
    const bool polls = weft_worker.pollers.first && !weft_worker.failed;
    weft_transport_prepare_sleep(set, polls);
    if (weft_progress() || (polls && weft_pollers_run(true))) {
        return false;
    }
    weft_transport_arm(set);
    if (weft_device_ops_pending > 0) {
        weft_devices_arm(set);
    }
    if (weft_shuffling() && weft_worker.busy_peers.first) {
        weft_wait_set_limit(set,
                            WEFT_MILLISECOND); /* No peer ends a refusal that was drawn by lot. */
    }
    if (weft_worker.timers.first) {
        weft_wait_set_limit(set, weft_timer_at(weft_worker.timers.first)->due - weft_now());
    }
    for (weft_link *link = weft_worker.descriptors.first; link; link = link->next) {
        const struct pollfd wanted = weft_container_of(link, awaited_descriptor, link)->descriptor;
        weft_wait_set_add(set, wanted.fd, wanted.events);
    }
    return true;
}

static void yield(void)
{
    weft_unlock();
    sched_yield();
    weft_lock();
}

static int check_peers(void)
{
    if (weft_checking()) {
        weft_checker.linger();
    }
    const int error = weft_transport_check();
    if (error) {
        weft_worker.failed = true;
        weft_worker.pollers = (weft_list){0}; /* Some are on the stacks of calls that now return. */
    }
    /* A call that fails gives its buffer back, which the background thread may be reading a file
     * to. */
    while (error && weft_worker.background.serving) {
        yield();
    }
    return error;
}

int weft_progress_once(void)
{
    weft_background_relieve();
    weft_ipc_tidy(false);
    if (weft_progress()) {
        return MPI_SUCCESS;
    }
    if (weft_threaded() || weft_transport_crowded()) {
        yield();
    }
    /* Reading the clock would double the cost of a test, so only some tests do. */
    static unsigned tests;
    return ++tests % TESTS_A_CHECK == 0 || weft_worker.failed ? check_peers() : MPI_SUCCESS;
}

void weft_progress_while_moving(int turns)
{
    while (turns > 0 && weft_progress()) {
        turns--;
    }
}

static void end_idleness(weft_waiter *waiter)
{
    if (weft_unlikely(waiter->idler)) {
        weft_worker.idle_hooks->end(waiter->idler);
    }
    waiter->polls = 0;
    waiter->idle_since = 0;
    waiter->idler = NULL;
}

static void publish_if_due(weft_waiter *waiter, int64_t idle)
{
    if (idle > PUBLISH_AFTER && !waiter->idler) {
        waiter->idler = weft_worker.idle_hooks->begin(waiter->awaited);
    }
}

/* A sleeper wakes now and then, to look for lost ranks and to say what it waits for. */
static int64_t sleep_after(int64_t idle)
{
    return (int64_t)weft_min(idle / 2, LONGEST_SLEEP);
}

/* A file access waits for other ranks' system calls, which are long. Where ranks share cores, each
 * turn that it yields, and each time that it wakes for nothing, is taken from those ranks. So
 * once it has slept it yields no more, and its sleeps are long. */
static bool is_patient(const weft_waiter *waiter)
{
    return waiter->awaited->kind == WEFT_REQUEST_FILE && weft_transport_crowded();
}

WEFT_NOINLINE static int rest(weft_waiter *waiter)
{
    weft_ipc_tidy(true);
    const int64_t now = weft_now();
    waiter->idle_since = waiter->idle_since ? waiter->idle_since : now;
    const int64_t idle = now - waiter->idle_since;
    const bool patient = is_patient(waiter);
    if (idle < YIELD_FOR && !(patient && waiter->has_slept)) {
        yield();
        return MPI_SUCCESS;
    }
    WEFT_TRY(check_peers());
    publish_if_due(waiter, idle);
    if (waiter->idler) {
        weft_worker.idle_hooks->look();
    }
    if (waiter->idler && weft_checking()) {
        weft_worker.activity += !waiter->counted;
        waiter->counted = true;
        weft_checker.idle(idle);
    }
    weft_wait_set wakers = {.limit = sleep_after(patient ? idle + PUBLISH_AFTER : idle)};
    if (!weft_progress_arm(&wakers) || waiter->over(waiter->context)) {
        end_idleness(waiter);
        return MPI_SUCCESS;
    }
    waiter->has_slept = true;
    weft_unlock_to_sleep(weft_transport_wake);
    weft_wait_set_sleep(&wakers);
    if (weft_lock_after_sleep()) {
        end_idleness(waiter);
    }
    return MPI_SUCCESS;
}

/* The time limit covers a watcher that is held up in one of the program's operations. */
static int stand_by(weft_waiter *waiter)
{
    const int64_t waited = weft_now() - waiter->enrolled;
    if (waited < HELP_FOR) {
        yield();
        return MPI_SUCCESS;
    }
    WEFT_TRY(check_peers());
    publish_if_due(waiter, waited);
    weft_waiters_park(waiter, sleep_after(waited + PUBLISH_AFTER));
    return MPI_SUCCESS;
}

WEFT_NOINLINE static int turn_among_threads(weft_waiter *waiter)
{
    if (weft_has_bias) {
        yield(); /* The thread that has revoked the bias is waiting for the lock. */
        return MPI_SUCCESS;
    }
    const bool moved = weft_progress();
    weft_waiters_release();
    if (moved) {
        end_idleness(waiter);
        weft_disturb();
        if (++waiter->turns % TURNS_A_YIELD == 0) {
            yield();
        }
        return MPI_SUCCESS;
    }
    if (weft_worker.waiters_awake == 0 &&
        waiter->polls++ < weft_min(weft_transport_spins(), MOST_SPINS)) {
        return MPI_SUCCESS;
    }
    return weft_waiters_enrol(waiter) ? rest(waiter) : stand_by(waiter);
}

static inline int turn(weft_waiter *waiter)
{
    if (weft_threaded()) {
        return turn_among_threads(waiter);
    }
    if (weft_progress()) {
        end_idleness(waiter);
    } else if (waiter->polls < weft_transport_spins()) {
        waiter->polls++;
        weft_relax();
    } else {
        weft_waiters_enrol(waiter); /* A second thread may come while this one sleeps. */
        return rest(waiter);
    }
    return MPI_SUCCESS;
}

int weft_wait_for(weft_condition *over, const void *context, const weft_request *awaited)
{
    weft_background_relieve();
    weft_ipc_tidy(true);
    weft_waiter waiter = {.over = over, .context = context, .awaited = awaited};
    int error = MPI_SUCCESS;
    while (!error && !over(context)) {
        error = turn(&waiter);
    }
    end_idleness(&waiter);
    if (weft_unlikely(weft_devices_in_use)) {
        weft_ipc_wait_ends();
    }
    if (weft_unlikely(waiter.enrolled)) {
        weft_waiters_leave(&waiter);
    }
    return error;
}

int weft_wait_for_descriptor(struct pollfd descriptor, weft_condition *over, const void *context)
{
    awaited_descriptor awaited = {.descriptor = descriptor};
    weft_list_append(&weft_worker.descriptors, &awaited.link);
    const int error = weft_wait_for(over, context, &(weft_request){.kind = WEFT_REQUEST_OUTSIDE});
    weft_list_remove(&weft_worker.descriptors, &awaited.link);
    return error;
}

typedef struct {
    const weft_request *request;
    size_t parts;
} goal;

static bool is_reached(const void *context)
{
    const goal *wanted = context;
    return wanted->request->pending <= wanted->parts;
}

WEFT_FLATTEN void weft_wait_until(weft_request *request, size_t parts)
{
    const int error = weft_wait_for(is_reached, &(goal){request, parts}, request);
    if (weft_unlikely(error)) {
        weft_request_give_up(request, parts, error);
    }
}

static bool is_drained(const void *comm)
{
    return ((const weft_comm *)comm)->detached == 0;
}

int weft_comm_drain(weft_comm *comm)
{
    return weft_wait_for(is_drained, comm,
                         &(weft_request){.kind = WEFT_REQUEST_FLUSH, .comm = comm});
}
