#include "runtime/spawn.h"

#include "core/error.h"
#include "core/list.h"
#include "core/lock.h"
#include "runtime/application.h"
#include "runtime/launcher.h"
#include "runtime/runtime.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct weft_spawned {
    pmix_nspace_t name;
    size_t handler;
    char command[200];
};

/* A job that has ended. The news may come before PMIx_Spawn has told the job's name. */
typedef struct {
    weft_link link;
    pmix_nspace_t name;
    pmix_status_t status;
} obituary;

static pthread_mutex_t news_lock = PTHREAD_MUTEX_INITIALIZER;
static weft_list obituaries;
static int followed; /* spawns that are under way; obituaries are kept for them alone */

static void read_news(const pmix_info_t *info, size_t count, obituary *news)
{
    for (const pmix_info_t *item = info; item < info + count; item++) {
        if (PMIX_CHECK_KEY(item, PMIX_EVENT_AFFECTED_PROC)) {
            PMIX_LOAD_NSPACE(news->name, item->value.data.proc->nspace);
        } else if (PMIX_CHECK_KEY(item, PMIX_JOB_TERM_STATUS)) {
            news->status = item->value.data.status;
        }
    }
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
    pthread_mutex_lock(&news_lock);
    obituary *news = followed ? calloc(1, sizeof *news) : NULL;
    if (news) {
        read_news(info, info_count, news);
        weft_list_append(&obituaries, &news->link);
    }
    pthread_mutex_unlock(&news_lock);
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
}

static void follow(int change)
{
    pthread_mutex_lock(&news_lock);
    followed += change;
    while (followed == 0 && obituaries.first) {
        weft_link *link = obituaries.first;
        weft_list_remove(&obituaries, link);
        free(weft_container_of(link, obituary, link));
    }
    pthread_mutex_unlock(&news_lock);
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

/* A search tree of the names of jobs that have started. When a job ends that was asked for from
 * another host than prterun's, PRRTE 3.0 answers that request again. The next PMIx_Spawn may then
 * give the old name, and the old job's end must not be taken for the new one's. */
static void *started;

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

void weft_spawn_own_name(weft_launched_name name)
{
    const char *given = getenv("PMIX_NAMESPACE");
    snprintf(name, sizeof(weft_launched_name), "%s", given ? given : "");
}

int weft_spawn_note_started(const weft_launched_name name)
{
    char *copy = strndup(name, sizeof(weft_launched_name));
    char **kept = copy ? tsearch(copy, &started, compare_names) : NULL;
    if (!kept || *kept != copy) {
        free(copy);
    }
    return kept ? MPI_SUCCESS : weft_fail_memory(sizeof(weft_launched_name));
}

int weft_spawn_check(const weft_spawned *job)
{
    if (tfind(job->name, &started, compare_names)) {
        return MPI_SUCCESS;
    }
    pmix_status_t status = PMIX_SUCCESS;
    pthread_mutex_lock(&news_lock);
    for (weft_link *link = obituaries.first; link; link = link->next) {
        const obituary *news = weft_container_of(link, obituary, link);
        if (strcmp(news->name, job->name) == 0) {
            status = news->status ? news->status : PMIX_EVENT_JOB_END;
        }
    }
    pthread_mutex_unlock(&news_lock);
    return status == PMIX_SUCCESS ? MPI_SUCCESS : failure_of(job, status);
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

/* Leaves in `job` a handler to deregister, unless it fails. */
static pmix_status_t ask_launcher(const pmix_app_t *apps, int count, weft_spawned *job)
{
    /* As under mpirun, processes may outnumber the cores. Those of two jobs must not be bound to
     * the same ones. PRRTE 3.0 fails when it oversubscribes by slot and leaves a host empty. */
    static const pmix_info_t wishes[] = {
        {.key = PMIX_NOTIFY_COMPLETION, .value = {PMIX_BOOL, {.flag = true}}},
        {.key = PMIX_MAPBY, .value = {PMIX_STRING, {.string = "node:OVERSUBSCRIBE"}}},
        {.key = PMIX_BINDTO, .value = {PMIX_STRING, {.string = "none"}}},
    };
    pmix_status_t ended = PMIX_EVENT_JOB_END;
    const pmix_status_t handler =
        PMIx_Register_event_handler(&ended, 1, NULL, 0, on_job_end, NULL, NULL);
    if (handler < 0) {
        return handler;
    }
    job->handler = handler;
    const pmix_status_t status = PMIx_Spawn(wishes, weft_length_of(wishes), apps, count, job->name);
    if (status != PMIX_SUCCESS) {
        PMIx_Deregister_event_handler(job->handler, NULL, NULL);
    }
    return status;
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
    follow(1);
    weft_unlock();
    const pmix_status_t status = ask_launcher(apps, count, job);
    weft_lock();
    if (status != PMIX_SUCCESS) {
        follow(-1);
        return failure_of(job, status);
    }
    return MPI_SUCCESS;
}

int weft_spawn_begin(const weft_program *programs, int count, const char *variable,
                     weft_spawned **job)
{
    pmix_app_t *apps = calloc(count, sizeof *apps);
    *job = calloc(1, sizeof **job);
    const int error = apps && *job ? start(programs, count, variable, apps, *job)
                                   : weft_fail_memory(count * sizeof *apps);
    for (int index = 0; apps && index < count; index++) {
        PMIX_APP_DESTRUCT(&apps[index]);
    }
    free(apps);
    if (error) {
        free(*job);
    }
    return error;
}

void weft_spawn_end(weft_spawned *job)
{
    PMIx_Deregister_event_handler(job->handler, NULL, NULL);
    follow(-1);
    free(job);
}
