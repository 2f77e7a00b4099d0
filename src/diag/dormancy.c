#include "diag/dormancy.h"

#include "base/kernel_file.h"
#include "base/threads.h"
#include "diag/call_site.h"

#include <dirent.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SWITCHES "\nvoluntary_ctxt_switches:"

static bool handles_a_signal(void)
{
    for (int number = 1; number < SIGRTMAX; number++) { /* The last is valgrind's. */
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN) {
            return true;
        }
    }
    return false;
}

static bool is_in_library(uint64_t address, const char *name)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
    const weft_location location = weft_call_site_locate((weft_call_site)address);
    return strstr(basename(location.file), name);
}

/* Whether only another thread can wake this one. It must be in a futex's wait that has no time
 * limit, and that no other process can end. */
static bool needs_waking(pid_t thread)
{
    enum {
        NUMBER,
        ADDRESS,
        OPERATION,
        VALUE,
        TIME_LIMIT,
        PROGRAM_COUNTER = 8,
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
    /* The futex of pthread_join is not private, but its value is a thread of ours. */
    if (!(words[OPERATION] & FUTEX_PRIVATE_FLAG)) {
        return tgkill(getpid(), (pid_t)words[VALUE], 0) == 0;
    }
    /* A signal's handler may post a semaphore, but it gives no work to a library's pool of threads.
     * gfortran and Python handle signals in every program. */
    return !handles_a_signal() || is_in_library(words[PROGRAM_COUNTER], "libgomp") ||
           is_in_library(words[ADDRESS], "openblas");
}

/* UCX's thread names itself, but is known by having no signal that it could take. */
static bool is_helper(const weft_kernel_file *status)
{
    return strstr(status->text, "Name:\t" WEFT_THREAD_PREFIX) ||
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
    return dormant && trail->threads == earlier.threads && trail->switches == earlier.switches;
}
