#include "runtime/spawn.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/random.h"
#include "runtime/application.h"
#include "runtime/launcher.h"
#include "runtime/monitor.h"
#include "runtime/protocol.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(weft_launched_name) == sizeof(pmix_nspace_t), "PMIx writes such a name");

/* What is known of a job. Its end may be announced before PMIx_Spawn has told its name. A job of
 * mpirun's is known by an alias instead, and has a record only from before it is asked for until it
 * is settled. */
typedef struct {
    weft_launched_name name; /* first, so that a name alone finds the record */
    pmix_status_t ending;    /* PMIX_SUCCESS until it has ended */
    bool settled;
} job_record;

static struct {
    pthread_mutex_t lock; /* for `records`, which PMIx's thread writes too */
    void *records;        /* a search tree */
    bool is_listening;
} self = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int compare_names(const void *a, const void *b)
{
    return strncmp(a, b, PMIX_MAX_NSLEN);
}

static bool is_of_mpirun(const char *name)
{
    return strncmp(name, WEFT_JOB_PREFIX, strlen(WEFT_JOB_PREFIX)) == 0;
}

/* The records' lock must be held. */
static job_record *find_record(const char *name)
{
    job_record *const *known = tfind(name, &self.records, compare_names);
    return known ? *known : NULL;
}

/* Finds or adds a record, with their lock held. NULL if memory has run out. */
static job_record *record_of(const char *name)
{
    job_record *known = find_record(name);
    if (known) {
        return known;
    }
    job_record *record = calloc(1, sizeof *record);
    if (record) {
        PMIX_LOAD_NSPACE(record->name, name);
    }
    if (record && !tsearch(record, &self.records, compare_names)) {
        free(record);
        return NULL;
    }
    return record;
}

/* Runs on PMIx's thread. */
static void on_job_end(size_t handler, pmix_status_t status, const pmix_proc_t *source,
                       pmix_info_t *info, size_t info_count, pmix_info_t *results,
                       size_t result_count, pmix_event_notification_cbfunc_fn_t done, void *context)
{
    (void)handler;
    (void)status;
    (void)source;
    (void)results;
    (void)result_count;
    const char *name = "";
    pmix_status_t ending = PMIX_EVENT_JOB_END;
    for (const pmix_info_t *item = info; item < info + info_count; item++) {
        if (PMIX_CHECK_KEY(item, PMIX_EVENT_AFFECTED_PROC)) {
            name = item->value.data.proc->nspace;
        } else if (PMIX_CHECK_KEY(item, PMIX_JOB_TERM_STATUS) && item->value.data.status) {
            ending = item->value.data.status;
        }
    }
    pthread_mutex_lock(&self.lock);
    job_record *record = is_of_mpirun(name) ? find_record(name) : record_of(name);
    if (record) {
        record->ending = ending;
    }
    pthread_mutex_unlock(&self.lock);
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
}

/* The handler is never taken back. PMIx 4.2 goes on using its record for a moment after each event,
 * and an earlier child may end at any time. */
static pmix_status_t listen_for_ends(void)
{
    if (self.is_listening) {
        return PMIX_SUCCESS;
    }
    pmix_status_t ended = PMIX_EVENT_JOB_END;
    const pmix_status_t handler =
        PMIx_Register_event_handler(&ended, 1, NULL, 0, on_job_end, NULL, NULL);
    self.is_listening = handler >= 0;
    return self.is_listening ? PMIX_SUCCESS : handler;
}

static const char *reason_for(pmix_status_t status)
{
    switch (status) {
    case PMIX_ERR_NOT_SUPPORTED:
        return "this launcher cannot spawn, as Slurm's srun cannot. Start the program with mpirun "
               "outside Slurm's steps or with prterun, or start all of its parts together";
    case PMIX_ERR_JOB_EXE_NOT_FOUND:
        return "no such program was found. Check its name, or give its path";
    case PMIX_ERR_JOB_APP_NOT_EXECUTABLE:
    case PMIX_ERR_EXE_NOT_ACCESSIBLE:
        return "it is not a program that can be run. Check its name, or use chmod +x";
    case PMIX_ERR_JOB_WDIR_NOT_FOUND:
    case PMIX_ERR_JOB_WDIR_NOT_ACCESSIBLE:
        return "its folder cannot be entered. Check the info key \"wdir\"";
    case PMIX_ERR_JOB_FAILED_TO_LAUNCH:
        return "the launcher could not start it. Check that the program and its folder exist on "
               "each host, and see the launcher's message";
    case PMIX_ERR_JOB_FAILED_TO_MAP:
        return "the launcher has no place for it. Check the info key \"host\"";
    default:
        return "its job did not get as far as MPI_Init. Check that it is an MPI program, and look "
               "for the cause in its output and the launcher's";
    }
}

static int failure_of(const weft_spawned *job, pmix_status_t status)
{
    return weft_fail(MPI_ERR_SPAWN, "cannot spawn %s: %s. (PMIx says %s.)", job->command,
                     reason_for(status), PMIx_Error_string(status));
}

static int add_alias(weft_launched_name alias)
{
    snprintf(alias, sizeof(weft_launched_name), WEFT_SPAWNED_JOB ".%016" PRIx64, weft_random());
    pthread_mutex_lock(&self.lock);
    const job_record *record = record_of(alias);
    pthread_mutex_unlock(&self.lock);
    return record ? MPI_SUCCESS : weft_fail_memory(sizeof *record);
}

static void forget(const char *name)
{
    pthread_mutex_lock(&self.lock);
    job_record *record = find_record(name);
    tdelete(name, &self.records, compare_names);
    free(record);
    pthread_mutex_unlock(&self.lock);
}

int weft_spawn_settle(const weft_launched_name name)
{
    if (is_of_mpirun(name)) {
        forget(name);
        return MPI_SUCCESS;
    }
    pthread_mutex_lock(&self.lock);
    job_record *record = record_of(name);
    if (record) {
        record->settled = true;
    }
    pthread_mutex_unlock(&self.lock);
    return record ? MPI_SUCCESS : weft_fail_memory(sizeof *record);
}

int weft_spawn_check(const weft_spawned *job)
{
    pthread_mutex_lock(&self.lock);
    const job_record *record = find_record(job->name);
    const pmix_status_t ending = record && !record->settled ? record->ending : PMIX_SUCCESS;
    pthread_mutex_unlock(&self.lock);
    return ending == PMIX_SUCCESS ? MPI_SUCCESS : failure_of(job, ending);
}

bool weft_spawn_may_leave_host(const weft_program *programs, int count)
{
    for (const weft_program *program = programs; program < programs + count; program++) {
        weft_info_value host;
        if (weft_info_get(program->info, "host", host) && strcmp(host, "localhost") != 0 &&
            strcmp(host, weft_host_name()) != 0) {
            return true;
        }
    }
    const int *hosts = weft_runtime_allocated_hosts();
    return hosts && *hosts > 1;
}

/* What prterun puts before each child's words, to give it a monitor. It cuts this at every space,
 * of which mpirun's path may have some. So a shell reads the path, in a script that has tabs. */
#define AGENT "/bin/sh -c exec\t\"$" WEFT_MPIRUN_VARIABLE "\"\t" WEFT_SPAWNED_FLAG "\t\"$@\" sh"

static int ask_launcher(const pmix_app_t *apps, int count, weft_spawned *job)
{
    /* As under mpirun, processes may outnumber the cores. Those of two jobs must not be bound to
     * the same ones. PRRTE 3.0 fails when it oversubscribes by slot and leaves a host empty. */
    static const pmix_info_t placement[] = {
        {.key = PMIX_NOTIFY_COMPLETION, .value = {PMIX_BOOL, {.flag = true}}},
        {.key = PMIX_MAPBY, .value = {PMIX_STRING, {.string = "node:OVERSUBSCRIBE"}}},
        {.key = PMIX_BINDTO, .value = {PMIX_STRING, {.string = "none"}}},
    };
    /* mpirun wants of a child what it wants of a rank. */
    static const pmix_info_t monitoring[] = {
        {.key = PMIX_EXEC_AGENT, .value = {PMIX_STRING, {.string = AGENT}}},
        {.key = PMIX_IOF_TAG_FULLNAME_OUTPUT, .value = {PMIX_BOOL, {.flag = true}}},
        {.key = PMIX_IOF_OUTPUT_RAW, .value = {PMIX_BOOL, {.flag = true}}},
    };
    weft_launched_name alias;
    WEFT_TRY(add_alias(alias));
    pmix_info_t directives[1 + weft_length_of(placement) + weft_length_of(monitoring)] = {
        {.key = WEFT_ALIAS_KEY, .value = {PMIX_STRING, {.string = alias}}},
    };
    pmix_info_t *end = mempcpy(directives + 1, placement, sizeof placement);
    if (getenv(WEFT_MPIRUN_VARIABLE)) {
        end = mempcpy(end, monitoring, sizeof monitoring);
    }
    pmix_status_t status = listen_for_ends();
    if (status == PMIX_SUCCESS) {
        weft_unlock();
        status = PMIx_Spawn(directives, end - directives, apps, count, job->name);
        weft_lock();
    }
    if (status == PMIX_SUCCESS && strcmp(job->name, WEFT_SPAWNED_JOB) == 0) {
        memcpy(job->name, alias, sizeof alias);
    } else {
        forget(alias);
    }
    return status == PMIX_SUCCESS ? MPI_SUCCESS : failure_of(job, status);
}

static int start(const weft_program *programs, int count, const char *variable, pmix_app_t *apps,
                 weft_spawned *job)
{
    for (int index = 0; index < count; index++) {
        WEFT_TRY(weft_application_describe(&programs[index], variable, &apps[index]));
    }
    snprintf(job->command, sizeof job->command, "\"%.150s\"%s", programs->command,
             count > 1 ? " or a command after it" : "");
    WEFT_TRY(weft_launcher_reach(MPI_ERR_SPAWN));
    return ask_launcher(apps, count, job);
}

int weft_spawn_ask(const weft_program *programs, int count, const char *variable, weft_spawned *job)
{
    pmix_app_t *apps;
    WEFT_TRY(WEFT_ALLOCATE(apps, count));
    const int error = start(programs, count, variable, apps, job);
    for (int index = 0; index < count; index++) {
        PMIX_APP_DESTRUCT(&apps[index]);
    }
    free(apps);
    return error;
}

void weft_spawn_stop(void)
{
    pthread_mutex_lock(&self.lock);
    tdestroy(self.records, free);
    self.records = NULL;
    pthread_mutex_unlock(&self.lock);
    /* An adopted program stays connected, and so keeps its handler. */
    self.is_listening = self.is_listening && !*weft_pmix.job_name();
}
