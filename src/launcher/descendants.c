#include "launcher/descendants.h"

#include "launcher/quit.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pid_t process;
    pid_t parent;
} lineage;

typedef struct {
    char state;
    pid_t parent;
} process_status;

/* All zeros if the process has gone. */
static process_status status_of(pid_t process)
{
    char path[32];
    sprintf(path, "/proc/%d/stat", process);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return (process_status){0};
    }
    char text[256] = {0};
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);

    /* The text begins "PROCESS (NAME) S PARENT", and the name may hold anything. */
    const char *name_end = length > 0 ? strrchr(text, ')') : NULL;
    if (!name_end) {
        return (process_status){0};
    }
    return (process_status){name_end[2], (pid_t)strtol(name_end + strlen(") S"), NULL, 10)};
}

bool descendants_is_stopped(pid_t process)
{
    const char state = status_of(process).state;
    return state == 'T' || state == 't';
}

static lineage *list_processes(size_t *count)
{
    DIR *folder = opendir("/proc");
    if (!folder) {
        quit(STATUS_FAILED, "cannot read /proc to find the job's processes. Mount it.");
    }
    lineage *list = NULL;
    *count = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0) {
            list = require_memory(reallocarray(list, *count + 1, sizeof *list));
            list[(*count)++] = (lineage){process, status_of(process).parent};
        }
    }
    closedir(folder);
    return list;
}

/* Moves the descendants of `root` to the front, parents first, and returns how many they are. It is
 * a breadth-first search, whose queue is that front. */
static size_t gather(pid_t root, lineage *list, size_t count)
{
    size_t found = 0;
    for (size_t visited = 0; visited <= found; visited++) {
        const pid_t parent = visited == 0 ? root : list[visited - 1].process;
        for (size_t index = found; index < count; index++) {
            const lineage candidate = list[index];
            if (candidate.parent == parent) {
                list[index] = list[found];
                list[found++] = candidate;
            }
        }
    }
    return found;
}

pid_t *descendants_list(pid_t root, size_t *count)
{
    lineage *list = list_processes(count);
    *count = root ? gather(root, list, *count) : *count;
    pid_t *processes = allocate(*count + 1, sizeof *processes);
    processes[0] = root;
    for (size_t index = 0; index < *count; index++) {
        processes[index + 1] = list[index].process;
    }
    ++*count;
    free(list);
    return processes;
}

/* Returns how many of this process's own children took the signal. */
static int signal_tree(int signal_number)
{
    size_t count;
    lineage *list = list_processes(&count);
    count = gather(getpid(), list, count);
    int children = 0;
    for (size_t index = 0; index < count; index++) {
        const bool taken = kill(list[index].process, signal_number) == 0;
        children += taken && list[index].parent == getpid();
    }
    free(list);
    return children;
}

void descendants_signal(int signal_number)
{
    signal_tree(signal_number);
}

static bool has_children(void)
{
    siginfo_t unused;
    return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void descendants_kill(void)
{
    /* A process that was forked during one round is an orphan, and so a child, by a later one. */
    while (has_children()) {
        const int dying = signal_tree(SIGKILL);
        if (dying == 0) {
            return;
        }
        for (int reaped = 0; reaped < dying; reaped++) {
            wait(NULL);
        }
    }
}
