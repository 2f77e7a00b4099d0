#include "launcher/remote/handoff.h"

#include "launcher/remote/addresses.h"
#include "launcher/remote/prterun.h"
#include "launcher/remote/remote_job.h"
#include "launcher/remote/remote_rank.h"
#include "launcher/remote/srun.h"

static _Noreturn void hand_off(job_description *job, const host_list *hosts, bool to_slurm)
{
    const job_layout layout = layout_plan(job, hosts);
    /* A fault that shows here is named once, and not by every rank. */
    for (int part = 0; part < job->part_count; part++) {
        program_prepare(job, &job->parts[part]);
    }
    command_line command = to_slurm ? srun_command(job, &layout) : prterun_command(&layout);
    remote_rank_add_command(&command, job, &layout);
    const output_format format = {
        .from_srun = to_slurm,
        .tagged = job->tag_output || (to_slurm && srun_labels_unasked()),
    };
    remote_job_run(&command, format, &layout, job->timeout_seconds);
}

void handoff_if_needed(job_description *job)
{
    host_list hosts = {0};
    if (job->host_names) {
        hosts_read_flag(&hosts, job->host_names);
    } else if (job->host_file) {
        hosts_read_file(&hosts, job->host_file);
    }
    if (srun_in_allocation() && !srun_is_needless(&hosts)) {
        hosts = srun_hosts(&hosts);
        hand_off(job, &hosts, true);
    }
    if (hosts.count == 0) {
        return;
    }
    if (!srun_in_allocation()) {
        hosts = addresses_resolve(&hosts);
        if (hosts.count > 1 || !hosts_find(&hosts, "localhost")) {
            hand_off(job, &hosts, false);
        }
    }
    layout_plan(job, &hosts);
}
