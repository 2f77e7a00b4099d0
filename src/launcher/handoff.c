#include "launcher/handoff.h"

#include "core/notice.h"
#include "launcher/addresses.h"
#include "launcher/child.h"
#include "launcher/clock.h"
#include "launcher/prterun.h"
#include "launcher/quit.h"
#include "launcher/remote_rank.h"
#include "launcher/srun.h"
#include "launcher/verdict.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_MILLISECONDS =
        10000,          /* to end the job, which a launcher that has lost a host never may */
    ANSWER_SECONDS = 1, /* for the ranks to say where they are */
};

typedef struct {
    pid_t process;
    int64_t deadline;
    job_verdict verdict; /* It has a message once mpirun has stopped the job. */
} other_launcher;

static pid_t start(const command_line *command)
{
    const pid_t process = require(child_fork(SIGTERM), "start a process");
    if (process > 0) {
        return process;
    }
    child_reset_signals();
    execv(command->words[0], command->words);
    quit(STATUS_CANNOT_RUN, "cannot start %s: %s. Check that it runs on this machine.",
         command->words[0], strerror(errno));
}

static void pass_signals_on(other_launcher *launcher, int signals)
{
    for (int number; (number = child_pass_on(launcher->process, signals));) {
        const bool ends_job = number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2;
        if (ends_job && !launcher->verdict.message) {
            verdict_signalled(&launcher->verdict, number);
            launcher->deadline = clock_now() + GRACE_MILLISECONDS;
        }
    }
}

/* Their notices are on other hosts, so the ranks have to speak for themselves. */
static void ask_where_ranks_are(const other_launcher *launcher)
{
    if (weft_where_signal() && !launcher->verdict.message) {
        kill(launcher->process, weft_where_signal());
        sleep(ANSWER_SECONDS);
    }
}

/* Returns the launcher's wait status. */
static int wait_for(other_launcher *launcher, int signals, int timeout_seconds)
{
    int status = 0;
    while (waitpid(launcher->process, &status, WNOHANG) == 0) {
        if (clock_now() >= launcher->deadline) {
            ask_where_ranks_are(launcher);
            kill(launcher->process, launcher->verdict.message ? SIGKILL : SIGTERM);
            verdict_timed_out(&launcher->verdict, timeout_seconds, "");
            launcher->deadline = clock_now() + GRACE_MILLISECONDS;
        }
        poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, clock_until(launcher->deadline));
        pass_signals_on(launcher, signals);
    }
    return status;
}

static _Noreturn void run(const command_line *command, int timeout_seconds)
{
    const int signals = child_catch_signals();
    other_launcher launcher = {
        .process = start(command),
        .deadline = clock_after_limit(timeout_seconds),
    };
    const int status = wait_for(&launcher, signals, timeout_seconds);
    if (launcher.verdict.message) {
        fputs(launcher.verdict.message, stderr);
        child_exit_alike(launcher.verdict.status);
    }
    if (WIFSIGNALED(status)) {
        quit(STATUS_SIGNAL + WTERMSIG(status),
             "%s was killed by signal %d (%s). Check that no rank is left running.",
             command->words[0], WTERMSIG(status), strsignal(WTERMSIG(status)));
    }
    _exit(WEXITSTATUS(status));
}

static _Noreturn void hand_off(job_description *job, const host_list *hosts, bool to_slurm)
{
    const job_layout layout = layout_plan(job, hosts);
    /* A fault that shows here is named once, and not by every rank. */
    for (int part = 0; part < job->part_count; part++) {
        program_prepare(job, &job->parts[part]);
    }
    command_line command = to_slurm ? srun_command(job, &layout) : prterun_command(job, &layout);
    remote_rank_add_command(&command, job, &layout);
    run(&command, job->timeout_seconds);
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
