#include "runtime/prted.h"

#include "base/plain.h"
#include "base/process_record.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    KILL_SECONDS = 5 /* PRRTE needs a quarter of a second, once its daemons have heard. */
};

/* This process or the ancestor that prted has started, or 0 if no prted is among the ancestors. */
static pid_t child_of_prted(void)
{
    weft_process_record child = weft_process_record_read(getpid());
    while (child.parent > 0) {
        const weft_process_record parent = weft_process_record_read(child.parent);
        if (strcmp(parent.name, "prted") == 0) {
            return child.id;
        }
        child = parent;
    }
    return 0;
}

/* `link` is a descriptor's entry in /proc, whose mode tells whether it is open for writing. */
static bool writes_to_pipe_or_terminal(const char *link)
{
    struct stat status;
    char target[32] = "";
    return lstat(link, &status) == 0 && (status.st_mode & S_IWUSR) &&
           readlink(link, target, sizeof target - 1) > 0 &&
           (strstr(target, "pipe:") == target || strstr(target, "/dev/pts/") == target);
}

/* prted reads its children's output from pipes and terminals. A shell keeps them under other
 * numbers while it runs a command whose output goes elsewhere, but this process has pipes of its
 * own. */
static bool has_closed_output(pid_t child)
{
    const weft_phrase pattern =
        weft_phrase_of("/proc/%d/fd/%s", child, child == getpid() ? "[12]" : "*");
    glob_t links = {0};
    bool closed = glob(pattern.text, GLOB_ERR, NULL, &links) != GLOB_ABORTED;
    for (size_t index = 0; index < links.gl_pathc; index++) {
        closed &= !writes_to_pipe_or_terminal(links.gl_pathv[index]);
    }
    globfree(&links);
    return closed;
}

void weft_prted_fail_if_output_is_closed(int status)
{
    const pid_t child = child_of_prted();
    if (child <= 1 || !has_closed_output(child)) {
        return;
    }
    /* A wrapper might go on, or exit with 0. Each of prted's children leads a process group. */
    if (child != getpid() || status == 0) {
        kill(-child, SIGKILL);
    }
    _exit(status);
}

void weft_prted_await_kill(void)
{
    /* The program has ended, so its handler must not take this for a request to save its state. */
    signal(SIGTERM, SIG_DFL);
    struct timespec left = {.tv_sec = KILL_SECONDS};
    TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}
