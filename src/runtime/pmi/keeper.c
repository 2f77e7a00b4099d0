#include "runtime/pmi/keeper.h"

#include "base/descriptor.h"
#include "runtime/own_file.h"
#include "runtime/pmi/connection.h"
#include "runtime/pmi/variables.h"

#include <dirent.h>
#include <errno.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>

/* Its stdin is a pipe that ends with the rank, and its stdout is the connection, on which it
 * waits for the answer. It is an orphan, so that the program has no child that it did not make. */
static char script[] = "exec 3<&0; { read line <&3; echo cmd=finalize; "
                       "while read line; do case $line in *finalize*) exit; esac; done <&1; } &";

static pid_t rank_process;

/* A pipe of the program's would not end while the keeper had it too. */
static bool close_other_files(posix_spawn_file_actions_t *actions)
{
    DIR *files = opendir("/proc/self/fd");
    bool is_whole = files;
    for (const struct dirent *file; is_whole && (file = readdir(files));) {
        const int descriptor = weft_pmi_number(file->d_name);
        is_whole = descriptor <= STDOUT_FILENO ||
                   posix_spawn_file_actions_addclose(actions, descriptor) != ENOMEM;
    }
    if (files) {
        closedir(files);
    }
    return is_whole;
}

static void run_script(int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    char *words[] = {"sh", "-c", script, "weft-keeper", NULL};
    pid_t shell;
    if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
        close_other_files(&actions) &&
        posix_spawn(&shell, "/bin/sh", &actions, NULL, words, (char *[]){NULL}) == 0) {
        TEMP_FAILURE_RETRY(waitpid(shell, NULL, 0));
    }
    posix_spawn_file_actions_destroy(&actions);
}

void weft_pmi_keeper_start(void)
{
    static atomic_bool has_tried; /* Orders nothing. */
    int ends[2];
    if (weft_pmi_is_open() && !atomic_exchange(&has_tried, true) && pipe2(ends, O_CLOEXEC) == 0) {
        weft_descriptor_raised(ends[1]); /* It stays open until this process exits or execs. */
        run_script(ends[0], weft_pmi_socket());
        close(ends[0]);
    }
}

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    if (status % 256 == 0 && getpid() == rank_process) {
        weft_pmi_keeper_start();
    }
}

void weft_pmi_keeper_start_at_exit(void)
{
    rank_process = getpid();
    weft_own_file_stay_loaded(); /* Unlike atexit, on_exit outlasts dlclose. */
    on_exit(on_process_exit, NULL);
}
