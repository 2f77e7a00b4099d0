#include "runtime/runtime.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/plain.h"
#include "base/threads.h"
#include "runtime/claim.h"
#include "runtime/monitor.h"

#include <pmix.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ABORT_SECONDS = 10,
    FEWEST_FILES = 8, /* With fewer, PMIx ends the process and names no limit. */
};

weft_place weft_here = {.rank = -1};

static pmix_proc_t self;
static int starts;
static bool joined; /* from the start until the stop, if there is a launcher */
static bool connected;
static int program_number = -1;
/* The sentry's thread may look an address up while another thread connects or disconnects. */
static pthread_mutex_t connection = PTHREAD_MUTEX_INITIALIZER;

static int check(pmix_status_t status, const char *what)
{
    if (status == PMIX_SUCCESS) {
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_OTHER,
                     "cannot %s: PMIx says %s. Start the program with mpirun or with srun "
                     "--mpi=pmix, check ulimit -n, and look for an earlier message from the "
                     "launcher or another rank.",
                     what, PMIx_Error_string(status));
}

static pmix_status_t get(pmix_rank_t rank, const char *key, pmix_data_type_t type,
                         pmix_value_t **value)
{
    pmix_proc_t process = self;
    process.rank = rank;
    const pmix_status_t status = PMIx_Get(&process, key, NULL, 0, value);
    return status == PMIX_SUCCESS && (*value)->type != type ? PMIX_ERR_TYPE_MISMATCH : status;
}

/* Fills in the local ranks from a list of the job's ranks, such as "4,0,2". Slurm's is unsorted. */
static int place(const char *neighbours)
{
    weft_place *here = &weft_here;
    here->local_ranks = calloc(here->size, sizeof(int));
    here->local_members = calloc(here->size, sizeof(int));
    if (!here->local_ranks || !here->local_members) {
        return weft_fail_memory(here->size * sizeof(int));
    }
    here->local_ranks[here->rank] = true;
    while (*neighbours) {
        char *end;
        const long rank = strtol(neighbours, &end, 10);
        if (end > neighbours && rank >= 0 && rank < here->size) {
            here->local_ranks[rank] = true;
        }
        neighbours = *end ? end + 1 : end;
    }
    for (int rank = 0; rank < here->size; rank++) {
        if (here->local_ranks[rank]) {
            here->local_members[here->local_size] = rank;
            here->local_ranks[rank] = here->local_size++;
        } else {
            here->local_ranks[rank] = -1;
        }
    }
    here->local_rank = here->local_ranks[here->rank];
    return MPI_SUCCESS;
}

static int be_alone(void)
{
    weft_here = (weft_place){.rank = 0, .size = 1};
    return place("");
}

static int start_alone(void)
{
    /* Launchers that speak another protocol, or none, leave these behind. */
    static const char *const task_counts[] = {"SLURM_STEP_NUM_TASKS", "PMI_SIZE"};
    for (size_t i = 0; i < weft_length_of(task_counts); i++) {
        const char *tasks = getenv(task_counts[i]);
        if (tasks && strtol(tasks, NULL, 10) > 1) {
            return weft_fail(MPI_ERR_OTHER,
                             "this process is one of several tasks (%s is %ld), but its launcher "
                             "gave it no PMIx server, so it cannot find the others. Start it with "
                             "srun --mpi=pmix, or with Weft's mpirun.",
                             task_counts[i], strtol(tasks, NULL, 10));
        }
    }
    return be_alone();
}

/* With the connection's lock. Without its variables, PMIx would start as a job of its own. */
static pmix_status_t connect_if_needed(void)
{
    if (connected || !joined || !getenv("PMIX_NAMESPACE")) {
        return connected ? PMIX_SUCCESS : PMIX_ERR_UNREACH;
    }
    const weft_thread_traits traits = weft_helpers_begin();
    const pmix_status_t status = PMIx_Init(&self, NULL, 0);
    weft_helpers_end(&traits);
    connected = status == PMIX_SUCCESS;
    if (connected) {
        /* To srun and prterun, all the programs of `mpirun a : b` are one. */
        program_number = weft_monitor_join(self.nspace);
    }
    return status;
}

bool weft_runtime_connect(void)
{
    pthread_mutex_lock(&connection);
    const pmix_status_t status = connect_if_needed();
    pthread_mutex_unlock(&connection);
    return status == PMIX_SUCCESS;
}

int weft_runtime_start(void)
{
    const char *job = getenv("PMIX_NAMESPACE");
    const char *rank = getenv("PMIX_RANK");
    self = (pmix_proc_t){0};
    starts++;
    if (!job) {
        return start_alone();
    }
    if (!weft_claim_rank(job, rank ? rank : "")) {
        return be_alone();
    }
    const long files = sysconf(_SC_OPEN_MAX);
    if (files >= 0 && files < FEWEST_FILES) {
        return weft_fail(MPI_ERR_OTHER, "only %ld files may be open. Raise ulimit -n.", files);
    }
    joined = true;
    WEFT_TRY(check(connect_if_needed(), "reach the launcher")); /* There is no sentry yet. */

    pmix_value_t *value;
    WEFT_TRY(
        check(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, &value), "learn the job's size"));
    weft_here = (weft_place){.rank = (int)self.rank, .size = (int)value->data.uint32};
    PMIX_VALUE_RELEASE(value);

    WEFT_TRY(check(get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, PMIX_STRING, &value),
                   "learn which ranks share this host"));
    const int error = place(value->data.string);
    PMIX_VALUE_RELEASE(value);
    return error;
}

void weft_runtime_disconnect(void)
{
    pthread_mutex_lock(&connection);
    if (connected) {
        PMIx_Finalize(NULL, 0);
        weft_monitor_leave();
        connected = false;
    }
    pthread_mutex_unlock(&connection);
}

void weft_runtime_stop(void)
{
    joined = false;
    free(weft_here.local_members);
    free(weft_here.local_ranks);
    weft_here = (weft_place){.rank = weft_here.rank};
}

const char *weft_runtime_job_name(void)
{
    return self.nspace;
}

/* A server may go on giving what was published under a key before the library last stopped. */
static weft_phrase key_for_this_start(const char *key)
{
    return weft_phrase_of("%s.%d", key, starts);
}

int weft_runtime_publish(const char *key, const void *value, size_t length)
{
    pmix_value_t bytes = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)value, length}};
    return check(PMIx_Put(PMIX_GLOBAL, key_for_this_start(key).text, &bytes),
                 "publish this rank's address");
}

int weft_runtime_exchange(void)
{
    const pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, {.flag = true}}};
    WEFT_TRY(check(PMIx_Commit(), "publish this rank's address"));
    return check(PMIx_Fence(NULL, 0, &collect, 1), "meet the other ranks");
}

int weft_runtime_lookup(int rank, const char *key, void **value, size_t *length)
{
    pmix_value_t *found;
    pthread_mutex_lock(&connection);
    pmix_status_t status = connect_if_needed();
    if (status == PMIX_SUCCESS) {
        status = get(rank, key_for_this_start(key).text, PMIX_BYTE_OBJECT, &found);
    }
    pthread_mutex_unlock(&connection);
    WEFT_TRY(check(status, "learn another rank's address"));
    *value = found->data.bo.bytes;
    *length = found->data.bo.size;
    found->data.bo = (pmix_byte_object_t){0};
    PMIX_VALUE_RELEASE(found);
    return MPI_SUCCESS;
}

/* Runs on PMIx's thread. */
static void on_met(pmix_status_t status, void *outcome)
{
    *(atomic_int *)outcome = status; /* Orders nothing. */
}

int weft_runtime_meet(int (*meanwhile)(void))
{
    static atomic_int outcome;
    outcome = PMIX_OPERATION_IN_PROGRESS;
    const pmix_status_t status = PMIx_Fence_nb(NULL, 0, NULL, 0, on_met, &outcome);
    if (status != PMIX_SUCCESS) {
        outcome = status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
    }
    while (outcome == PMIX_OPERATION_IN_PROGRESS) {
        WEFT_TRY(meanwhile());
    }
    return check(outcome, "meet the other ranks");
}

/* Asks for a value that a launcher need not give. The caller releases it. */
static bool get_optional(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
    const pmix_info_t optional = {.key = PMIX_OPTIONAL, .value = {PMIX_BOOL, {.flag = true}}};
    pmix_proc_t process = self;
    process.rank = rank;
    return weft_runtime_connect() && PMIx_Get(&process, key, &optional, 1, value) == PMIX_SUCCESS;
}

bool weft_runtime_is_spawned(void)
{
    pmix_value_t *parent;
    const bool spawned = get_optional(self.rank, PMIX_PARENT_ID, &parent);
    if (spawned) {
        PMIX_VALUE_RELEASE(parent);
    }
    return spawned;
}

/* Asks for such a number, unless `known` has it already. */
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

const int *weft_runtime_program_number(void)
{
    return optional_number(self.rank, PMIX_APPNUM, &program_number);
}

const int *weft_runtime_universe_size(void)
{
    static int size = -1;
    const char *given = getenv("MPIEXEC_UNIVERSE_SIZE");
    const long wanted = given ? strtol(given, NULL, 10) : 0;
    size = size < 0 && wanted > 0 && wanted <= INT32_MAX ? (int)wanted : size;
    return optional_number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE, &size);
}

const int *weft_runtime_allocated_hosts(void)
{
    static int count = -1;
    return optional_number(PMIX_RANK_WILDCARD, PMIX_NUM_ALLOCATED_NODES, &count);
}

void weft_runtime_introduction(char *text, size_t room)
{
    if (weft_here.rank >= 0) {
        snprintf(text, room, "weft: rank %d on %s: %s: ", weft_here.rank, weft_host_name(),
                 weft_call);
    } else {
        snprintf(text, room, "weft: process %d on %s: %s: ", getpid(), weft_host_name(), weft_call);
    }
}

void weft_runtime_abort(int code)
{
    fflush(stdout);
    fflush(stderr);
    if (joined) {
        /* The launcher may be out of reach, and this process has to end anyway. */
        signal(SIGALRM, SIG_DFL);
        alarm(ABORT_SECONDS);
    }
    if (joined && (connected || weft_runtime_connect())) {
        weft_monitor_abort(code);
        PMIx_Abort(code, "", NULL, 0);
    }
    /* A status keeps only eight bits, and a failure must not look like success. */
    _exit(code != 0 && code % 256 == 0 ? EXIT_FAILURE : code);
}

void weft_runtime_die(int error)
{
    char introduction[MPI_MAX_ERROR_STRING];
    weft_runtime_introduction(introduction, sizeof introduction);
    const bool introduced = weft_error_introduce(error, introduction);
    fprintf(stderr, "%s%s [%s]\n", introduced ? "" : introduction, weft_error_message(error),
            weft_error_name(error));
    const int error_class = weft_error_class(error);
    weft_runtime_abort(error_class > 0 ? error_class : MPI_ERR_UNKNOWN);
}
