#include "runtime/application.h"

#include "base/error.h"
#include "base/settings.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Adds a copy to a list that ends with NULL. */
static int append(char ***list, const char *text)
{
    pmix_status_t status;
    PMIX_ARGV_APPEND(status, *list, text);
    return status == PMIX_SUCCESS ? MPI_SUCCESS : weft_fail_memory(strlen(text));
}

/* What describes this process, its host or its launcher stays behind. */
static bool is_inherited(const char *entry)
{
    static const char *const beginnings[] = {
        "PMIX_",
        "PRTE_",
        "OMPI_",
        "MPI_LOCAL",
        "HOSTNAME=",
        "PWD=",
        "WEFT_RANK=",
        "WEFT_SIZE=",
        "WEFT_LOCAL_",
        "WEFT_PARENT_PORT=",
        "WEFT_INITIAL_ERRHANDLER=",
        "=",
    };
    for (size_t index = 0; index < weft_length_of(beginnings); index++) {
        if (strncmp(entry, beginnings[index], strlen(beginnings[index])) == 0) {
            return false;
        }
    }
    return strchr(entry, '=') != NULL;
}

static int describe_errhandler(const weft_info *info, pmix_app_t *app)
{
    weft_info_value name;
    if (!weft_info_get(info, "mpi_initial_errhandler", name)) {
        return MPI_SUCCESS;
    }
    const weft_setting *row = weft_setting_of(&weft_settings.initial_errhandler);
    if (!weft_setting_takes(row, name)) {
        return weft_fail(
            MPI_ERR_INFO_VALUE,
            "the info key \"mpi_initial_errhandler\" is \"%.200s\". Set it to one of %s.", name,
            row->words);
    }
    char entry[2 * sizeof name];
    snprintf(entry, sizeof entry, "%s=%s", row->name, name);
    return append(&app->env, entry);
}

static int describe_variables(const weft_info *info, const char *variable, pmix_app_t *app)
{
    for (char **entry = environ; entry && *entry; entry++) {
        WEFT_TRY(is_inherited(*entry) ? append(&app->env, *entry) : MPI_SUCCESS);
    }
    /* PRRTE's daemon would pass on its own, which may lead to another MPI or another UCX. */
    WEFT_TRY(getenv("LD_LIBRARY_PATH") ? MPI_SUCCESS : append(&app->env, "LD_LIBRARY_PATH="));
    weft_info_value lines = "";
    weft_info_get(info, "env", lines);
    for (char *rest = lines; rest;) {
        const char *entry = strsep(&rest, "\n");
        if (*entry && (*entry == '=' || !strchr(entry, '='))) {
            return weft_fail(MPI_ERR_INFO_VALUE,
                             "the info key \"env\" has the line \"%.200s\". Write NAME=VALUE.",
                             entry);
        }
        WEFT_TRY(*entry ? append(&app->env, entry) : MPI_SUCCESS);
    }
    WEFT_TRY(describe_errhandler(info, app));
    return append(&app->env, variable);
}

static int describe_folder(const weft_info *info, pmix_app_t *app)
{
    weft_info_value folder = ".";
    weft_info_get(info, "wdir", folder);
    /* An absolute one may exist only on the children's hosts. */
    app->cwd = *folder == '/' ? strdup(folder) : realpath(folder, NULL);
    if (!app->cwd) {
        return weft_fail(MPI_ERR_SPAWN,
                         "cannot enter \"%.200s\": %s. Name a folder that exists in the info key "
                         "\"wdir\".",
                         folder, strerror(errno));
    }
    return MPI_SUCCESS;
}

/* Looks along the info key "path", and from this process's folder for a command that has a slash.
 * The launcher looks for any other. Links are kept, since a Python finds its packages by them. */
static void locate(const weft_program *program, const char *here, char path[PATH_MAX])
{
    const char *command = program->command;
    weft_info_value folders = "";
    const bool has_path = !strchr(command, '/') && weft_info_get(program->info, "path", folders);
    const bool is_relative = has_path || (strchr(command, '/') && *command != '/');
    for (char *rest = is_relative ? folders : NULL; rest;) {
        const char *folder = strsep(&rest, ":");
        const char *base = *folder == '/' ? "" : here;
        if (snprintf(path, PATH_MAX, "%s/%s/%s", base, folder, command) < PATH_MAX &&
            access(path, X_OK) == 0) {
            return;
        }
    }
    snprintf(path, PATH_MAX, "%s", command);
}

static int describe_words(const weft_program *program, pmix_app_t *app)
{
    char here[PATH_MAX];
    char path[PATH_MAX];
    locate(program, getcwd(here, sizeof here) ? here : ".", path);
    WEFT_TRY(append(&app->argv, path));
    for (char **word = program->arguments; word && *word; word++) {
        WEFT_TRY(append(&app->argv, *word));
    }
    app->cmd = strdup(path);
    return app->cmd ? MPI_SUCCESS : weft_fail_memory(strlen(path));
}

int weft_application_describe(const weft_program *program, const char *variable, pmix_app_t *app)
{
    app->maxprocs = program->processes;
    weft_info_value host;
    if (weft_info_get(program->info, "host", host)) {
        PMIX_INFO_CREATE(app->info, 1);
        if (!app->info) {
            return weft_fail_memory(sizeof *app->info);
        }
        app->ninfo = 1;
        PMIx_Info_load(app->info, PMIX_HOST, host, PMIX_STRING);
    }
    WEFT_TRY(describe_folder(program->info, app));
    WEFT_TRY(describe_words(program, app));
    return describe_variables(program->info, variable, app);
}
