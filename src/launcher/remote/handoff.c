#include "launcher/remote/handoff.h"

#include "launcher/quit.h"
#include "launcher/remote/addresses.h"
#include "launcher/remote/allocation.h"
#include "launcher/remote/forwarded.h"
#include "launcher/remote/hydra.h"
#include "launcher/remote/prterun.h"
#include "launcher/remote/remote_job.h"
#include "launcher/remote/remote_rank.h"
#include "launcher/remote/srun.h"
#include "launcher/report/shared_input.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    launcher_kind kind;
    const char *setting;
    const char *name;
} launcher_choice;

/* Outside Slurm, in the order of preference. Hydra cannot spawn Weft's processes. */
static const launcher_choice choices[] = {
    {LAUNCHER_PRTERUN, "WEFT_PRTERUN", "prterun"},
    {LAUNCHER_HYDRA, "WEFT_HYDRA", "mpiexec.hydra"},
};

/* The path in the launcher's setting, or NULL if that is not set. */
static char *find_by_setting(const launcher_choice *choice)
{
    const char *named = getenv(choice->setting);
    if (!named || !*named) {
        return NULL;
    }
    char *path = program_find_tool(named);
    if (!path) {
        quit(STATUS_NOT_FOUND, "%s is \"%s\", which is not a program. Set it to %s's path.",
             choice->setting, named, choice->name);
    }
    return path;
}

static char *find_on_path(const launcher_choice *choice)
{
    return program_find_tool(choice->name);
}

/* Returns the path of prterun or Hydra. One that a setting names comes before any on PATH. */
static char *find_launcher(const remote_shell *shell, launcher_kind *kind)
{
    char *(*const searches[])(const launcher_choice *) = {find_by_setting, find_on_path};
    const bool needs_hydra = remote_shell_needs_hydra(shell);
    for (size_t search = 0; search < weft_length_of(searches); search++) {
        for (size_t index = 0; index < weft_length_of(choices); index++) {
            *kind = choices[index].kind;
            const bool serves = *kind == LAUNCHER_HYDRA || !needs_hydra;
            char *path = serves ? searches[search](&choices[index]) : NULL;
            if (path) {
                return path;
            }
        }
    }
    if (needs_hydra) {
        quit(STATUS_NOT_FOUND,
             "-launcher %s needs Hydra, but mpiexec.hydra is not on PATH. Install MPICH on every "
             "host and set WEFT_HYDRA to mpiexec.hydra's path, or leave -launcher out.",
             shell->kind);
    }
    quit(STATUS_NOT_FOUND,
         "other hosts need srun, prterun or Hydra, but this is no Slurm allocation and neither "
         "prterun nor mpiexec.hydra is on PATH. Run inside salloc or sbatch; or install PRRTE "
         "(conda-forge's openmpi) or Hydra (conda-forge's or PyPI's mpich) on every host, in a "
         "folder of its own, and set WEFT_PRTERUN or WEFT_HYDRA to the program's path.");
}

/* PRRTE 3.0's --stdin all leaves the ranks on prterun's own host waiting for input for ever. */
static void check_readers(const job_description *job, launcher_kind kind)
{
    const bool is_hydra = kind == LAUNCHER_HYDRA;
    const bool is_default = !job->readers || strcmp(job->readers, "none") == 0;
    if (is_hydra ? !is_default : shared_input_has_several(job)) {
        quit(STATUS_USAGE,
             "--stdin is \"%s\", but %s. Have the ranks open a file, as in sh -c 'exec PROGRAM "
             "<FILE', or run under Slurm.",
             job->readers,
             is_hydra ? "Hydra carries input only to rank 0"
                      : "prterun carries input only to one rank");
    }
}

static command_line command_outside_slurm(const job_description *job, const job_layout *layout,
                                          launcher_kind *kind)
{
    const remote_shell shell = remote_shell_choose(&job->remote);
    char *path = find_launcher(&shell, kind);
    check_readers(job, *kind);
    const command_line command = *kind == LAUNCHER_HYDRA
                                     ? hydra_command(path, job, layout, &shell)
                                     : prterun_command(path, job, layout, &shell);
    free(path);
    return command;
}

static _Noreturn void hand_off(job_description *job, job_layout layout, bool to_slurm)
{
    remote_shell_check_reach(&job->remote, to_slurm);
    shared_input_check(job, layout.size);
    if (job->readers && strcmp(job->readers, "none") == 0) {
        shared_input_give_up();
    }
    if (job->report_state) {
        setenv("WEFT_WHERE_SIGNAL", "USR2", false);
    }
    /* A fault that shows here is named once, and not by every rank. */
    for (int part = 0; part < job->part_count; part++) {
        program_prepare(job, &job->parts[part]);
    }
    if (job->report_map) {
        layout_report(&layout);
    }
    if (job->only_reports) {
        _exit(EXIT_SUCCESS);
    }
    forwarded_drop_outer_job();
    launcher_kind kind = LAUNCHER_SRUN;
    command_line command =
        to_slurm ? srun_command(job, &layout) : command_outside_slurm(job, &layout, &kind);
    remote_rank_add_command(&command, job, &layout);
    const output_format format = {
        .from_srun = to_slurm,
        .tagged = job->tag_output || (to_slurm && srun_labels_unasked()),
    };
    remote_job_run(kind, &command, format, &layout, job);
}

static host_list find_default_hosts(void)
{
    host_list hosts =
        srun_in_allocation() ? srun_hosts(&(host_list){0}) : allocation_default_hosts();
    if (hosts.count == 0) {
        hosts_read_flag(&hosts, "localhost");
    }
    return hosts;
}

void handoff_if_needed(job_description *job)
{
    remote_shell_check_kind(&job->remote);
    const named_hosts named = named_hosts_read(job, find_default_hosts);
    host_list hosts =
        named.all.count || srun_in_allocation() ? named.all : allocation_default_hosts();
    if (srun_in_allocation() && !srun_is_needless(&hosts)) {
        hosts = srun_hosts(&hosts);
        hand_off(job, layout_plan(job, &named, &hosts), true);
    }
    if (hosts.count == 0) {
        return;
    }
    if (srun_in_allocation()) {
        layout_plan(job, &named, &hosts);
        return;
    }
    hosts = addresses_resolve(&hosts);
    const job_layout layout = layout_plan(job, &named, &hosts);
    if (layout.host_count > 1 || strcmp(layout.hosts[0].name, "localhost") != 0) {
        hand_off(job, layout, false);
    }
}
