#include "runtime/prted.h"

#include "base/plain.h"
#include "base/process_record.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    KILL_SECONDS = 5 /* prterun first spends half a second on the ranks of its own host. */
};

static volatile sig_atomic_t exit_status;

/* This process or the ancestor that prted has started. The id is 0 if there is none, as on
 * prterun's own host. That prterun may itself be a rank under some other job's prted. */
static weft_process_record child_of_prted(void)
{
    weft_process_record child = weft_process_record_read(getpid());
    while (child.parent > 0 && strcmp(child.name, "prterun") != 0 &&
           strcmp(child.name, "prte") != 0) {
        const weft_process_record parent = weft_process_record_read(child.parent);
        if (strcmp(parent.name, "prted") == 0) {
            return child;
        }
        child = parent;
    }
    return (weft_process_record){0};
}

typedef bool path_test(const char *path, const void *context);

/* Whether a path that matches the pattern passes the test. Here and in the tests, whatever is
 * hidden from this user counts as passing. */
static bool any_path(weft_phrase pattern, path_test *test, const void *context)
{
    glob_t paths = {0};
    bool found = glob(pattern.text, GLOB_ERR, NULL, &paths) == GLOB_ABORTED && errno != ENOENT;
    for (size_t index = 0; !found && index < paths.gl_pathc; index++) {
        found = test(paths.gl_pathv[index], context);
    }
    globfree(&paths);
    return found;
}

static bool is_same_file(const char *path, const void *context)
{
    const struct stat *wanted = context;
    struct stat file;
    if (stat(path, &file) < 0) {
        return errno != ENOENT;
    }
    return file.st_dev == wanted->st_dev && file.st_ino == wanted->st_ino;
}

/* prted gives a rank a terminal or a pipe for each output. In /proc, the mode of a descriptor's
 * link tells whether it is open for writing. */
static bool descriptor_writes_to_prted(const char *path, const void *context)
{
    const weft_process_record *child = context;
    struct stat link;
    struct stat file;
    if (lstat(path, &link) < 0 || stat(path, &file) < 0) {
        return errno != ENOENT;
    }
    if (S_ISFIFO(file.st_mode) && (link.st_mode & S_IWUSR)) {
        return any_path(weft_phrase_of("/proc/%d/fd/*", child->parent), is_same_file, &file);
    }
    char target[sizeof "/dev/pts/"] = "";
    return readlink(path, target, sizeof target - 1) > 0 && strcmp(target, "/dev/pts/") == 0;
}

/* Each child of prted leads a process group, with its wrappers and filters such as tee. */
static bool process_writes_to_prted(const char *path, const void *context)
{
    const weft_process_record *child = context;
    const pid_t process = (pid_t)strtol(path + strlen("/proc/"), NULL, 10);
    return getpgid(process) == child->id &&
           any_path(weft_phrase_of("%s/fd/*", path), descriptor_writes_to_prted, child);
}

static void exit_at_once(int signal_number)
{
    (void)signal_number;
    _exit(exit_status);
}

bool weft_prted_prepare_abort(int status)
{
    const weft_process_record child = child_of_prted();
    if (child.id == 0) {
        return false;
    }
    /* prted signals only its child's process group, which a wrapper such as timeout leaves. */
    const bool hears_prted = setpgid(0, child.id) == 0;
    if (!any_path(weft_phrase_of("/proc/[0-9]*"), process_writes_to_prted, &child)) {
        /* A wrapper might go on, or exit with 0. */
        if (child.id != getpid() || status == 0) {
            kill(-child.id, SIGKILL);
        }
        _exit(status);
    }
    /* prted sends SIGCONT, and SIGTERM a quarter of a second later. Ending at the first leaves
     * filters and wrappers that long to write what they hold. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCONT);
    exit_status = status;
    signal(SIGCONT, exit_at_once);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    return hears_prted;
}

void weft_prted_await_kill(void)
{
    struct timespec left = {.tv_sec = KILL_SECONDS};
    TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}
