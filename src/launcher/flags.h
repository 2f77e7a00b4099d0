/* The one table of mpirun's flags, which gives the parser and --help. */
#pragma once

#include "base/base.h"

/* What a flag does. options.c does it. */
typedef enum {
    FLAG_RANKS,
    FLAG_RANKS_PER_HOST,
    FLAG_RANKS_PER_TURN,
    FLAG_HOSTS,
    FLAG_HOST_FILE,
    FLAG_PROGRAM_FILE,
    FLAG_LAUNCHER,
    FLAG_SHELL,
    FLAG_SHELL_ARGUMENTS,
    FLAG_EXPORT,
    FLAG_JOB_VARIABLE,
    FLAG_PART_VARIABLE,
    FLAG_JOB_INHERITS,
    FLAG_PART_INHERITS,
    FLAG_JOB_DIRECTORY,
    FLAG_PART_DIRECTORY,
    FLAG_PATH,
    FLAG_ERRHANDLER,
    FLAG_GPUS,
    FLAG_BIND_TO,
    FLAG_MAP_BY,
    FLAG_RANK_BY,
    FLAG_RANK_FILE,
    FLAG_CPU_SET,
    FLAG_MEMORY,
    FLAG_DISPLAY,
    FLAG_STDIN,
    FLAG_OUTPUT,
    FLAG_OUTPUT_FOLDER,
    FLAG_PREFIX,
    FLAG_STDOUT_FILE,
    FLAG_STDERR_FILE,
    FLAG_STATUSES,
    FLAG_PID_FILE,
    FLAG_QUIET,
    FLAG_TIMEOUT,
    FLAG_RUNTIME,
    FLAG_UNIVERSE,
    FLAG_MCA,
    FLAG_WHERE,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_NEEDLESS,
    FLAG_REFUSED, /* The row's help is the remedy. */
} flag_action;

enum {
    MOST_FLAG_NAMES = 5
};

typedef struct {
    const char *names[MOST_FLAG_NAMES]; /* Each may be written with one dash or two. */
    const char *value;                  /* how --help shows it, or NULL if the flag takes none */
    flag_action action;
    const char *help;
    const char *alias; /* the value that the action gets, with % for the flag's own; or NULL */
} flag_row;

extern const flag_row flag_rows[];
extern const int flag_row_count;

#define USAGE "mpirun [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]..."

void flags_print_help(void);
