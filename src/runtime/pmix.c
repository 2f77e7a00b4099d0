#include "runtime/pmix_client.h"

#include "base/error.h"
#include "base/plain.h"
#include "base/settings.h"
#include "base/threads.h"
#include "runtime/claim.h"
#include "runtime/monitor.h"
#include "runtime/protocol.h"
#include "runtime/prted.h"

#include <pmix.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FEWEST_FILES = 8, /* With fewer, PMIx ends the process and names no limit. */
    MANY_CLIENTS = 16,
};

static struct {
    pmix_proc_t self;
    bool has_launcher; /* from the start until the stop */
    int starts;        /* of the library, by this rank's present and earlier programs */

    /* The heartbeat's thread may look a host up while another thread connects or disconnects.
     */
    pthread_mutex_t lock;
    bool connected;
    bool initialized; /* PMIx is, which under prterun it may stay while this is disconnected */

    /* Each is -1 until it is known. */
    int program_number;
    int universe_size;
    int allocated_hosts;
} client = {.lock = PTHREAD_MUTEX_INITIALIZER,
            .program_number = -1,
            .universe_size = -1,
            .allocated_hosts = -1};

struct weft_runtime_call {
    atomic_int status;  /* Orders nothing. */
    atomic_int holders; /* the caller, and PMIx until it has answered */
    void (*wake)(void);
    pmix_proc_t process; /* PMIx reads a probe's process and key after the call has returned. */
    weft_phrase key;
};

static pmix_proc_t process_of(pmix_rank_t rank)
{
    pmix_proc_t process = client.self;
    process.rank = rank;
    return process;
}

static int check(pmix_status_t status, const char *what)
{
    if (status == PMIX_SUCCESS) {
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_OTHER,
                     "cannot %s: PMIx says %s. Start the program with mpirun or with srun "
                     "--mpi=pmix or pmi2, check ulimit -n, and look for an earlier message from "
                     "the launcher or another rank.",
                     what, PMIx_Error_string(status));
}

static pmix_status_t get(pmix_rank_t rank, const char *key, pmix_data_type_t type,
                         pmix_value_t **value)
{
    const pmix_proc_t process = process_of(rank);
    const pmix_status_t status = PMIx_Get(&process, key, NULL, 0, value);
    return status == PMIX_SUCCESS && (*value)->type != type ? PMIX_ERR_TYPE_MISMATCH : status;
}

/* Fills in the local ranks from a list of the job's ranks, such as "4,0,2". */
static int place(const char *list)
{
    int *neighbours;
    WEFT_TRY(WEFT_ALLOCATE(neighbours, strlen(list)));
    int count = 0;
    while (*list) {
        char *end;
        const long rank = strtol(list, &end, 10);
        if (end > list) {
            neighbours[count++] = (int)rank;
        }
        list = *end ? end + 1 : end;
    }
    const int error = weft_runtime_place(neighbours, count);
    free(neighbours);
    return error;
}

/* Slurm's PMIx 4 has room in its shared store for one connection from each rank. Later ones fall
 * back to "hash" by way of a second store, in which the server fails to keep whatever it is given
 * meanwhile. Replacing a variable does not move the environment, which other threads may read. */
static void avoid_shared_stores(void)
{
    const char *stores = getenv("PMIX_GDS_MODULE");
    if (stores && strstr(stores, "ds12")) {
        setenv("PMIX_GDS_MODULE", "hash", true);
    }
}

/* With the client's lock. Without its variables, PMIx would start as a job of its own. */
static pmix_status_t connect_if_needed(void)
{
    if (client.connected || !client.has_launcher || !getenv("PMIX_NAMESPACE")) {
        return client.connected ? PMIX_SUCCESS : PMIX_ERR_UNREACH;
    }
    const weft_thread_traits traits = weft_helpers_begin();
    const pmix_status_t status =
        client.initialized ? PMIX_SUCCESS : PMIx_Init(&client.self, NULL, 0);
    weft_helpers_end(&traits);
    client.connected = client.initialized = status == PMIX_SUCCESS;
    if (client.connected) {
        /* To srun and prterun, all the programs of `mpirun a : b` are one. */
        client.program_number = weft_monitor_join(client.self.nspace);
    }
    return status;
}

bool weft_pmix_connect(void)
{
    pthread_mutex_lock(&client.lock);
    const pmix_status_t status = connect_if_needed();
    pthread_mutex_unlock(&client.lock);
    return status == PMIX_SUCCESS;
}

static int start(int *starts)
{
    const char *job = getenv("PMIX_NAMESPACE");
    const char *rank = getenv("PMIX_RANK");
    client.self = (pmix_proc_t){0};
    if (!weft_claim_rank(job ? job : "", rank ? rank : "")) {
        return weft_runtime_be_alone();
    }
    const long files = sysconf(_SC_OPEN_MAX);
    if (files >= 0 && files < FEWEST_FILES) {
        return weft_fail(MPI_ERR_OTHER, "only %ld files may be open. Raise ulimit -n.", files);
    }
    /* A host's ranks then look each other up, which fails if they use different stores. The
     * settings have not been loaded yet. */
    const char *transport = getenv("WEFT_TRANSPORT");
    if (transport && strcasecmp(transport, "ucx") == 0) {
        avoid_shared_stores();
    }
    client.has_launcher = true;
    WEFT_TRY(check(connect_if_needed(), "reach the launcher")); /* No other thread can yet. */

    pmix_value_t *value;
    WEFT_TRY(
        check(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, &value), "learn the job's size"));
    weft_here = (weft_place){.rank = (int)client.self.rank, .size = (int)value->data.uint32};
    PMIX_VALUE_RELEASE(value);

    WEFT_TRY(check(get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, PMIX_STRING, &value),
                   "learn which ranks share this host"));
    const int error = place(value->data.string);
    PMIX_VALUE_RELEASE(value);
    /* The server keeps what was published, even by an earlier program that was this rank. */
    do {
        *starts = ++client.starts;
    } while (!error && weft_here.size > 1 && weft_runtime_has_announced(weft_here.rank));
    return error;
}

static bool is_under_mpirun(void)
{
    return strstr(client.self.nspace, WEFT_JOB_PREFIX) == client.self.nspace;
}

/* PMIx_Finalize waits only 2 s for its answer, and a server with many clients may fall further
 * behind. mpirun would then see this process end before it hears that it has finished MPI. */
static void announce_finalize(void)
{
    const pmix_info_t directive = {.key = WEFT_FINALIZING_KEY,
                                   .value = {PMIX_BOOL, {.flag = true}}};
    if (weft_here.local_size > MANY_CLIENTS && is_under_mpirun()) {
        PMIx_Job_control(&client.self, 1, &directive, 1, NULL, NULL);
    }
}

/* prterun's server answers PMIx_Finalize before it notes it. So it may take the closing of the
 * connection for a death, and then ends its next fence one rank too soon, and that rank waits for
 * ever. Where there is a monitor, prterun needs no PMIx_Finalize, so that waits for the fence. */
static void disconnect(weft_disconnect_reason reason)
{
    const bool before_fence = reason == WEFT_QUIESCING_BEFORE_FENCE;
    pthread_mutex_lock(&client.lock);
    if (client.initialized && !(before_fence && weft_monitor_is_under_prterun())) {
        announce_finalize();
        PMIx_Finalize(NULL, 0);
        client.initialized = false;
        avoid_shared_stores();
    }
    if (client.connected) {
        weft_monitor_leave();
        client.connected = false;
    }
    pthread_mutex_unlock(&client.lock);
}

static void stop(void)
{
    client.has_launcher = false;
}

static const char *job_name(void)
{
    return client.self.nspace;
}

static weft_phrase key_for_this_start(const char *key)
{
    return weft_phrase_of("%s.%d", key, client.starts);
}

/* What is for the host's own ranks too, Slurm's PMIx 4 keeps in a shared store. That loses a commit
 * while a rank connects, once any has connected for a second time. */
static int publish(const char *key, const void *value, size_t length)
{
    pmix_value_t bytes = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)value, length}};
    const pmix_scope_t scope =
        weft_settings.transport == WEFT_TRANSPORT_UCX ? PMIX_GLOBAL : PMIX_REMOTE;
    return check(PMIx_Put(scope, key_for_this_start(key).text, &bytes),
                 "publish this rank's address");
}

static int commit(void)
{
    return check(PMIx_Commit(), "publish this rank's address");
}

/* A server answers all who are waiting with one reply, which may be older than this question. */
static int lookup(int rank, const char *key, void **value, size_t *length)
{
    pmix_value_t *found;
    pthread_mutex_lock(&client.lock);
    pmix_status_t status = connect_if_needed();
    if (status == PMIX_SUCCESS) {
        status = get(rank, key_for_this_start(key).text, PMIX_BYTE_OBJECT, &found);
    }
    if (status == PMIX_ERR_NOT_FOUND) {
        status = get(rank, key_for_this_start(key).text, PMIX_BYTE_OBJECT, &found);
    }
    pthread_mutex_unlock(&client.lock);
    WEFT_TRY(check(status, "learn another rank's address"));
    *value = found->data.bo.bytes;
    *length = found->data.bo.size;
    found->data.bo = (pmix_byte_object_t){0};
    PMIX_VALUE_RELEASE(found);
    return MPI_SUCCESS;
}

/* Without the scope, a server would look only at what a rank has published for its own host. */
static bool has_announced(int rank)
{
    const pmix_info_t now[] = {
        {.key = PMIX_IMMEDIATE, .value = {PMIX_BOOL, {.flag = true}}},
        {.key = PMIX_DATA_SCOPE, .value = {PMIX_SCOPE, {.scope = PMIX_REMOTE}}},
    };
    const pmix_proc_t process = process_of(rank);
    pmix_value_t *value = NULL; /* PMIx 4.2 may give none, though the key is there. */
    pthread_mutex_lock(&client.lock);
    const bool found = connect_if_needed() == PMIX_SUCCESS &&
                       PMIx_Get(&process, key_for_this_start(WEFT_RANK_KEY).text, now,
                                weft_length_of(now), &value) == PMIX_SUCCESS;
    pthread_mutex_unlock(&client.lock);
    if (found && value) {
        PMIX_VALUE_RELEASE(value);
    }
    return found;
}

static int call_new(void (*wake)(void), weft_runtime_call **call)
{
    WEFT_TRY(check(weft_pmix_connect() ? PMIX_SUCCESS : PMIX_ERR_UNREACH, "reach the launcher"));
    WEFT_TRY(WEFT_ALLOCATE(*call, 1));
    (*call)->status = PMIX_OPERATION_IN_PROGRESS;
    (*call)->holders = 2;
    (*call)->wake = wake;
    return MPI_SUCCESS;
}

static void call_release(weft_runtime_call *call)
{
    if (--call->holders == 0) {
        free(call);
    }
}

/* Runs on PMIx's thread, unless the call has ended at once. */
static void on_answer(pmix_status_t status, void *context)
{
    weft_runtime_call *call = context;
    call->status = status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
    call->wake();
    call_release(call);
}

static void on_value(pmix_status_t status, pmix_value_t *value, void *call)
{
    (void)value;
    on_answer(status, call);
}

/* Slurm takes PMIX_COLLECT_DATA for true whatever its value. */
static int fence(void (*wake)(void), weft_runtime_call **call)
{
    WEFT_TRY(call_new(wake, call));
    const pmix_status_t status = PMIx_Fence_nb(NULL, 0, NULL, 0, on_answer, *call);
    if (status != PMIX_SUCCESS) {
        on_answer(status, *call);
    }
    return MPI_SUCCESS;
}

static int probe(int rank, const char *key, void (*wake)(void), weft_runtime_call **call)
{
    WEFT_TRY(call_new(wake, call));
    weft_runtime_call *asked = *call;
    asked->process = process_of(rank);
    asked->key = key_for_this_start(key);
    const pmix_status_t status =
        PMIx_Get_nb(&asked->process, asked->key.text, NULL, 0, on_value, asked);
    if (status != PMIX_SUCCESS) {
        on_answer(status, asked);
    }
    return MPI_SUCCESS;
}

static bool call_is_over(const void *call)
{
    return ((const weft_runtime_call *)call)->status != PMIX_OPERATION_IN_PROGRESS;
}

static int call_end(weft_runtime_call *call, int wait_error, bool *found)
{
    const pmix_status_t status = call->status;
    call_release(call);
    WEFT_TRY(wait_error);
    if (found) {
        *found = status == PMIX_SUCCESS;
    }
    const bool too_early = found && (status == PMIX_ERR_NOT_FOUND || status == PMIX_ERR_TIMEOUT);
    return too_early ? MPI_SUCCESS : check(status, "meet the other ranks");
}

static bool tell_awaited(int rank)
{
    const pmix_proc_t target =
        process_of(rank == WEFT_EVERY_RANK ? PMIX_RANK_WILDCARD : (pmix_rank_t)rank);
    const pmix_info_t directive = {.key = WEFT_AWAITED_KEY, .value = {PMIX_BOOL, {.flag = true}}};
    return weft_monitor_tell_awaited(rank) ||
           (weft_pmix_connect() &&
            PMIx_Job_control(&target, 1, &directive, 1, NULL, NULL) == PMIX_SUCCESS);
}

/* Asks for a value that a launcher need not give. The caller releases it. */
static bool get_optional(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
    const pmix_info_t optional = {.key = PMIX_OPTIONAL, .value = {PMIX_BOOL, {.flag = true}}};
    const pmix_proc_t process = process_of(rank);
    return weft_pmix_connect() && PMIx_Get(&process, key, &optional, 1, value) == PMIX_SUCCESS;
}

bool weft_runtime_is_spawned(void)
{
    pmix_value_t *parent;
    const bool spawned = get_optional(client.self.rank, PMIX_PARENT_ID, &parent);
    if (spawned) {
        PMIX_VALUE_RELEASE(parent);
    }
    return spawned;
}

/* Asks for a number that a launcher need not give, unless `known` has it already. */
static const int *optional_number(pmix_rank_t rank, const char *key, int *known)
{
    pmix_value_t *value;
    if (*known < 0 && get_optional(rank, key, &value)) {
        /* The standard says PMIX_UINT32, but Slurm gives PMIX_APPNUM as a PMIX_INT. */
        *known = value->type == PMIX_UINT32 ? (int)value->data.uint32
                 : value->type == PMIX_INT  ? value->data.integer
                                            : -1;
        PMIX_VALUE_RELEASE(value);
    }
    return *known < 0 ? NULL : known;
}

static const int *program_number(void)
{
    return optional_number(client.self.rank, PMIX_APPNUM, &client.program_number);
}

static const int *universe_size(void)
{
    return optional_number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE, &client.universe_size);
}

const int *weft_runtime_allocated_hosts(void)
{
    return optional_number(PMIX_RANK_WILDCARD, PMIX_NUM_ALLOCATED_NODES, &client.allocated_hosts);
}

static void tell_abort(int code, int status)
{
    /* PRRTE's jobs have names such as "prterun-node1-4711@1". Its variables would be no proof,
     * since a job that one of its ranks starts inherits them. */
    const bool under_prrte = strchr(client.self.nspace, '@');
    /* mpirun prints the code, but other launchers exit with whatever they are given. */
    const bool under_mpirun = is_under_mpirun();
    weft_monitor_abort(code);
    const bool must_stay = under_prrte && weft_prted_prepare_abort(status);
    if (PMIx_Abort(under_mpirun ? code : status, "", NULL, 0) == PMIX_SUCCESS && must_stay) {
        weft_prted_await_kill();
    }
}

static void abort_job(int code, int status)
{
    if (client.has_launcher && (client.connected || weft_pmix_connect())) {
        tell_abort(code, status);
    }
}

const weft_protocol weft_pmix = {
    .start = start,
    .connect = weft_pmix_connect,
    .disconnect = disconnect,
    .stop = stop,
    .job_name = job_name,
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
    .publish_name = weft_pmix_publish_name,
    .lookup_name = weft_pmix_lookup_name,
    .unpublish_name = weft_pmix_unpublish_name,
    .abort = abort_job,
};
