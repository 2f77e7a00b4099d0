/* A request is a file with the job's alias, and then texts, each with its terminator and a mark
 * before it. The mpirun that reads those is started as: mpirun --spawned merged|apart [PREFIX] */
#include "launcher/local/spawned_jobs.h"

#include "base/list.h"
#include "launcher/child.h"
#include "launcher/command.h"
#include "launcher/event.h"
#include "launcher/local/process.h"
#include "launcher/quit.h"
#include "runtime/runtime.h"

#include <pmix.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#define FLAG "--spawned"
#define MERGED "merged"

enum {
    MARK_RANKS = 'n', /* begins a part */
    MARK_FOLDER = 'd',
    MARK_VARIABLE = 'e',
    MARK_WORD = 'w',
};

typedef struct {
    weft_link link;
    pid_t process;
    pmix_nspace_t alias;
} child_job;

static environment inherited;
static int names_file;
static weft_list children;

void spawned_jobs_prepare(void)
{
    environment_merge(&inherited, environ);
}

static void write_texts(int file, char mark, char *const *texts)
{
    for (; texts && *texts; texts++) {
        dprintf(file, "%c%s%c", mark, *texts, '\0');
    }
}

static pmix_status_t check_part(const pmix_app_t *part)
{
    struct utsname machine;
    uname(&machine);
    for (const pmix_info_t *item = part->info; item && item < part->info + part->ninfo; item++) {
        if (PMIX_CHECK_KEY(item, PMIX_HOST) && strcmp(item->value.data.string, "localhost") != 0 &&
            strcmp(item->value.data.string, machine.nodename) != 0) {
            return PMIX_ERR_JOB_FAILED_TO_MAP;
        }
    }
    if (!part->argv || !part->argv[0] || part->maxprocs < 1) {
        return PMIX_ERR_BAD_PARAM;
    }
    return part->cwd && access(part->cwd, X_OK) == 0 ? PMIX_SUCCESS : PMIX_ERR_JOB_WDIR_NOT_FOUND;
}

static bool write_alias(int file, const pmix_info_t *info, size_t count)
{
    pmix_nspace_t alias = WEFT_SPAWNED_JOB;
    for (const pmix_info_t *item = info; item && item < info + count; item++) {
        if (PMIX_CHECK_KEY(item, WEFT_ALIAS_KEY) && item->value.type == PMIX_STRING) {
            PMIX_LOAD_NSPACE(alias, item->value.data.string);
        }
    }
    return write(file, alias, sizeof alias) == sizeof alias;
}

/* Runs on the server's thread. */
static pmix_status_t on_spawn(const pmix_proc_t *process, const pmix_info_t *info,
                              size_t info_count, const pmix_app_t *parts, size_t count,
                              pmix_spawn_cbfunc_t done, void *context)
{
    (void)process;
    for (const pmix_app_t *part = parts; part < parts + count; part++) {
        const pmix_status_t status = check_part(part);
        if (status != PMIX_SUCCESS) {
            return status;
        }
    }
    const int request = memfd_create("weft-spawn", MFD_CLOEXEC);
    if (request < 0) {
        return PMIX_ERR_OUT_OF_RESOURCE;
    }
    if (!write_alias(request, info, info_count)) {
        close(request);
        return PMIX_ERR_OUT_OF_RESOURCE;
    }
    for (const pmix_app_t *part = parts; part < parts + count; part++) {
        dprintf(request, "%c%d%c", MARK_RANKS, part->maxprocs, '\0');
        write_texts(request, MARK_FOLDER, (char *[]){part->cwd, NULL});
        write_texts(request, MARK_VARIABLE, part->env);
        write_texts(request, MARK_WORD, part->argv);
    }
    lseek(request, 0, SEEK_SET);
    event_post(EVENT_SPAWN, 0, request);

    pmix_nspace_t name = WEFT_SPAWNED_JOB;
    done(PMIX_SUCCESS, name, context);
    return PMIX_SUCCESS;
}

void spawned_jobs_serve(pmix_server_module_t *module, int names)
{
    module->spawn = on_spawn;
    names_file = names;
}

static void announce_end(const pmix_nspace_t alias, pmix_status_t status)
{
    pmix_proc_t job = {.rank = PMIX_RANK_WILDCARD};
    PMIX_LOAD_NSPACE(job.nspace, alias);
    pmix_info_t news[] = {
        {.key = PMIX_EVENT_AFFECTED_PROC, .value = {PMIX_PROC, {.proc = &job}}},
        {.key = PMIX_JOB_TERM_STATUS, .value = {PMIX_STATUS, {.status = status}}},
        {.key = PMIX_EVENT_DO_NOT_CACHE, .value = {PMIX_BOOL, {.flag = true}}},
    };
    PMIx_Notify_event(PMIX_EVENT_JOB_END, &job, PMIX_RANGE_LOCAL, news, weft_length_of(news), NULL,
                      NULL);
}

void spawned_jobs_start(int request, const job_output *output)
{
    child_job *child = allocate(1, sizeof *child);
    require((int)read(request, child->alias, sizeof child->alias), "read a request to spawn");
    char *words[] = {"mpirun", FLAG, output->merged ? MERGED : "apart", (char *)output->prefix,
                     NULL};
    child->process = process_start_mpirun(words, &inherited, request, names_file);
    close(request);
    if (child->process < 0) {
        announce_end(child->alias, PMIX_ERR_OUT_OF_RESOURCE);
        free(child);
        return;
    }
    weft_list_append(&children, &child->link);
}

bool spawned_jobs_are_running(void)
{
    return children.first != NULL;
}

int spawned_jobs_reap(pid_t process, int wait_status)
{
    weft_link *link = children.first;
    while (link && weft_container_of(link, child_job, link)->process != process) {
        link = link->next;
    }
    if (!link) {
        return 0;
    }
    child_job *child = weft_container_of(link, child_job, link);
    const int status = child_exit_status(wait_status);
    const pmix_status_t refusal = status == STATUS_NOT_FOUND    ? PMIX_ERR_JOB_EXE_NOT_FOUND
                                  : status == STATUS_CANNOT_RUN ? PMIX_ERR_JOB_APP_NOT_EXECUTABLE
                                                                : PMIX_SUCCESS;
    announce_end(child->alias, refusal || !status ? refusal : PMIX_ERR_JOB_NON_ZERO_TERM);
    weft_list_remove(&children, link);
    free(child);
    return refusal ? 0 : status;
}

static void read_parts(job_description *job)
{
    command_line words = {0};
    char *text = NULL;
    size_t room = 0;
    while (getdelim(&text, &room, '\0', stdin) > 0) {
        if (*text == MARK_RANKS) {
            job->parts =
                require_memory(reallocarray(job->parts, job->part_count + 1, sizeof *job->parts));
            job->parts[job->part_count++] = (job_part){.ranks = (int)strtol(text + 1, NULL, 10)};
            words = (command_line){0};
        }
        if (!job->parts) {
            break;
        }
        job_part *part = &job->parts[job->part_count - 1];
        if (*text == MARK_FOLDER) {
            part->directory = format_text("%s", text + 1);
        } else if (*text == MARK_VARIABLE) {
            environment_put(&part->variables, text + 1);
        } else if (*text == MARK_WORD) {
            command_add(&words, "%s", text + 1);
            part->words = words.words;
        }
    }
    free(text);
}

bool spawned_jobs_read_job(job_description *job, int count, char **words)
{
    if (count < 2 || strcmp(words[1], FLAG) != 0) {
        return false;
    }
    /* The spawned ranks share the machine with their parents, and binding would give both the same
     * cores. */
    *job = (job_description){
        .origin = ORIGIN_SPAWNED,
        .output.merged = count > 2 && strcmp(words[2], MERGED) == 0,
        .output.prefix = count > 3 ? words[3] : NULL,
        .policy.bind_to = LEVEL_NONE,
    };
    read_parts(job);
    if (!job->parts || !job->parts[job->part_count - 1].words) {
        quit(STATUS_USAGE, FLAG " is for mpirun's own use. See mpirun --help.");
    }
    quit_context = "in a spawned job, ";
    return true;
}
