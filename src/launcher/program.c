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

#define GPUS_VARIABLE "CUDA_VISIBLE_DEVICES"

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
static char *find_program(const rank_program *program, const char *first_folders)
{
    program_search search = {.name = program->words[0]};
    char *current = getcwd(NULL, 0);
    const char *here = current ? current : ".";
    const char *base = program->directory ? program->directory : here;
    if (!strchr(search.name, '/') && first_folders) {
        look_along_path(&search, here, first_folders);
    }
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

/* A remote shell would give a rank those of a login, and it cannot start without its launcher's. */
static bool is_always_inherited(const char *entry)
{
    static const char *const beginnings[] = {
        "PATH=",   "LD_LIBRARY_PATH=",      "HOME=", "USER=", "LOGNAME=", "SHELL=",
        "TMPDIR=", "CUDA_VISIBLE_DEVICES=", "WEFT_", "PMI",   "PRTE_",    "SLURM",
        "HYDRA_",
    };
    return environment_entry_begins(entry, beginnings, weft_length_of(beginnings));
}

static void inherit(environment *variables, const char *names)
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (!names || is_always_inherited(*entry)) {
            environment_put(variables, *entry);
        }
    }
    environment_take_listed(variables, names);
}

rank_program program_prepare(const job_description *job, const job_part *part)
{
    rank_program program = {.words = part->words};
    inherit(&program.variables,
            (part->inherited.is_given ? part->inherited : job->inherited).names);
    if (part->directory || job->directory) {
        program.directory = find_directory(part->directory ? part->directory : job->directory);
        environment_set(&program.variables, "PWD", program.directory);
    }
    environment_merge(&program.variables, job->variables.entries);
    environment_merge(&program.variables, part->variables.entries);
    check_settings(&program.variables);
    program.path = find_program(&program, part->path);
    audit_program(program.path, program.words + 1, &program.variables);
    const char *gpus = environment_get(&program.variables, GPUS_VARIABLE);
    program.gpus = gpus ? format_text("%s", gpus) : NULL;
    program.gpus_per_rank = job->assigns_gpus ? job->gpus_per_rank : -1;
    return program;
}

void program_check_gpus(const rank_program *program, int local_size)
{
    long listed = program->gpus && *program->gpus;
    for (const char *letter = program->gpus; letter && *letter; letter++) {
        listed += *letter == ',';
    }
    if (program->gpus && (long)local_size * program->gpus_per_rank > listed) {
        quit(STATUS_USAGE,
             "%d ranks need %d GPUs each, but " GPUS_VARIABLE " is \"%s\". Start fewer ranks on a "
             "host, or lower -gpus-per-proc.",
             local_size, program->gpus_per_rank, program->gpus);
    }
}

/* Ranks take the GPUs that are visible in turn. Only CUDA knows how many a host has, so without a
 * list they are numbered from 0. */
static void assign_gpus(rank_program *program, rank_place place)
{
    char *text;
    FILE *out = open_text(&text);
    const char *listed = program->gpus;
    const long first = (long)place.local_rank * program->gpus_per_rank;
    for (long index = listed ? 0 : first; index < first + program->gpus_per_rank; index++) {
        const char *comma = index > first ? "," : "";
        if (!listed) {
            fprintf(out, "%s%ld", comma, index);
            continue;
        }
        const int length = (int)strcspn(listed, ",");
        if (index >= first) {
            fprintf(out, "%s%.*s", comma, length, listed);
        }
        listed += length + (listed[length] == ',');
    }
    fclose(out);
    environment_set(&program->variables, GPUS_VARIABLE, text);
    free(text);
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
    /* Without this, an mpi4py for MPICH warns that a lone rank has Open MPI's mpirun. */
    if (place.size == 1) {
        environment_set(&program->variables, "PMI_SIZE", "1");
    }

    if (program->gpus_per_rank >= 0) {
        assign_gpus(program, place);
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
