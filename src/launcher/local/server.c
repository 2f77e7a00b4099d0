#include "launcher/local/server.h"

#include "launcher/event.h"
#include "launcher/local/handshake.h"
#include "launcher/local/names.h"
#include "launcher/local/process.h"
#include "launcher/local/spawned_jobs.h"
#include "launcher/quit.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <pmix.h>
#include <pmix_server.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static pmix_nspace_t job_name;
static pmix_nspace_t tool_name; /* of a singleton */
static _Thread_local bool is_server_thread;

/* For the server and its clients alike. */
static char *const shared_settings[] = {
    "PMIX_MCA_gds=hash", /* The other stores keep files, which a killed job would leave. */
    /* Nothing leaves the machine, and loading the modules for compression and for Slurm takes a
     * twentieth of a short job's time. */
    "PMIX_MCA_pcompress=^zlib",
    "PMIX_MCA_pcompress_base_silence_warning=1",
    "PMIX_MCA_prm=^slurm",
    NULL,
};

/* MUNGE would be tried first. A singleton cannot be told this, so its server takes both. */
static char native_security[] = "PMIX_MCA_psec=native";

static void check(pmix_status_t status, const char *action)
{
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
        quit(STATUS_FAILED,
             "cannot %s: PMIx says %s. Check that the loopback interface is up, and unset any "
             "PMIX_ variables.",
             action, PMIx_Error_string(status));
    }
}

static pmix_status_t on_connect(const pmix_proc_t *process, void *object, pmix_op_cbfunc_t done,
                                void *context)
{
    (void)object;
    (void)done;
    (void)context;
    event_post(EVENT_INITIALIZED, (int)process->rank, 0);
    return PMIX_OPERATION_SUCCEEDED;
}

/* The rank waits 2 s for the answer. Among many, it has sent WEFT_FINALIZING_KEY before. */
static pmix_status_t on_finalize(const pmix_proc_t *process, void *object, pmix_op_cbfunc_t done,
                                 void *context)
{
    (void)object;
    (void)done;
    (void)context;
    event_post(EVENT_FINALIZED, (int)process->rank, 0);
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_abort(const pmix_proc_t *process, void *object, int code,
                              const char *message, pmix_proc_t *targets, size_t target_count,
                              pmix_op_cbfunc_t done, void *context)
{
    (void)object;
    (void)message;
    (void)targets;
    (void)target_count;
    event_post(EVENT_ABORTED, (int)process->rank, code);
    done(PMIX_SUCCESS, context);
    return PMIX_SUCCESS;
}

static pmix_status_t on_job_control(const pmix_proc_t *process, const pmix_proc_t *targets,
                                    size_t target_count, const pmix_info_t *directives,
                                    size_t count, pmix_info_cbfunc_t done, void *context)
{
    if (count > 0 && PMIX_CHECK_KEY(directives, WEFT_FINALIZING_KEY)) {
        event_post(EVENT_FINALIZED, (int)process->rank, 0);
    } else if (count > 0 && target_count == 1 && PMIX_CHECK_KEY(directives, WEFT_AWAITED_KEY)) {
        event_post(EVENT_AWAITS, (int)process->rank,
                   PMIX_RANK_IS_VALID(targets->rank) ? (int)targets->rank : WEFT_EVERY_RANK);
    } else {
        return PMIX_ERR_NOT_SUPPORTED;
    }
    done(PMIX_SUCCESS, NULL, 0, context, NULL, NULL);
    return PMIX_SUCCESS;
}

/* Without this, PMIx would admit any tool that names itself, and a tool may spawn. Others get no
 * answer, since a refusal crashes PMIx 4.2's server. */
static void on_tool(pmix_info_t *info, size_t count, pmix_tool_connection_cbfunc_t done,
                    void *context)
{
    for (const pmix_info_t *item = info; item < info + count; item++) {
        if (PMIX_CHECK_KEY(item, PMIX_NSPACE) && item->value.type == PMIX_STRING &&
            item->value.data.string && strcmp(item->value.data.string, tool_name) == 0) {
            pmix_proc_t tool;
            PMIX_LOAD_PROCID(&tool, tool_name, 0);
            done(PMIX_SUCCESS, &tool, context);
            return;
        }
    }
}

/* A lost connection is the only sign of an MPI program that dies behind a script which carries on.
 * PMIx reports it a second late. */
static void on_lost_connection(size_t handler, pmix_status_t status, const pmix_proc_t *process,
                               pmix_info_t *info, size_t info_count, pmix_info_t *results,
                               size_t result_count, pmix_event_notification_cbfunc_fn_t done,
                               void *context)
{
    (void)handler;
    (void)status;
    (void)info;
    (void)info_count;
    (void)results;
    (void)result_count;
    if (PMIX_CHECK_NSPACE(process->nspace, job_name) && PMIX_RANK_IS_VALID(process->rank)) {
        event_post(EVENT_DISCONNECTED, (int)process->rank, 0);
    }
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
}

/* When a client dies during its handshake, PMIx 4.2 frees that rank's record but leaves it in a
 * list, and the next client can crash the server's thread. The job has failed by then, so only
 * that thread is stopped: the supervisor still has output to copy and a status to give. */
static void on_crash(int number)
{
    if (!is_server_thread) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    event_post(EVENT_SERVER_CRASHED, 0, 0);
    for (;;) {
        pause();
    }
}

/* Runs on the server's thread. */
static void on_registered(pmix_status_t status, size_t handler, void *context)
{
    (void)handler;
    (void)context;
    check(status, "watch the ranks' connections");
    is_server_thread = true;
    const struct sigaction action = {.sa_handler = on_crash};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
}

static void add(void *list, const char *key, const void *value, pmix_data_type_t type)
{
    check(PMIx_Info_list_add(list, key, value, type), "describe the job");
}

static void add_number(void *list, const char *key, uint32_t number)
{
    add(list, key, &number, PMIX_UINT32);
}

/* Turns a list into an array, for the caller to destruct. */
static pmix_data_array_t finish_list(void *list)
{
    pmix_data_array_t array;
    check(PMIx_Info_list_convert(list, &array), "describe the job");
    PMIx_Info_list_release(list);
    return array;
}

static void start_threads(const job_description *job, hwloc_topology_t topology)
{
    /* PMIx completes a fence by itself when every member is its own client. */
    static pmix_server_module_t module = {
        .client_connected = on_connect,
        .client_finalized = on_finalize,
        .abort = on_abort,
        .job_control = on_job_control,
        .tool_connected = on_tool,
    };
    const int names = names_serve(&module, job->origin == ORIGIN_SPAWNED ? NAMES_DESCRIPTOR : -1);
    spawned_jobs_serve(&module, names);
    for (char *const *setting = shared_settings; *setting; setting++) {
        putenv(*setting);
    }
    if (job->origin != ORIGIN_SINGLETON) {
        putenv(native_security);
    }

    /* Given no topology, PMIx loads one with every device. It keeps this one without copying. */
    static pmix_topology_t described = {.source = "hwloc"};
    described.topology = topology;
    pmix_info_t info[] = {
        {.key = PMIX_TOPOLOGY2, .value = {.type = PMIX_TOPO, .data.topo = &described}},
        {.key = PMIX_TCP_IF_INCLUDE, .value = {.type = PMIX_STRING, .data.string = "lo"}},
    };
    check(PMIx_server_init(&module, info, weft_length_of(info)), "start the PMIx server");
    handshake_limit_time();

    static pmix_status_t lost = PMIX_ERR_LOST_CONNECTION;
    check(PMIx_Register_event_handler(&lost, 1, NULL, 0, on_lost_connection, on_registered, NULL),
          "watch the ranks' connections");
}

/* Returns "0,1,2,...". */
static char *list_ranks(int size)
{
    char *text = allocate(size, sizeof ",2147483647");
    char *end = text;
    for (int rank = 0; rank < size; rank++) {
        end += sprintf(end, rank ? ",%d" : "%d", rank);
    }
    return text;
}

static void describe_rank(void *job_list, pmix_rank_t rank, int part, bool spawned)
{
    void *list = require_memory(PMIx_Info_list_start());
    add(list, PMIX_RANK, &rank, PMIX_PROC_RANK);
    add_number(list, PMIX_APPNUM, part);
    if (spawned) {
        /* The parents are another server's, whose secret is none of this job's business. */
        add(list, PMIX_PARENT_ID, &(pmix_proc_t){"weft.parents", 0}, PMIX_PROC);
    }
    pmix_data_array_t array = finish_list(list);
    add(job_list, PMIX_PROC_DATA, &array, PMIX_DATA_ARRAY);
    PMIx_Data_array_destruct(&array);
}

static void register_job(const job_description *job, int size)
{
    void *list = require_memory(PMIx_Info_list_start());
    add_number(list, PMIX_JOB_SIZE, size);
    add_number(list, PMIX_UNIV_SIZE, size);
    add_number(list, PMIX_LOCAL_SIZE, size);
    add_number(list, PMIX_NUM_NODES, 1);
    char *peers = list_ranks(size);
    add(list, PMIX_LOCAL_PEERS, peers, PMIX_STRING);
    free(peers);

    pmix_rank_t rank = 0;
    for (int part = 0; part < job->part_count; part++) {
        for (int index = 0; index < job->parts[part].ranks; index++) {
            describe_rank(list, rank++, part, job->origin == ORIGIN_SPAWNED);
        }
    }
    pmix_data_array_t array = finish_list(list);
    check(PMIx_server_register_nspace(job_name, size, array.array, array.size, NULL, NULL),
          "register the job");
    PMIx_Data_array_destruct(&array);
}

static pmix_proc_t process_of(int rank)
{
    pmix_proc_t process;
    PMIX_LOAD_PROCID(&process, job_name, rank);
    return process;
}

void server_start(const job_description *job, int size, hwloc_topology_t topology)
{
    /* Over TCP the server believes whichever user a client claims to be, so the name that a
     * client must also give is one that other users cannot guess. */
    uint64_t secret[2];
    require((int)getrandom(secret, sizeof secret, 0), "name the job");
    snprintf(job_name, sizeof job_name, WEFT_JOB_PREFIX "%016" PRIx64 "%016" PRIx64, secret[0],
             secret[1]);
    snprintf(tool_name, sizeof tool_name, "%.64s.adopted", job_name);

    start_threads(job, topology);
    register_job(job, size);
    for (int rank = 0; rank < size; rank++) {
        const pmix_proc_t process = process_of(rank);
        check(PMIx_server_register_client(&process, geteuid(), getegid(), NULL, NULL, NULL),
              "register a rank");
    }
}

const char *server_job_name(void)
{
    return job_name;
}

const char *server_tool_name(void)
{
    return tool_name;
}

void server_introduce(int rank, environment *variables)
{
    const pmix_proc_t process = process_of(rank);
    char **entries = NULL;
    check(PMIx_server_setup_fork(&process, &entries), "prepare a rank");
    environment_merge(variables, entries);
    environment_merge(variables, shared_settings);
    environment_put(variables, native_security);
    PMIX_ARGV_FREE(entries);
}
