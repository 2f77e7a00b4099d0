/* The runtime over PMI-1.
 *
 * A put shows only after a barrier of the whole job. So each rank that uses UCX enters one, the
 * *first barrier*, as it announces itself, and goes on without waiting for its end. Ranks that need
 * only shared memory put nothing and enter none.
 *
 * A connection that has been finalised cannot be used again, and Hydra ends the job if one closes
 * otherwise. So it lasts from the library's first start to its first stop. */
#include "base/plain.h"
#include "base/settings.h"
#include "runtime/monitor.h"
#include "runtime/pmi/connection.h"
#include "runtime/pmi/greeting.h"
#include "runtime/pmi/names.h"
#include "runtime/pmi/neighbours.h"
#include "runtime/pmi/offer.h"
#include "runtime/pmi/store.h"
#include "runtime/pmi/variables.h"
#include "runtime/protocol.h"

#include <stdatomic.h>

static struct {
    int rank;
    int size;
    bool spans_hosts;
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
        client.program_number = program < 0 ? client.program_number : program;
    }
    return client.running;
}

static void disconnect(bool before_fence)
{
    (void)before_fence;
    weft_pmi_set_wake(NULL);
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

/* Hydra's port admits a rank's next program too, which could then meet the others' earlier ones.
 * Hydra shows a put to its own host at once. */
static int refuse_second_program(void)
{
    const weft_phrase key = weft_phrase_of("weft.used.%d", client.rank);
    weft_pmi_message used;
    WEFT_TRY(weft_pmi_get_text(key.text, &used));
    return *used.text ? weft_pmi_fail_used() : weft_pmi_put_text(key.text, "1");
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
    WEFT_TRY(weft_pmi_offer_is_port() ? refuse_second_program() : MPI_SUCCESS);
    WEFT_TRY(ask_number("cmd=get_appnum", "appnum", "appnum", &client.program_number));
    WEFT_TRY(ask_number("cmd=get_universe_size", "universe_size", "size", &client.universe_size));
    join_monitor();
    return place();
}

/* Ranks that all share memory need nothing more of the launcher. */
static int start_again(void)
{
    weft_here = (weft_place){.rank = client.rank, .size = client.size};
    join_monitor();
    if (uses_network()) {
        return weft_fail(MPI_ERR_OTHER,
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

static weft_phrase key_of(int rank, const char *key)
{
    return weft_phrase_of("%s.%d", key, rank);
}

static int publish(const char *key, const void *value, size_t length)
{
    return uses_network() ? weft_pmi_put(key_of(client.rank, key).text, value, length)
                          : MPI_SUCCESS;
}

/* What a rank commits later, a fence follows. */
static int commit(void)
{
    return uses_network() && !client.first_barrier ? weft_pmi_queue_barrier(&client.first_barrier)
                                                   : MPI_SUCCESS;
}

static int lookup(int rank, const char *key, void **value, size_t *length)
{
    WEFT_TRY(weft_pmi_await_barrier(client.first_barrier));
    return weft_pmi_get(key_of(rank, key).text, value, length);
}

static bool has_announced(int rank)
{
    (void)rank;
    return false;
}

/* A call is the number of the barrier that it waits for. */
static int barrier_of(const void *call)
{
    return (int)(intptr_t)call;
}

static int fence(bool collect, void (*wake)(void), weft_runtime_call **call)
{
    (void)collect;
    weft_pmi_set_wake(wake);
    int barrier;
    WEFT_TRY(weft_pmi_queue_barrier(&barrier));
    *call = (weft_runtime_call *)(intptr_t)barrier;
    return MPI_SUCCESS;
}

static int probe(int rank, void (*wake)(void), weft_runtime_call **call)
{
    (void)rank;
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
    .program_number = program_number,
    .universe_size = universe_size,
    .publish_name = weft_pmi_publish_name,
    .lookup_name = weft_pmi_lookup_name,
    .unpublish_name = weft_pmi_unpublish_name,
    .abort = abort_job,
};
