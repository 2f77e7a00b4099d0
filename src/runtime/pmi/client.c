/* The runtime over PMI-1.
 *
 * A put shows only after a barrier of the whole job. So each rank that uses UCX enters one, the
 * *first barrier*, as it announces itself, and goes on without waiting for its end. Ranks that need
 * only shared memory enter none.
 *
 * A connection that has been finalised cannot be used again. So it lasts from the library's first
 * start to its first stop, even while the process is quiescent. */
#include "base/plain.h"
#include "base/settings.h"
#include "runtime/monitor.h"
#include "runtime/pmi/connection.h"
#include "runtime/pmi/greeting.h"
#include "runtime/pmi/keeper.h"
#include "runtime/pmi/names.h"
#include "runtime/pmi/neighbours.h"
#include "runtime/pmi/offer.h"
#include "runtime/pmi/store.h"
#include "runtime/pmi/variables.h"
#include "runtime/protocol.h"

#include <stdatomic.h>
#include <string.h>

static struct {
    int rank;
    int size;
    bool spans_hosts;
    bool has_monitor;
    bool needs_keeper;
    bool has_quiesced;
    weft_phrase connection;
    bool running;       /* from a start until its stop */
    atomic_bool joined; /* as the monitor has been told. It orders nothing. */
    int first_barrier;  /* 0 until it has been queued */

    /* Each is -1 if the launcher does not say. */
    int program_number;
    int universe_size;
} client;

static bool uses_network(void)
{
    return client.spans_hosts || (client.size > 1 && weft_settings.transport == WEFT_TRANSPORT_UCX);
}

static bool join_monitor(void)
{
    if (client.running && !atomic_exchange(&client.joined, true)) {
        /* To the launcher, all the programs of `mpirun a : b` are one. */
        const int program = weft_monitor_join(client.connection.text);
        client.has_monitor = program >= 0;
        client.program_number = client.has_monitor ? program : client.program_number;
    }
    return client.running;
}

/* A quiescent process may end at any moment, and a server may fail if that is in the middle of a
 * barrier. But a session must close even if other ranks start MPI only afterwards. */
static void prepare_to_end(void)
{
    weft_pmi_barrier_ends_in_a_second(client.first_barrier);
    if (client.needs_keeper) {
        weft_pmi_keeper_start();
    }
}

static void disconnect(weft_disconnect_reason reason)
{
    weft_pmi_set_wake(NULL);
    if (reason != WEFT_STOPPING && !client.has_quiesced) {
        client.has_quiesced = true;
        prepare_to_end();
    }
    if (atomic_exchange(&client.joined, false)) {
        weft_monitor_leave();
    }
}

static int ask_number(const char *request, const char *command, const char *key, int *number)
{
    weft_pmi_message reply;
    WEFT_TRY(weft_pmi_ask(request, command, &reply));
    *number = weft_pmi_is_refusal(&reply) ? -1 : weft_pmi_field_number(&reply, key);
    return MPI_SUCCESS;
}

static weft_phrase key_of(int rank, const char *key)
{
    return weft_phrase_of("%s.%d", key, rank);
}

/* Hydra and Flux show a put to its own host at once, and Slurm only after a barrier. */
static bool has_announced(int rank)
{
    return weft_pmi_is_open() && weft_pmi_has(key_of(rank, WEFT_RANK_KEY).text);
}

static int place(void)
{
    int *neighbours = NULL;
    int count = 0;
    int error = client.size > 1
                    ? weft_pmi_find_neighbours(client.rank, client.size, &neighbours, &count)
                    : MPI_SUCCESS;
    error = error ? error : weft_runtime_place(neighbours, count);
    free(neighbours);
    client.spans_hosts = weft_spans_hosts();
    return error;
}

static int start_first(void)
{
    client.connection = weft_pmi_connection_name();
    WEFT_TRY(weft_pmi_open(&client.rank, &client.size));
    weft_here = (weft_place){.rank = client.rank, .size = client.size};
    WEFT_TRY(weft_pmi_store_open());
    /* Hydra's port admits a rank's next program too, which could meet the others' earlier ones. */
    if (weft_pmi_offer_is_port() && has_announced(client.rank)) {
        return weft_pmi_fail_used();
    }
    WEFT_TRY(ask_number("cmd=get_appnum", "appnum", "appnum", &client.program_number));
    WEFT_TRY(ask_number("cmd=get_universe_size", "universe_size", "size", &client.universe_size));
    join_monitor();
    /* Hydra is known by its stores' names. A monitor holds the connection as a keeper would. */
    client.needs_keeper = !client.has_monitor && strncmp(weft_pmi_store_name(), "kvs_", 4) == 0;
    if (client.needs_keeper) {
        weft_pmi_keeper_start_at_exit();
    }
    return place();
}

/* Ranks that all share memory need nothing more of the launcher. */
static int start_again(void)
{
    weft_here = (weft_place){.rank = client.rank, .size = client.size};
    join_monitor();
    if (uses_network()) {
        return weft_fail(MPI_ERR_UNSUPPORTED_OPERATION,
                         "a PMI-1 launcher cannot connect hosts again after MPI_Finalize. Open a "
                         "session before that call, or use a PMIx launcher: srun --mpi=pmix or "
                         "prterun.");
    }
    int *everybody;
    WEFT_TRY(WEFT_ALLOCATE(everybody, client.size));
    for (int rank = 0; rank < client.size; rank++) {
        everybody[rank] = rank;
    }
    const int error = weft_runtime_place(everybody, client.size);
    free(everybody);
    return error;
}

static int start(int *starts)
{
    client.running = true;
    return ++*starts == 1 ? start_first() : start_again();
}

/* The server would fail to answer a rank that had left in the middle of a barrier. */
static void stop(void)
{
    if (weft_pmi_is_open()) {
        weft_pmi_await_barrier(client.first_barrier);
        weft_pmi_close();
    }
    client.running = false;
}

static int publish(const char *key, const void *value, size_t length)
{
    return weft_pmi_is_open() ? weft_pmi_put(key_of(client.rank, key).text, value, length)
                              : MPI_SUCCESS;
}

/* A fence follows every commit but the first. */
static int commit(void)
{
    if (uses_network() && !client.first_barrier) {
        WEFT_TRY(weft_pmi_queue_barrier(&client.first_barrier));
    }
    weft_pmi_flush();
    return MPI_SUCCESS;
}

static int lookup(int rank, const char *key, void **value, size_t *length)
{
    WEFT_TRY(weft_pmi_await_barrier(client.first_barrier));
    return weft_pmi_get(key_of(rank, key).text, value, length);
}

/* A call is the number of the barrier that it waits for. */
static int barrier_of(const void *call)
{
    return (int)(intptr_t)call;
}

static int fence(void (*wake)(void), weft_runtime_call **call)
{
    weft_pmi_set_wake(wake);
    int barrier;
    WEFT_TRY(weft_pmi_queue_barrier(&barrier));
    *call = (weft_runtime_call *)(intptr_t)barrier;
    return MPI_SUCCESS;
}

static int probe(int rank, const char *key, void (*wake)(void), weft_runtime_call **call)
{
    (void)rank;
    (void)key;
    weft_pmi_set_wake(wake);
    *call = (weft_runtime_call *)(intptr_t)client.first_barrier;
    return MPI_SUCCESS;
}

static bool call_is_over(const void *call)
{
    return weft_pmi_barrier_is_over(barrier_of(call));
}

static int call_end(weft_runtime_call *call, int wait_error, bool *found)
{
    WEFT_TRY(wait_error);
    if (found) {
        *found = true;
    }
    return weft_pmi_await_barrier(barrier_of(call));
}

bool weft_pmi_awaits_every_start(void)
{
    return !weft_pmi_barrier_is_over(client.first_barrier);
}

static bool tell_awaited(int rank)
{
    return weft_monitor_tell_awaited(weft_pmi_awaits_every_start() ? WEFT_EVERY_RANK : rank);
}

static const int *program_number(void)
{
    return client.program_number < 0 ? NULL : &client.program_number;
}

static const int *universe_size(void)
{
    return client.universe_size < 1 ? NULL : &client.universe_size;
}

/* A launcher that hears of an abort drops what the other ranks' monitors have yet to report, such
 * as the death that has caused it. */
static void abort_job(int code, int status)
{
    const bool is_left_to_mpirun = join_monitor() && weft_monitor_abort(code);
    if (!is_left_to_mpirun && weft_pmi_is_open()) {
        weft_pmi_abort(status);
    }
}

const weft_protocol weft_pmi = {
    .start = start,
    .connect = join_monitor,
    .disconnect = disconnect,
    .stop = stop,
    .job_name = weft_pmi_store_name,
    .publish = publish,
    .commit = commit,
    .lookup = lookup,
    .has_announced = has_announced,
    .fence = fence,
    .probe = probe,
    .call_is_over = call_is_over,
    .call_end = call_end,
    .tell_awaited = tell_awaited,
    .program_number = program_number,
    .universe_size = universe_size,
    .publish_name = weft_pmi_publish_name,
    .lookup_name = weft_pmi_lookup_name,
    .unpublish_name = weft_pmi_unpublish_name,
    .abort = abort_job,
};
