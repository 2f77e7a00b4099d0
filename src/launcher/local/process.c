#include "launcher/local/process.h"

#include "launcher/child.h"
#include "launcher/event.h"
#include "launcher/local/server.h"
#include "launcher/quit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    DESCRIPTORS_PER_RANK = 3, /* stdout, stderr and PMIx's socket */
    SPARE_DESCRIPTORS = 64,
};

static struct rlimit inherited_limit;
static rlim_t own_limit;

void process_reserve_descriptors(long size, int extra)
{
    const rlim_t needed = (rlim_t)size * (DESCRIPTORS_PER_RANK + extra) + SPARE_DESCRIPTORS;
    require(getrlimit(RLIMIT_NOFILE, &inherited_limit), "read the limit on open files");
    own_limit = weft_max(needed, inherited_limit.rlim_cur);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){own_limit, inherited_limit.rlim_max}) < 0) {
        quit(STATUS_FAILED,
             "%ld ranks need %ju open files, but the limit is %ju. Start fewer ranks, or raise "
             "the limit that `ulimit -Hn` shows.",
             size, (uintmax_t)needed, (uintmax_t)inherited_limit.rlim_max);
    }
    /* Once a process has threads, Linux stalls it for milliseconds each time its table of
     * descriptors grows. One descriptor at the far end gives the table its full size now. */
    fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, (int)needed - 1);
}

/* PMIx's sockets would otherwise be inherited. Linux has had the single call since 5.11. */
static void close_others_on_exec(void)
{
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0) {
        for (rlim_t descriptor = STDERR_FILENO + 1; descriptor < own_limit; descriptor++) {
            fcntl((int)descriptor, F_SETFD, FD_CLOEXEC);
        }
    }
}

/* Returns only on failure, with errno set. */
static void become_rank(const rank_request *request)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (dup2(request->descriptors[stream], stream) < 0) {
            return;
        }
    }
    close_others_on_exec();
    setrlimit(RLIMIT_NOFILE, &inherited_limit);

    /* Some sandboxes forbid binding, and the job is still right without it. */
    hwloc_set_cpubind(request->topology, request->processors, HWLOC_CPUBIND_THREAD);

    const rank_program *program = request->program;
    if (program->directory && chdir(program->directory) < 0) {
        return;
    }
    child_reset_signals();
    execve(program->path, program->words, program->variables.entries);
}

pid_t process_start_rank(const rank_request *request)
{
    const rank_place place = {request->rank, request->size, request->rank, request->size, 0};
    program_set_place(request->program, place, request->topology);
    server_introduce(request->rank, &request->program->variables);

    /* The signal is the last resort, should the watchdog and the supervisor be killed together. */
    const pid_t process = require(child_fork(SIGKILL), "start a process");
    if (process == 0) {
        become_rank(request);
        event_post(EVENT_CANNOT_START, request->rank, errno);
        _exit(STATUS_CANNOT_RUN);
    }
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        close(request->descriptors[stream]);
    }
    return process;
}

pid_t process_start_mpirun(char **words, const environment *variables, int input, int names)
{
    const pid_t process = child_fork(SIGKILL);
    if (process != 0) {
        return process;
    }
    dup2(input, STDIN_FILENO);
    dup2(names, NAMES_DESCRIPTOR);
    close_others_on_exec();
    fcntl(NAMES_DESCRIPTOR, F_SETFD, 0);
    setrlimit(RLIMIT_NOFILE, &inherited_limit);
    child_reset_signals();
    execve("/proc/self/exe", words, variables->entries);
    _exit(STATUS_FAILED);
}
