#include "launcher/options.h"

#include "launcher/command.h"
#include "launcher/directives.h"
#include "launcher/flags.h"
#include "launcher/program_file.h"
#include "launcher/quit.h"
#include "launcher/report/pattern.h"
#include "launcher/report/where.h"
#include "launcher/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_GPUS = 1024
};

typedef struct {
    job_description *job;
    command_line taken; /* what becomes the job's words */
    char **rest;        /* the words that are still to be read, and then NULL */
    bool is_in_file;
    const char *program_file; /* one that has been named, and not yet read */
} parser;

/* One use of a flag. */
typedef struct {
    const flag_row *row;
    const char *name;  /* as it was typed */
    const char *value; /* what the action gets, which is empty if there is nothing */
} flag_use;

static bool is_colon(const char *word)
{
    return strcmp(word, ":") == 0;
}

static char *take_word(parser *self)
{
    command_add(&self->taken, "%s", *self->rest);
    return *self->rest++;
}

static const char *take_value(parser *self, flag_use use)
{
    if (!*self->rest || is_colon(*self->rest)) {
        quit(STATUS_USAGE, "%s lacks a value. Write %s %s.", use.name, use.row->names[0],
             use.row->value);
    }
    return take_word(self);
}

/* The part that flags now apply to, which is the first that has no program yet. */
static job_part *open_part(job_description *job)
{
    if (job->part_count == 0 || job->parts[job->part_count - 1].words) {
        job->parts = make_room(job->parts, job->part_count, sizeof *job->parts);
        job->parts[job->part_count++] = (job_part){0};
    }
    return &job->parts[job->part_count - 1];
}

/* Takes NAME=VALUE, or else NAME VALUE; but -x has a lone NAME, which keeps the value it has. */
static void take_variable(parser *self, environment *variables, flag_use use)
{
    if (strcspn(use.value, "=") == 0) {
        quit(STATUS_USAGE, "\"%s\" names no variable. Write %s %s.", use.value, use.row->names[0],
             use.row->value);
    }
    if (strchr(use.value, '=')) {
        environment_put(variables, use.value);
    } else if (use.row->action != FLAG_EXPORT) {
        environment_set(variables, use.value, take_value(self, use));
    } else if (getenv(use.value) && !environment_get(variables, use.value)) {
        environment_set(variables, use.value, getenv(use.value));
    }
}

static void take_hosts(host_source *hosts, flag_use use)
{
    const bool is_file = use.row->action == FLAG_HOST_FILE;
    if (hosts->file || (hosts->names && is_file)) {
        quit(STATUS_USAGE, "%s is a second host list. Give either --host or one host file.",
             use.name);
    }
    if (is_file) {
        hosts->file = use.value;
    } else {
        hosts->names = hosts->names ? format_text("%s,%s", hosts->names, use.value) : use.value;
    }
}

static char *in_lower_case(const char *text)
{
    char *copy = format_text("%s", text);
    for (char *letter = copy; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    return copy;
}

static void take_parameter(job_description *job, const char *name, const char *value)
{
    if (is_among(name, "plm_rsh_agent plm_ssh_agent orte_rsh_agent")) {
        job->remote.shell = value;
    } else if (is_among(name, "plm_rsh_args plm_ssh_args")) {
        job->remote.arguments = value;
    } else {
        job->has_mca = true;
    }
}

/* The file's words take the place of the flag, since other hosts may not have the file. */
static void take_program_file(parser *self, flag_use use)
{
    if (self->is_in_file || self->program_file) {
        quit(STATUS_USAGE, "%s names a second file of programs. Put them all in one.", use.name);
    }
    self->program_file = use.value;
    self->taken.count -= strchr(use.name, '=') ? 1 : 2;
    self->taken.words[self->taken.count] = NULL;
}

/* A flag with neither a value nor an alias means every variable. */
static inheritance inheritance_of(flag_use use)
{
    return (inheritance){true, use.row->value || use.row->alias ? use.value : NULL};
}

static void take_gpus(job_description *job, flag_use use)
{
    job->assigns_gpus = strcasecmp(use.value, "auto") != 0;
    const bool is_none = !job->assigns_gpus || strcmp(use.value, "0") == 0;
    job->gpus_per_rank = is_none ? 0 : parse_count(use.name, use.value);
    if (job->gpus_per_rank > MOST_GPUS) {
        quit(STATUS_USAGE, "%s is \"%s\". Give it at most %d.", use.name, use.value, MOST_GPUS);
    }
}

/* Open MPI also takes the last word of each name. */
static void take_errhandler(job_part *part, flag_use use)
{
    static const char *const names[] = {"mpi_errors_are_fatal", "mpi_errors_abort",
                                        "mpi_errors_return"};
    for (size_t index = 0; index < weft_length_of(names); index++) {
        if (strcasecmp(use.value, names[index]) == 0 ||
            strcasecmp(use.value, strrchr(names[index], '_') + 1) == 0) {
            environment_set(&part->variables, "WEFT_INITIAL_ERRHANDLER", names[index]);
            return;
        }
    }
    quit(STATUS_USAGE, "%s is \"%s\". Give it one of %s.", use.name, use.value, use.row->value);
}

static void take_output_file(job_output *output, int stream, flag_use use)
{
    pattern_check_file(use.name, use.value);
    output->files[stream] = use.value;
    output->only_to_files[stream] = true;
    output->has_errfile |= use.row->action == FLAG_STDERR_FILE;
}

/* Each of the apply_ functions does its own actions, and leaves the others. */
static void apply_to_hosts(parser *self, flag_use use)
{
    job_description *job = self->job;
    job_part *part = open_part(job);
    switch (use.row->action) {
    case FLAG_RANKS:
        part->ranks = parse_count(use.name, use.value);
        break;
    case FLAG_RANKS_PER_HOST:
        job->ranks_per_host = parse_count(use.name, use.value);
        break;
    case FLAG_RANKS_PER_TURN:
        job->ranks_per_host = job->policy.host_turn = parse_count(use.name, use.value);
        break;
    case FLAG_HOSTS:
    case FLAG_HOST_FILE:
        take_hosts(&part->hosts, use);
        break;
    case FLAG_PROGRAM_FILE:
        take_program_file(self, use);
        break;
    case FLAG_LAUNCHER:
        job->remote.kind = in_lower_case(use.value);
        break;
    case FLAG_SHELL:
        job->remote.shell = use.value;
        break;
    case FLAG_SHELL_ARGUMENTS:
        job->remote.arguments = use.value;
        break;
    case FLAG_MCA:
        take_parameter(job, use.value, take_value(self, use));
        break;
    default:
        break;
    }
}

static void apply_to_programs(parser *self, flag_use use)
{
    job_description *job = self->job;
    job_part *part = open_part(job);
    switch (use.row->action) {
    case FLAG_EXPORT:
    case FLAG_JOB_VARIABLE:
        take_variable(self, &job->variables, use);
        break;
    case FLAG_PART_VARIABLE:
        take_variable(self, &part->variables, use);
        break;
    case FLAG_JOB_INHERITS:
        job->inherited = inheritance_of(use);
        break;
    case FLAG_PART_INHERITS:
        part->inherited = inheritance_of(use);
        break;
    case FLAG_JOB_DIRECTORY:
        job->directory = use.value;
        break;
    case FLAG_PART_DIRECTORY:
        part->directory = use.value;
        break;
    case FLAG_PATH:
        part->path = use.value;
        break;
    case FLAG_ERRHANDLER:
        take_errhandler(part, use);
        break;
    case FLAG_UNIVERSE:
        parse_count(use.name, use.value);
        environment_set(&job->variables, "MPIEXEC_UNIVERSE_SIZE", use.value);
        break;
    default:
        break;
    }
}

static void apply_to_placement(job_description *job, flag_use use)
{
    switch (use.row->action) {
    case FLAG_GPUS:
        take_gpus(job, use);
        break;
    case FLAG_BIND_TO:
        parse_bind_to(&job->policy, use.value);
        break;
    case FLAG_MAP_BY:
        parse_map_by(&job->policy, use.value);
        break;
    case FLAG_RANK_BY:
        parse_rank_by(&job->policy, use.value);
        break;
    case FLAG_RANK_FILE:
        job->policy.hosts_by = HOSTS_BY_RANK_FILE;
        job->policy.file = use.value;
        break;
    case FLAG_CPU_SET:
        parse_cpu_set(&job->policy, use.name, use.value);
        break;
    case FLAG_MEMORY:
        parse_membind(use.value);
        break;
    default:
        break;
    }
}

static void apply_to_streams(job_description *job, flag_use use)
{
    switch (use.row->action) {
    case FLAG_STDIN:
        parse_stdin(job, use.name, use.value);
        break;
    case FLAG_OUTPUT:
        parse_output(job, use.value);
        break;
    case FLAG_OUTPUT_FOLDER:
        parse_output_folder(job, use.value);
        break;
    case FLAG_PREFIX:
        pattern_check(use.name, use.value);
        job->output.prefix = use.value;
        break;
    case FLAG_STDOUT_FILE:
    case FLAG_STDERR_FILE:
        take_output_file(&job->output, use.row->action == FLAG_STDERR_FILE, use);
        break;
    default:
        break;
    }
}

static void apply_to_mpirun(parser *self, flag_use use)
{
    job_description *job = self->job;
    switch (use.row->action) {
    case FLAG_DISPLAY:
        parse_display(job, use.value);
        break;
    case FLAG_STATUSES:
        job->report_statuses = true;
        break;
    case FLAG_PID_FILE:
        job->pid_file = use.value;
        break;
    case FLAG_QUIET:
        warnings_are_off = true;
        break;
    case FLAG_TIMEOUT:
        job->timeout_seconds = parse_count(use.name, use.value);
        break;
    case FLAG_RUNTIME:
        parse_runtime_options(job, use.value);
        break;
    case FLAG_WHERE:
        where_show(*self->rest);
    case FLAG_HELP:
        flags_print_help();
        exit(EXIT_SUCCESS);
    case FLAG_VERSION:
        printf("mpirun (Weft) " WEFT_VERSION "\n");
        exit(EXIT_SUCCESS);
    case FLAG_REFUSED:
        quit(STATUS_USAGE, "Weft cannot do what %s asks. %s", use.name, use.row->help);
    default:
        break;
    }
}

static const char *without_dashes(const char *word)
{
    return word + 1 + (word[1] == '-');
}

/* A name must be spelled out, since a prefix of one of Weft's may be another launcher's flag. */
static const flag_row *find_row(const char *word)
{
    const char *name = without_dashes(word);
    const size_t length = strcspn(name, "=");
    for (const flag_row *row = flag_rows; row < flag_rows + flag_row_count; row++) {
        for (int index = 0; index < MOST_FLAG_NAMES && row->names[index]; index++) {
            const char *known = without_dashes(row->names[index]);
            if (strlen(known) == length && strncmp(known, name, length) == 0) {
                return row;
            }
        }
    }
    quit(STATUS_USAGE, "%s is not a flag that Weft knows. See mpirun --help.", word);
}

static void take_flag(parser *self)
{
    flag_use use = {.name = take_word(self), .value = ""};
    use.row = find_row(use.name);
    const char *equals = strchr(use.name, '=');
    if (use.row->value) {
        use.value = equals ? equals + 1 : take_value(self, use);
    } else if (equals && use.row->action != FLAG_REFUSED) {
        quit(STATUS_USAGE, "%s has a value, but takes none. Write %s.", use.name,
             use.row->names[0]);
    }
    const char *alias = use.row->alias;
    const char *mark = alias ? strchr(alias, '%') : NULL;
    if (mark) {
        use.value = format_text("%.*s%s%s", (int)(mark - alias), alias, use.value, mark + 1);
    } else if (alias) {
        use.value = alias;
    }
    apply_to_hosts(self, use);
    apply_to_programs(self, use);
    apply_to_placement(self->job, use);
    apply_to_streams(self->job, use);
    apply_to_mpirun(self, use);
}

static void take_flags(parser *self)
{
    while (*self->rest && **self->rest == '-' && !is_among(*self->rest, "- --")) {
        take_flag(self);
    }
}

/* Takes the words up to the next colon, and returns whether there were any. */
static bool take_program(parser *self)
{
    if (*self->rest && strcmp(*self->rest, "--") == 0) {
        take_word(self);
    }
    command_line program = {0};
    while (*self->rest && !is_colon(*self->rest)) {
        command_add(&program, "%s", take_word(self));
    }
    if (program.count > 0) {
        open_part(self->job)->words = program.words;
        command_add(&self->taken, ":");
    }
    return program.count > 0;
}

/* The flags of a line that has no program belong to the next program. Returns whether the last line
 * has one. */
static bool take_programs_from_file(parser *self)
{
    char **after = self->rest;
    self->rest = program_file_read(self->program_file);
    self->program_file = NULL;
    self->is_in_file = true;
    bool has_program = false;
    for (; *self->rest; self->rest++) {
        take_flags(self);
        has_program = take_program(self);
    }
    self->is_in_file = false;
    self->rest = after;
    return has_program;
}

/* Other launchers read MPIEXEC_TIMEOUT too, and take 0 or less for no limit. It is removed, so that
 * srun or prterun does not end the job before mpirun does. */
static int take_default_timeout(void)
{
    const char *text = getenv("MPIEXEC_TIMEOUT");
    const bool limited = text && *text && *text != '-' && strcmp(text, "0") != 0;
    const int seconds = limited ? parse_count("MPIEXEC_TIMEOUT", text) : 0;
    unsetenv("MPIEXEC_TIMEOUT");
    return seconds;
}

void options_parse(job_description *job, char **words)
{
    job->timeout_seconds = take_default_timeout();
    parser self = {.job = job, .rest = words};
    do {
        take_flags(&self);
        const bool file_has_program = self.program_file && take_programs_from_file(&self);
        if (!take_program(&self) && !file_has_program) {
            quit(STATUS_USAGE, "no program is named. Write " USAGE ", or see mpirun --help.");
        }
    } while (*self.rest++);
    self.taken.words[self.taken.count - 1] = NULL; /* the last program's colon */
    job->words = self.taken.words;
    settle_placement(job);
    settle_output(job);
}
