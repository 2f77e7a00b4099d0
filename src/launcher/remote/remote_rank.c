/* The command is: mpirun --as-rank ORDER COUNTS +CPUS +PATH=... +LD_LIBRARY_PATH=... +WORD...
 *
 * ORDER is the layout's (rank_order.h), COUNTS has each program's ranks, and CPUS is what a rank
 * file gives each rank, with slashes between. The "+" keeps the other launcher from acting on a
 * word such as ":" or "--mca", which it looks for even among a program's arguments. */
#include "launcher/remote/remote_rank.h"
#include "base/settings.h"
#include "launcher/audit.h"

#include "launcher/options.h"
#include "launcher/placement.h"
#include "launcher/quit.h"
#include "launcher/remote/hydra_shim.h"
#include "launcher/remote/monitor.h"
#include "launcher/remote/monitor_output.h"
#include "launcher/remote/prterun.h"
#include "launcher/remote/srun.h"
#include "launcher/report/exit_status.h"
#include "launcher/report/shared_input.h"
#include "launcher/values.h"
#include "runtime/monitor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define FLAG "--as-rank"

/* prterun puts its own folders first on each search path, and they may hold another MPI. */
static const char *const search_paths[] = {"PATH", "LD_LIBRARY_PATH"};

enum {
    ORDER_WORD = 2,
    COUNTS_WORD,
    CPUS_WORD,
    FIRST_PATH_WORD,
    FIRST_USER_WORD = FIRST_PATH_WORD + weft_length_of(search_paths),
};

static void add_layout(command_line *command, const job_description *job, const job_layout *layout)
{
    char *counts;
    FILE *out = open_text(&counts);
    for (int part = 0; part < job->part_count; part++) {
        fprintf(out, "%s%d", part ? "," : "", job->parts[part].ranks);
    }
    fclose(out);
    char *cpus;
    out = open_text(&cpus);
    for (int rank = 0; job->policy.hosts_by == HOSTS_BY_RANK_FILE && rank < layout->size; rank++) {
        fprintf(out, "%s%s", rank ? "/" : "", job->policy.listed.lists[rank]);
    }
    fclose(out);
    if (weft_max(strlen(layout->text), strlen(cpus)) > LONGEST_WORD) {
        quit(STATUS_USAGE,
             "the places of %d ranks fill more than the 128 KiB that a rank can be given. Place "
             "them by a rule, with --map-by.",
             layout->size);
    }
    command_add(command, "%s", layout->text);
    command_add(command, "%s", counts);
    command_add(command, "+%s", cpus);
    free(cpus);
    free(counts);
}

char *remote_rank_own_path(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) {
        quit(STATUS_FAILED, "cannot find mpirun's own file: %s. Check that /proc is mounted.",
             strerror(errno));
    }
    return self;
}

void remote_rank_add_command(command_line *command, const job_description *job,
                             const job_layout *layout)
{
    char *self = remote_rank_own_path();
    command_add(command, "%s", self);
    command_add(command, FLAG);
    add_layout(command, job, layout);
    for (size_t index = 0; index < weft_length_of(search_paths); index++) {
        const char *value = getenv(search_paths[index]);
        command_add(command, "+%s%s%s", search_paths[index], value ? "=" : "", value ? value : "");
    }
    for (char **word = job->words; *word; word++) {
        command_add(command, "+%s", *word);
    }
    free(self);
}

static void read_counts(job_description *job, char *counts)
{
    for (int part = 0; part < job->part_count; part++) {
        job->parts[part].ranks =
            parse_count("a count of " FLAG, counts ? strsep(&counts, ",") : "");
    }
}

/* A monitor needs only its own rank's processors. */
static void read_cpus(placement_policy *policy, char *cpus, int rank)
{
    static char *own;
    for (int each = 0; each <= rank && cpus; each++) {
        own = strsep(&cpus, "/");
    }
    if (policy->hosts_by == HOSTS_BY_RANK_FILE) {
        policy->listed = (cpu_lists){.lists = &own, .count = 1};
    }
}

int remote_rank_number(int size)
{
    const char *text = getenv(getenv("PMIX_RANK") ? "PMIX_RANK" : "PMI_RANK");
    const long rank = text ? strtol(text, NULL, 10) : -1;
    if (rank < 0 || rank >= size) {
        quit(STATUS_FAILED, "the launcher gave this rank no PMIx or PMI-1 server. Check that `srun "
                            "--mpi=list` shows pmix or pmi2, and leave " FLAG " to mpirun itself.");
    }
    return (int)rank;
}

static const job_part *find_part(const job_description *job, rank_place place)
{
    const job_part *part = job->parts;
    const job_part *last = job->parts + job->part_count - 1;
    for (int rank = place.rank; rank >= part->ranks && part < last; part++) {
        rank -= part->ranks;
    }
    return part;
}

static void bind_rank(const job_description *job, rank_place place, hwloc_topology_t topology,
                      const char *who)
{
    hwloc_cpuset_t *sets = placement_assign(topology, &job->policy, place.local_size);
    if (place.local_rank == 0) {
        placement_warn_of_sharing(topology, &job->policy, place.local_size);
    }
    /* Some sandboxes forbid binding, and the job is still right without it. */
    hwloc_set_cpubind(topology, sets[place.local_rank], HWLOC_CPUBIND_THREAD);
    if (job->report_bindings) {
        placement_report(topology, sets[place.local_rank], who);
    }
}

/* Makes this process's messages begin with its name, such as "rank 3 on node12", and returns that
 * name. */
static const char *introduce(const char *kind, int rank)
{
    struct utsname machine;
    uname(&machine);
    const char *who = format_text("%s %d on %s", kind, rank, machine.nodename);
    quit_context = format_text("%s: ", who);
    return who;
}

static _Noreturn void fail_to_start(const char *program)
{
    job_exit_status outcome = {0};
    exit_status_record_start_failure(&outcome, program, errno);
    fputs(outcome.message, stderr);
    _exit(outcome.status);
}

static _Noreturn void become_rank(job_description *job, rank_place place)
{
    const char *who = introduce("rank", place.rank);
    const bool under_slurm = srun_in_allocation();
    if (!under_slurm && getenv("PMIX_RANK")) {
        prterun_follow_daemon();
        setenv(WEFT_MPIRUN_VARIABLE, remote_rank_own_path(), true);
    }
    const job_part *part = find_part(job, place);
    if (job->readers && !shared_input_is_for(job, place.rank)) {
        shared_input_give_up();
    } else if (shared_input_has_several(job)) {
        shared_input_interpose();
    }
    monitor_output_open(&job->output, place);
    monitor_start(place.rank, (int)(part - job->parts), !under_slurm);

    rank_program program = program_prepare(job, part);
    hwloc_topology_t topology = placement_load_topology(&job->policy);
    program_check_gpus(&program, place.local_size);
    program_set_place(&program, place, topology);
    bind_rank(job, place, topology, who);
    monitor_output_attach();
    if (!program.directory || chdir(program.directory) == 0) {
        execve(program.path, program.words, program.variables.entries);
    }
    fail_to_start(program.words[0]);
}

/* prterun has prepared its variables and its folder, and has found the program. */
static _Noreturn void become_spawned(char **words)
{
    const int rank = remote_rank_number(MOST_RANKS_ON_HOSTS);
    introduce("spawned rank", rank);
    prterun_follow_daemon();
    monitor_start_spawned(rank);
    environment variables = {0};
    environment_merge(&variables, environ);
    (void)weft_settings_load(); /* MPI_Init reports a wrong one. */
    audit_program(words[0], words + 1, &variables);
    execvpe(words[0], words, variables.entries);
    fail_to_start(words[0]);
}

void remote_rank_run_if_asked(int count, char **words)
{
    hydra_shim_start_if_asked(&count, &words);
    if (count > 2 && strcmp(words[1], WEFT_SPAWNED_FLAG) == 0) {
        become_spawned(words + 2);
    }
    if (count <= FIRST_USER_WORD || strcmp(words[1], FLAG) != 0) {
        return;
    }
    for (int index = CPUS_WORD; index < count; index++) {
        words[index] += words[index][0] == '+';
        if (index >= FIRST_PATH_WORD && index < FIRST_USER_WORD) {
            putenv(words[index]); /* A name alone unsets the variable. */
        }
    }
    job_description job = {0};
    options_parse(&job, words + FIRST_USER_WORD);
    const rank_hosts order = rank_order_read(words[ORDER_WORD]);
    const rank_place place = rank_order_place(order, remote_rank_number(order.size));
    free(order.hosts);
    read_counts(&job, words[COUNTS_WORD]);
    read_cpus(&job.policy, words[CPUS_WORD], place.rank);
    become_rank(&job, place);
}
