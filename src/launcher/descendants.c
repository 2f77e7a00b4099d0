#include "launcher/descendants.h"

#include "launcher/quit.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static weft_process_record *list_processes(size_t *count)
{
    DIR *folder = opendir("/proc");
    if (!folder) {
        quit(STATUS_FAILED, "cannot read /proc to find the job's processes. Mount it.");
    }
    weft_process_record *list = NULL;
    *count = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0) {
            list = require_memory(reallocarray(list, *count + 1, sizeof *list));
            list[(*count)++] = weft_process_record_read(process);
        }
    }
    closedir(folder);
    return list;
}

/* A breadth-first search, whose queue is the front of the list. */
weft_process_record *descendants_list(pid_t root, size_t *count)
{
    weft_process_record *list = list_processes(count);
    if (!root) {
        return list;
    }
    size_t found = 0;
    for (size_t visited = 0; visited <= found; visited++) {
        for (size_t index = found; index < *count; index++) {
            const weft_process_record candidate = list[index];
            if (visited == 0 ? candidate.id == root : candidate.parent == list[visited - 1].id) {
                list[index] = list[found];
                list[found++] = candidate;
            }
        }
    }
    *count = found;
    return list;
}

int descendants_signal(int signal_number)
{
    size_t count;
    weft_process_record *list = descendants_list(getpid(), &count);
    int children = 0;
    for (size_t index = 1; index < count; index++) {
        const bool taken = kill(list[index].id, signal_number) == 0;
        children += taken && list[index].parent == getpid();
    }
    free(list);
    return children;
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
        const int dying = descendants_signal(SIGKILL);
        if (dying == 0) {
            return;
        }
        for (int reaped = 0; reaped < dying; reaped++) {
            wait(NULL);
        }
    }
}
