#include "launcher/handoff.h"

#include "core/notice.h"
#include "launcher/addresses.h"
#include "launcher/clock.h"
#include "launcher/guard.h"
#include "launcher/prterun.h"
#include "launcher/quit.h"
#include "launcher/remote_rank.h"
#include "launcher/srun.h"
#include "launcher/verdict.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a launcher has to end its job. One that has lost a host may never manage to. */
enum {
    GRACE_MILLISECONDS = 10000
};

enum {
    ANSWER_SECONDS = 1
};

typedef struct {
    pid_t process;
    int64_t deadline;
    job_verdict verdict; /* It has a message once mpirun has stopped the job. */
    bool interrupted;
} other_launcher;

static pid_t start(const command_line *command)
{
    const pid_t parent = getpid();
    const pid_t process = require(fork(), "start a process");
    if (process > 0) {
        return process;
    }
    guard_reset_signals();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent) {
        _exit(STATUS_FAILED);
    }
    execv(command->words[0], command->words);
    quit(STATUS_CANNOT_RUN, "cannot start %s: %s. Check that it runs on this machine.",
         command->words[0], strerror(errno));
}

static void pass_on(other_launcher *launcher, const struct signalfd_siginfo *info)
{
    const int number = (int)info->ssi_signo;
    if (number == SIGCHLD) {
        return;
    }
    /* What is typed at the terminal has reached the whole process group already. */
    const bool typed = info->ssi_code == SI_KERNEL && number != SIGHUP;
    if (!typed) {
        kill(launcher->process, number);
    }
    launcher->interrupted |= typed && number == SIGINT;
    if (number != SIGUSR1 && number != SIGUSR2 && !launcher->verdict.message) {
        verdict_signalled(&launcher->verdict, number);
        launcher->deadline = clock_now() + GRACE_MILLISECONDS;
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
        struct signalfd_siginfo info;
        poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, clock_until(launcher->deadline));
        while (read(signals, &info, sizeof info) == sizeof info) {
            pass_on(launcher, &info);
        }
    }
    return status;
}

static _Noreturn void run(const command_line *command, int timeout_seconds)
{
    const sigset_t blocked = guard_block_signals();
    const int signals =
        require(signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals");
    other_launcher launcher = {
        .process = start(command),
        .deadline = timeout_seconds ? clock_now() + 1000L * timeout_seconds : NEVER,
    };
    const int status = wait_for(&launcher, signals, timeout_seconds);
    if (launcher.verdict.message) {
        fputs(launcher.verdict.message, stderr);
        /* A shell stops its script or loop only if the command itself dies of the Ctrl-C. */
        if (launcher.interrupted) {
            guard_reset_signals();
            raise(SIGINT);
        }
        _exit(launcher.verdict.status);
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
