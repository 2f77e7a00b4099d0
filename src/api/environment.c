/* What a program may ask about the library, the host, the clock and its own command line. */
#include "api/hints.h"
#include "api/info.h"
#include "api/work.h"
#include "base/clock.h"
#include "base/settings.h"
#include "runtime/hardware.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static weft_info *environment; /* MPI_INFO_ENV */

int weft_api_get_library_version(char *version, int *resultlen)
{
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Weft " WEFT_VERSION);
    return MPI_SUCCESS;
}

int weft_api_get_processor_name(char *name, int *resultlen)
{
    *resultlen = snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", weft_host_name());
    return MPI_SUCCESS;
}

int weft_api_get_hw_resource_info(weft_info **info)
{
    int places[WEFT_RESOURCES];
    WEFT_TRY(weft_resources_find(places));
    WEFT_TRY(weft_info_new(info));
    int error = MPI_SUCCESS;
    for (int resource = 0; resource < WEFT_RESOURCES && !error; resource++) {
        if (places[resource] != WEFT_RESOURCE_ABSENT) {
            const bool in_one = places[resource] != WEFT_RESOURCE_SPANNED;
            error = weft_info_set(*info, weft_resource_name(resource), in_one ? "true" : "false");
        }
    }
    return weft_info_deliver(info, error);
}

double weft_api_wtime(void)
{
    return (double)weft_now() * (1.0 / WEFT_SECOND);
}

double weft_api_wtick(void)
{
    struct timespec tick;
    clock_getres(WEFT_CLOCK, &tick);
    return (double)tick.tv_sec + (double)tick.tv_nsec / WEFT_SECOND;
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
    const char *handler = weft_setting_given(weft_setting_of(&weft_settings.initial_errhandler));
    const char *const facts[][2] = {
        {"command", command},
        {"argv", arguments},
        {"host", weft_host_name()},
        {"arch", system.machine},
        {"wdir", getcwd(folder, MPI_MAX_INFO_VAL) ? folder : ""},
        {"mpi_initial_errhandler", handler ? handler : ""},
    };
    for (size_t i = 0; i < weft_length_of(facts); i++) {
        WEFT_TRY(*facts[i][1] ? weft_info_set(info, facts[i][0], facts[i][1]) : MPI_SUCCESS);
    }
    return weft_add_memory_kinds(info);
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
