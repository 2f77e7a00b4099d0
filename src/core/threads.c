#include "core/threads.h"

#include "core/kernel_file.h"

#include <dirent.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HELPER "weft-helper"
#define SWITCHES "\nvoluntary_ctxt_switches:"

/* A new thread takes the name and the signal mask of the one that starts it. */
weft_thread_traits weft_helpers_begin(void)
{
    weft_thread_traits before = {0};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before.blocked);
    prctl(PR_GET_NAME, before.name);
    prctl(PR_SET_NAME, HELPER);
    return before;
}

void weft_helpers_end(const weft_thread_traits *before)
{
    prctl(PR_SET_NAME, before->name);
    pthread_sigmask(SIG_SETMASK, &before->blocked, NULL);
}

/* Whether it is in a futex's wait that has no time limit, and that no other process can end. That
 * of pthread_join is not private, but its value is a thread of ours. */
static bool needs_waking(pid_t thread)
{
    enum {
        NUMBER,
        ADDRESS,
        OPERATION,
        VALUE,
        TIME_LIMIT,
        WORDS
    };
    weft_kernel_file call = weft_kernel_file_read("/proc/self/task/%d/syscall", thread);
    uint64_t words[WORDS];
    char *rest = call.text;
    for (int index = 0; index < WORDS; index++) {
        words[index] = strtoull(rest, &rest, 0);
    }
    const int command = (int)words[OPERATION] & FUTEX_CMD_MASK;
    if (words[NUMBER] != SYS_futex || words[TIME_LIMIT] != 0 ||
        (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)) {
        return false;
    }
    return (words[OPERATION] & FUTEX_PRIVATE_FLAG) || tgkill(getpid(), (pid_t)words[VALUE], 0) == 0;
}

static bool is_handled(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
           action.sa_handler != SIG_IGN;
}

/* A handler may post a semaphore. These are the signals that programs go on after. */
static bool expects_signal(void)
{
    static const int numbers[] = {SIGALRM, SIGCHLD, SIGHUP, SIGIO, SIGUSR1, SIGUSR2};
    bool expected = false;
    for (size_t index = 0; index < weft_length_of(numbers); index++) {
        expected |= is_handled(numbers[index]);
    }
    for (int number = SIGRTMIN; number < SIGRTMAX; number++) { /* The last is valgrind's. */
        expected |= is_handled(number);
    }
    return expected;
}

/* UCX's thread names itself, but is known by having no signal that it could take. */
static bool is_helper(const weft_kernel_file *status)
{
    return strstr(status->text, "Name:\t" HELPER "\n") ||
           (strstr(status->text, "Name:\tasync\n") &&
            strstr(status->text, "SigBlk:\tfffffffe7ffb"));
}

/* The threads are seen one after another, so only their counts show that none ran in between. */
static bool follow(pid_t thread, weft_threads_trail *trail)
{
    const bool asleep = needs_waking(thread);
    const weft_kernel_file status = weft_kernel_file_read("/proc/self/task/%d/status", thread);
    if (is_helper(&status)) {
        return true;
    }
    const char *switches = strstr(status.text, SWITCHES);
    if (!asleep || !switches) {
        return false;
    }
    trail->threads += thread;
    trail->switches += strtoull(switches + strlen(SWITCHES), NULL, 10);
    return true;
}

bool weft_threads_dormant(bool (*excused)(pid_t thread), weft_threads_trail *trail)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder) {
        return false;
    }
    const weft_threads_trail earlier = *trail;
    *trail = (weft_threads_trail){0};
    bool dormant = true;
    for (const struct dirent *entry; dormant && (entry = readdir(folder));) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        dormant = thread == 0 || excused(thread) || follow(thread, trail);
    }
    closedir(folder);
    return dormant && trail->threads == earlier.threads && trail->switches == earlier.switches &&
           (trail->threads == 0 || !expects_signal());
}
