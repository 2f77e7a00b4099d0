#include "api/hints.h"

#include "api/checks.h"
#include "api/work.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* What the build supports. Asking the driver whether there is a device would start CUDA. */
#if WEFT_WITH_CUDA
#define DEVICE_KINDS ",cuda,cuda:host,cuda:device,cuda:managed"
#else
#define DEVICE_KINDS ""
#endif
#define MEMORY_KINDS "system,mpi,mpi:alloc_mem,mpi:win_allocate" DEVICE_KINDS

static weft_info *environment;

bool weft_is_boolean(const char *value)
{
    return strcmp(value, "true") == 0 || strcmp(value, "false") == 0;
}

bool weft_are_memory_kinds(const char *value)
{
    for (const char *kind = value;; kind++) {
        const int length = (int)strcspn(kind, ",");
        char entry[sizeof(weft_info_value) + 2];
        snprintf(entry, sizeof entry, ",%.*s,", length, kind);
        if (!strstr("," MEMORY_KINDS ",", entry)) {
            return false;
        }
        kind += length;
        if (!*kind) {
            return true;
        }
    }
}

static int add_memory_kinds(weft_info *info)
{
    return weft_info_set(info, "mpi_memory_alloc_kinds", MEMORY_KINDS);
}

int weft_hints_take(const weft_hint *known, const weft_info *given, weft_info **held)
{
    for (const weft_hint *hint = known; hint->key; hint++) {
        weft_info_value value;
        if (weft_info_get(given, hint->key, value) && hint->accepts(value)) {
            WEFT_TRY(*held ? MPI_SUCCESS : weft_info_new(held));
            WEFT_TRY(weft_info_set(*held, hint->key, value));
        }
    }
    return MPI_SUCCESS;
}

int weft_hints_report(const weft_hint *known, const weft_info *held, weft_info **made)
{
    WEFT_TRY(weft_info_dup(held, made));
    int error = add_memory_kinds(*made);
    for (const weft_hint *hint = known; hint->key && !error; hint++) {
        weft_info_value value;
        if (hint->unless_set && !weft_info_get(held, hint->key, value)) {
            error = weft_info_set(*made, hint->key, hint->unless_set);
        }
    }
    return weft_info_deliver(made, error);
}

/* Adds a word to the command, if it is the first, or else to the arguments, as far as it fits. */
static void add_word(int place, const char *word, weft_info_value command,
                     weft_info_value arguments)
{
    char *text = place == 0 ? command : arguments;
    const size_t used = strlen(text);
    snprintf(text + used, MPI_MAX_INFO_VAL - used, "%s%s", place > 1 ? " " : "", word);
}

static void read_command_line(weft_info_value command, weft_info_value arguments)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file) {
        return;
    }
    char *word = NULL;
    size_t room = 0;
    for (int place = 0; getdelim(&word, &room, '\0', file) > 0; place++) {
        add_word(place, word, command, arguments);
    }
    free(word);
    fclose(file);
}

static int describe_process(const char *command, const char *arguments, weft_info *info)
{
    struct utsname system;
    uname(&system);
    weft_info_value folder;
    const char *const facts[][2] = {
        {"command", command},
        {"argv", arguments},
        {"host", weft_host_name()},
        {"arch", system.machine},
        {"wdir", getcwd(folder, MPI_MAX_INFO_VAL) ? folder : ""},
    };
    for (size_t i = 0; i < weft_length_of(facts); i++) {
        WEFT_TRY(*facts[i][1] ? weft_info_set(info, facts[i][0], facts[i][1]) : MPI_SUCCESS);
    }
    return add_memory_kinds(info);
}

int weft_api_info_create_env(int argc, char *argv[], weft_info **info)
{
    weft_info_value command = "";
    weft_info_value arguments = "";
    if (argc <= 0 || !argv) {
        read_command_line(command, arguments);
    }
    for (int place = 0; argv && place < argc && argv[place]; place++) {
        add_word(place, argv[place], command, arguments);
    }
    WEFT_TRY(weft_info_new(info));
    return weft_info_deliver(info, describe_process(command, arguments, *info));
}

int weft_environment_info(weft_info **info)
{
    weft_lasting_lock();
    const int error = environment ? MPI_SUCCESS : weft_api_info_create_env(0, NULL, &environment);
    *info = environment;
    weft_lasting_unlock();
    return error;
}

WEFT_AT_UNLOAD static void free_environment(void)
{
    weft_lasting_lock();
    weft_info_free(environment);
    environment = NULL;
    weft_lasting_unlock();
}
