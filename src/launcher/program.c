#include "launcher/program.h"

#include "base/error.h"
#include "base/settings.h"
#include "launcher/audit.h"
#include "launcher/quit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_settings(const environment *variables)
{
    char **own = environ;
    environ = variables->entries;
    const int error = weft_settings_load();
    environ = own;
    if (error != MPI_SUCCESS) {
        quit(STATUS_USAGE, "%s", weft_error_message(error));
    }
}

static char *find_directory(const char *name)
{
    char *inside = format_text("%s/.", name);
    char *directory = *name && access(inside, X_OK) == 0 ? realpath(name, NULL) : NULL;
    if (!directory) {
        quit(STATUS_USAGE, "cannot enter \"%s\": %s. Give -wdir a folder that you can enter.", name,
             strerror(*name ? errno : ENOENT));
    }
    free(inside);
    return directory;
}

typedef struct {
    const char *name;
    char *found;
    bool denied; /* Something has the name, but cannot be run. */
} program_search;

/* Looks in `folder`, which is taken from `base` unless it is absolute. */
static void look_in(program_search *search, const char *base, const char *folder)
{
    if (search->found) {
        return;
    }
    char *path;
    if (search->name[0] == '/') {
        path = format_text("%s", search->name);
    } else if (folder[0] == '/') {
        path = format_text("%s/%s", folder, search->name);
    } else {
        path = format_text("%s/%s%s%s", base, folder, *folder ? "/" : "", search->name);
    }
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && S_ISREG(status.st_mode) && access(path, X_OK) == 0) {
        search->found = path;
        return;
    }
    search->denied |= exists;
    free(path);
}

static void look_along_path(program_search *search, const char *base, const char *path)
{
    char *folders = require_memory(strdup(path ? path : "/usr/bin:/bin"));
    for (char *rest = folders; rest;) {
        look_in(search, base, strsep(&rest, ":"));
    }
    free(folders);
}

/* After PATH comes the working folder, since other launchers run `mpirun a.out`. */
static char *find_program(const rank_program *program)
{
    program_search search = {.name = program->words[0]};
    char *current = getcwd(NULL, 0);
    const char *here = current ? current : ".";
    const char *base = program->directory ? program->directory : here;
    if (!strchr(search.name, '/')) {
        look_along_path(&search, base, environment_get(&program->variables, "PATH"));
    }
    look_in(&search, base, "");
    look_in(&search, here, "");
    free(current);

    if (!search.found && search.denied) {
        quit(STATUS_CANNOT_RUN,
             "cannot start \"%s\": it is not an executable file. Check its name, or use chmod +x.",
             search.name);
    }
    if (!search.found) {
        quit(STATUS_NOT_FOUND,
             "cannot start \"%s\": no such program was found. Check its name, or give its path.",
             search.name);
    }
    return search.found;
}

rank_program program_prepare(const job_description *job, const job_part *part)
{
    rank_program program = {.words = part->words};
    environment_merge(&program.variables, environ);
    if (part->directory) {
        program.directory = find_directory(part->directory);
        environment_set(&program.variables, "PWD", program.directory);
    }
    environment_merge(&program.variables, job->variables.entries);
    environment_merge(&program.variables, part->variables.entries);
    check_settings(&program.variables);
    program.path = find_program(&program);
    audit_program(program.path, program.words + 1, &program.variables);
    return program;
}

void program_set_place(rank_program *program, rank_place place, hwloc_topology_t topology)
{
    const struct {
        const char *name;
        int value;
    } numbers[] = {
        {"WEFT_RANK", place.rank},
        {"WEFT_SIZE", place.size},
        {"WEFT_LOCAL_RANK", place.local_rank},
        {"WEFT_LOCAL_SIZE", place.local_size},
        {"OMPI_COMM_WORLD_RANK", place.rank},
        {"OMPI_COMM_WORLD_SIZE", place.size},
        {"OMPI_COMM_WORLD_LOCAL_RANK", place.local_rank},
        {"OMPI_COMM_WORLD_LOCAL_SIZE", place.local_size},
        {"MPI_LOCALRANKID", place.local_rank},
        {"MPI_LOCALNRANKS", place.local_size},
    };
    for (size_t index = 0; index < weft_length_of(numbers); index++) {
        char text[16];
        sprintf(text, "%d", numbers[index].value);
        environment_set(&program->variables, numbers[index].name, text);
    }

    /* Ranks that outnumber the processors are not bound, so OpenMP would give each a thread for
     * every processor, and the threads would spin while other ranks wait for a turn. */
    if (place.local_size > hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU) &&
        !environment_get(&program->variables, "OMP_NUM_THREADS")) {
        environment_set(&program->variables, "OMP_NUM_THREADS", "1");
    }
}

char *program_find_tool(const char *name)
{
    program_search search = {.name = name};
    if (strchr(name, '/')) {
        look_in(&search, ".", "");
    } else {
        look_along_path(&search, ".", getenv("PATH"));
    }
    return search.found;
}
