/* mpirun, which is also mpiexec. docs/reference/mpirun.md is its manual.
 *
 * options.c turns the command line into a job_description (job.h). local/ runs a job on this
 * machine, and is its PMIx server. remote/ gives a job for other machines to srun or prterun, and
 * watches its ranks there. report/ has what either tells the user: the ranks' output, the exit
 * status, and where the ranks wait. */
#include "base/settings.h"
#include "launcher/local/singleton.h"
#include "launcher/local/spawned_jobs.h"
#include "launcher/local/supervisor.h"
#include "launcher/options.h"
#include "launcher/quit.h"
#include "launcher/remote/handoff.h"
#include "launcher/remote/remote_rank.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A pipe or socket would otherwise be given the number of a stream that the caller has closed. */
static void open_standard_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0) {
            require(open("/dev/null", O_RDWR), "open /dev/null");
        }
    }
}

/* Rank 0 warns of the mistyped settings in its own environment. This warns of the ones that are
 * given only to later programs of `a : b`. */
static void warn_of_later_programs(const job_description *job)
{
    environment seen = {0};
    environment_merge(&seen, environ);
    environment_merge(&seen, job->variables.entries);
    environment_merge(&seen, job->parts[0].variables.entries);
    const size_t first_unseen = seen.count;
    for (int part = 1; part < job->part_count; part++) {
        environment_merge(&seen, job->parts[part].variables.entries);
    }
    if (seen.count > first_unseen) {
        weft_settings_warn(seen.entries + first_unseen);
    }
    environment_free(&seen);
}

int main(int argc, char **argv)
{
    job_description job = {0};
    open_standard_streams();
    remote_rank_run_if_asked(argc, argv);
    spawned_jobs_prepare();
    if (spawned_jobs_read_job(&job, argc, argv) || singleton_read_job(&job, argc, argv)) {
        supervise(&job);
    }
    options_parse(&job, argc, argv);
    if (job.has_mca) {
        fprintf(stderr, "mpirun: --mca is Open MPI's and is ignored. Weft's own settings are "
                        "listed by mpirun --help.\n");
    }
    warn_of_later_programs(&job);
    handoff_if_needed(&job);
    supervise(&job);
}
