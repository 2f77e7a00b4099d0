#include "launcher/options.h"

#include "base/settings.h"
#include "launcher/quit.h"
#include "launcher/report/where.h"
#include "launcher/values.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "mpirun [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]..."

typedef enum {
    FLAG_RANKS,
    FLAG_RANKS_PER_HOST,
    FLAG_HOSTS,
    FLAG_HOST_FILE,
    FLAG_LAUNCHER,
    FLAG_SHELL,
    FLAG_SHELL_ARGUMENTS,
    FLAG_EXPORT,
    FLAG_JOB_VARIABLE,
    FLAG_PART_VARIABLE,
    FLAG_DIRECTORY,
    FLAG_BIND_TO,
    FLAG_MAP_BY,
    FLAG_REPORT_BINDINGS,
    FLAG_TAG_OUTPUT,
    FLAG_TIMEOUT,
    FLAG_CHECK,
    FLAG_UNIVERSE,
    FLAG_NEEDLESS,
    FLAG_MCA,
    FLAG_WHERE,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT,
} flag;

enum {
    MOST_NAMES = 3
};

/* Each name may be written with one dash or two. */
static const struct {
    const char *names[MOST_NAMES];
    const char *value;
    const char *help;
} flags[FLAG_COUNT] = {
    [FLAG_RANKS] = {{"-n", "-np"},
                    "N",
                    "Starts N ranks of this program. The default is one a slot, or one a core."},
    [FLAG_RANKS_PER_HOST] = {{"-ppn", "-N", "-npernode"},
                             "N",
                             "Gives each host N slots, which ranks fill if there is no -n."},
    [FLAG_HOSTS] = {{"--host", "-H", "-hosts"},
                    "NAME[:SLOTS],...",
                    "Runs on these hosts, through srun in a Slurm allocation or else prterun."},
    [FLAG_HOST_FILE] = {{"--hostfile", "-machinefile", "-f"},
                        "FILE",
                        "The same, with a line for each host: NAME[:SLOTS] or NAME slots=SLOTS."},
    [FLAG_LAUNCHER] = {{"-launcher", "-bootstrap"},
                       "KIND",
                       "Reaches other hosts in this way, such as ssh."},
    [FLAG_SHELL] = {{"-launcher-exec", "-bootstrap-exec"},
                    "PROGRAM",
                    "Reaches other hosts with this program in place of ssh."},
    [FLAG_SHELL_ARGUMENTS] = {{"-bootstrap-exec-args"},
                              "ARGUMENTS",
                              "Gives these to the remote shell."},
    [FLAG_EXPORT] = {{"-x"},
                     "NAME[=VALUE]",
                     "Sets a variable for every rank. Ranks inherit the others anyway."},
    [FLAG_JOB_VARIABLE] = {{"-genv"}, "NAME VALUE", "Sets a variable for every rank."},
    [FLAG_PART_VARIABLE] = {{"-env"}, "NAME VALUE", "Sets a variable for this program's ranks."},
    [FLAG_DIRECTORY] = {{"-wdir", "-wd"}, "FOLDER", "Starts this program's ranks in FOLDER."},
    [FLAG_BIND_TO] =
        {{"--bind-to"},
         "none|hwthread|core|l1cache|l2cache|l3cache|numa|socket|node",
         "Binds each rank to one of these. The default is an equal share of the cores."},
    [FLAG_MAP_BY] =
        {{"--map-by"},
         "[ppr:N:]LEVEL[:PE=N]",
         "Deals ranks to each core, socket, ... in turn. ppr: N at a time. PE: N cores a rank."},
    [FLAG_REPORT_BINDINGS] = {{"--report-bindings"},
                              NULL,
                              "Prints each rank's processors on stderr."},
    [FLAG_TAG_OUTPUT] = {{"--tag-output", "-l", "-prepend-rank"},
                         NULL,
                         "Begins each line of output with its rank."},
    [FLAG_TIMEOUT] =
        {{"--timeout"},
         "SECONDS",
         "Ends the job after this time, with status 124. MPIEXEC_TIMEOUT is its default."},
    [FLAG_CHECK] = {{"--check"}, NULL, "Looks for faults in the use of MPI, as WEFT_CHECK=1 does."},
    [FLAG_UNIVERSE] = {{"-usize"}, "N", "Sets MPI_UNIVERSE_SIZE, as MPIEXEC_UNIVERSE_SIZE=N does."},
    [FLAG_NEEDLESS] = {{"--oversubscribe", "--allow-run-as-root"},
                       NULL,
                       "Do nothing: both are always allowed."},
    [FLAG_MCA] = {{"--mca", "--prtemca"},
                  "NAME VALUE",
                  "Takes plm_rsh_agent and plm_rsh_args. Others are ignored, with a warning."},
    [FLAG_WHERE] = {{"--where"},
                    NULL,
                    "Prints what your jobs on this host wait for, or the job whose PID follows."},
    [FLAG_HELP] = {{"--help", "-h"}, NULL, "Prints this text."},
    [FLAG_VERSION] = {{"--version", "-V"}, NULL, "Prints Weft's version."},
};

/* The words of one part, after words[0]. The position among them is getopt's optind. */
typedef struct {
    char **words;
    int count;
} word_list;

static void print_help(void)
{
    printf("Usage: " USAGE "\n\nStarts a job on this machine, or hands it to srun or prterun for "
           "several.\n\nFlags:\n");
    for (flag row = 0; row < FLAG_COUNT; row++) {
        for (int index = 0; index < MOST_NAMES && flags[row].names[index]; index++) {
            printf("%s%s", index ? ", " : "  ", flags[row].names[index]);
        }
        if (flags[row].value) {
            printf(" %s", flags[row].value);
        }
        printf("\n      %s\n", flags[row].help);
    }
    printf("\nSettings, from the environment:\n");
    weft_settings_describe(stdout);
}

static const char *without_dashes(const char *word)
{
    return word + strspn(word, "-");
}

/* Fills a zeroed table for getopt, in which each name's value is its flag. */
static void list_options(struct option *option)
{
    for (flag row = 0; row < FLAG_COUNT; row++) {
        for (int index = 0; index < MOST_NAMES && flags[row].names[index]; index++) {
            option->name = without_dashes(flags[row].names[index]);
            option->has_arg = flags[row].value ? required_argument : no_argument;
            option->val = (int)row;
            option++;
        }
    }
}

static _Noreturn void quit_for_value(flag row, const char *word)
{
    quit(STATUS_USAGE, "%s lacks a value. Write %s %s.", word, flags[row].names[0],
         flags[row].value);
}

static const char *take_second_value(word_list list, flag row)
{
    if (optind == list.count) {
        quit_for_value(row, flags[row].names[0]);
    }
    return list.words[optind++];
}

/* Takes NAME=VALUE, or else NAME VALUE; but -x has a lone NAME, which ranks inherit anyway. */
static void take_variable(environment *variables, word_list list, flag row)
{
    if (strcspn(optarg, "=") == 0) {
        quit(STATUS_USAGE, "\"%s\" names no variable. Write %s %s.", optarg, flags[row].names[0],
             flags[row].value);
    }
    if (strchr(optarg, '=')) {
        environment_put(variables, optarg);
    } else if (row != FLAG_EXPORT) {
        environment_set(variables, optarg, take_second_value(list, row));
    }
}

static void take_hosts(job_description *job, flag row, const char *word)
{
    /* Other launchers would give a host list here to this program alone. */
    if (job->part_count > 1) {
        quit(STATUS_USAGE,
             "%s follows a colon, but hosts are for the whole job. Name them all before the first "
             "program, in the order of the ranks: --host a:1,b:4 -n 1 first : -n 4 second.",
             word);
    }
    if (job->host_file || (job->host_names && row == FLAG_HOST_FILE)) {
        quit(STATUS_USAGE, "%s is a second host list. Give either --host or one host file.", word);
    }
    if (row == FLAG_HOST_FILE) {
        job->host_file = optarg;
    } else {
        job->host_names = job->host_names ? format_text("%s,%s", job->host_names, optarg) : optarg;
    }
}

static void take_launcher(job_description *job)
{
    char *kind = format_text("%s", optarg);
    for (char *letter = kind; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    job->remote.kind = kind;
}

static void take_parameter(job_description *job, const char *name, const char *value)
{
    if (strcmp(name, "plm_rsh_agent") == 0 || strcmp(name, "plm_ssh_agent") == 0) {
        job->remote.shell = value;
    } else if (strcmp(name, "plm_rsh_args") == 0 || strcmp(name, "plm_ssh_args") == 0) {
        job->remote.arguments = value;
    } else {
        job->has_mca = true;
    }
}

static void apply(job_description *job, job_part *part, word_list list, flag row, const char *word)
{
    switch (row) {
    case FLAG_RANKS:
        part->ranks = parse_count(word, optarg);
        break;
    case FLAG_RANKS_PER_HOST:
        job->ranks_per_host = parse_count(word, optarg);
        break;
    case FLAG_HOSTS:
    case FLAG_HOST_FILE:
        take_hosts(job, row, word);
        break;
    case FLAG_EXPORT:
    case FLAG_JOB_VARIABLE:
        take_variable(&job->variables, list, row);
        break;
    case FLAG_PART_VARIABLE:
        take_variable(&part->variables, list, row);
        break;
    case FLAG_DIRECTORY:
        part->directory = optarg;
        break;
    case FLAG_BIND_TO:
        parse_bind_to(&job->policy, optarg);
        break;
    case FLAG_MAP_BY:
        parse_map_by(&job->policy, optarg);
        break;
    case FLAG_REPORT_BINDINGS:
        job->report_bindings = true;
        break;
    case FLAG_TAG_OUTPUT:
        job->tag_output = true;
        break;
    case FLAG_TIMEOUT:
        job->timeout_seconds = parse_count(word, optarg);
        break;
    case FLAG_CHECK:
        environment_set(&job->variables, "WEFT_CHECK", "1");
        break;
    case FLAG_UNIVERSE:
        parse_count(word, optarg);
        environment_set(&job->variables, "MPIEXEC_UNIVERSE_SIZE", optarg);
        break;
    case FLAG_MCA:
        take_parameter(job, optarg, take_second_value(list, row));
        break;
    case FLAG_LAUNCHER:
        take_launcher(job);
        break;
    case FLAG_SHELL:
        job->remote.shell = optarg;
        break;
    case FLAG_SHELL_ARGUMENTS:
        job->remote.arguments = optarg;
        break;
    case FLAG_WHERE:
        where_show(optind < list.count ? list.words[optind] : NULL);
    case FLAG_HELP:
        print_help();
        exit(EXIT_SUCCESS);
    case FLAG_VERSION:
        printf("mpirun (Weft) " WEFT_VERSION "\n");
        exit(EXIT_SUCCESS);
    case FLAG_NEEDLESS:
    case FLAG_COUNT:
        break;
    }
}

/* getopt takes any unambiguous prefix, which would give other launchers' flags a wrong meaning. */
static bool is_spelled_out(const char *word, const struct option *option)
{
    return strcspn(without_dashes(word), "=") == strlen(option->name);
}

static void parse_part(job_description *job, job_part *part, word_list list)
{
    struct option options[FLAG_COUNT * MOST_NAMES + 1] = {0};
    list_options(options);

    optind = 0;
    for (int position = 1;; position = optind) {
        int index = 0;
        const int found = getopt_long_only(list.count, list.words, "+:", options, &index);
        if (found == -1) {
            break;
        }
        const char *word = list.words[position];
        if (found == ':') {
            quit_for_value(optopt, word);
        }
        if (found == '?' || !is_spelled_out(word, &options[index])) {
            quit(STATUS_USAGE, "%s is not a flag that Weft knows. See mpirun --help.", word);
        }
        apply(job, part, list, found, word);
    }
    if (optind >= list.count) {
        quit(STATUS_USAGE, "no program is named. Write " USAGE ", or see mpirun --help.");
    }
    part->words = &list.words[optind];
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

void options_parse(job_description *job, int count, char **words)
{
    job->timeout_seconds = take_default_timeout();
    job->words = allocate(count, sizeof(char *));
    memcpy(job->words, words + 1, (count - 1) * sizeof(char *));
    job->parts = allocate(count, sizeof(job_part));
    int first = 0;
    for (int end = 1; end <= count; end++) {
        if (end == count || strcmp(words[end], ":") == 0) {
            const word_list list = {&words[first], end - first};
            parse_part(job, &job->parts[job->part_count++], list);
            words[first] = NULL;
            first = end;
        }
    }
}
