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

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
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

static void warn_of_ignored(const job_description *job)
{
    if (job->has_mca) {
        print_warning("--mca is Open MPI's and is ignored. Weft's own settings are listed by "
                      "mpirun --help.");
    }
    if (job->ignored_pin_domain) {
        print_warning("I_MPI_PIN_DOMAIN=%s is ignored. Choose CPUs with --map-by and --bind-to.",
                      job->ignored_pin_domain);
    }
}

static void report_pid(const char *path)
{
    FILE *out = strcmp(path, "-") == 0   ? stdout
                : strcmp(path, "+") == 0 ? stderr
                                         : fopen(path, "we");
    if (!out || fprintf(out, "%d\n", getpid()) < 0 ||
        (out == stdout || out == stderr ? fflush(out) : fclose(out)) != 0) {
        quit(STATUS_USAGE, "cannot write \"%s\": %s. Give --report-pid another file.", path,
             strerror(errno));
    }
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
    options_parse(&job, argv + 1);
    if (job.pid_file) {
        report_pid(job.pid_file);
    }
    warn_of_ignored(&job);
    warn_of_later_programs(&job);
    handoff_if_needed(&job);
    supervise(&job);
}
