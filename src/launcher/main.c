/* mpirun, which is also mpiexec. docs/running.md is its manual.
 *
 * options.c turns the command line into a job_description (job.h), and supervisor.c runs that on
 * this machine. handoff.c gives a job for other machines to srun or prterun, which start each rank
 * through remote_rank.c, and remote_job.c waits for them. */
#include "base/settings.h"
#include "launcher/adoption.h"
#include "launcher/handoff.h"
#include "launcher/offspring.h"
#include "launcher/options.h"
#include "launcher/quit.h"
#include "launcher/remote_rank.h"
#include "launcher/supervisor.h"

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

/* Rank 0 warns of the mistyped settings that it sees. These are the ones that it will not. */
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
    offspring_prepare();
    if (offspring_read_job(&job, argc, argv) || adoption_read_job(&job, argc, argv)) {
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
