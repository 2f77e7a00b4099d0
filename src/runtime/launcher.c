/* `mpirun --adopt` has a socket as its stdin. It writes there the address of its server and a name
 * that the server admits, and takes the socket's end for this process's. */
#include "runtime/launcher.h"

#include "base/error.h"
#include "base/threads.h"
#include "runtime/monitor.h"
#include "runtime/own_file.h"
#include "runtime/pmix_client.h"
#include "runtime/protocol.h"

#include <errno.h>
#include <limits.h>
#include <pmix_tool.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    pid_t launcher;
    pid_t adopted; /* this process, unless it is a fork of that one */
    int socket;    /* the launcher's stdin */
    bool is_tool;
} self = {.socket = -1};

/* The output of the launcher's children must not appear after the program has ended. */
WEFT_AT_UNLOAD static void wait_for_launcher(void)
{
    if (self.adopted == getpid()) {
        shutdown(self.socket, SHUT_RDWR);
        close(self.socket);
        int ending = 0;
        TEMP_FAILURE_RETRY(waitpid(self.launcher, &ending, 0));
        if (ending != 0) {
            weft_monitor_tell_spawned_failure(ending);
        }
        self.adopted = 0;
    }
}

/* The mpirun that was installed with this library, or else, for a static link, the one on PATH. */
static void find_mpirun(char path[PATH_MAX])
{
    const char *library = weft_own_file();
    const char *slash = strrchr(library, '/');
    if (slash && (strstr(slash, "libmpi_abi") || strstr(slash, ".so.12"))) {
        snprintf(path, PATH_MAX, "%.*s/../bin/mpirun", (int)(slash - library), library);
    } else {
        snprintf(path, PATH_MAX, "mpirun");
    }
}

static int start_mpirun(int error_class)
{
    char path[PATH_MAX];
    find_mpirun(path);
    int ends[2];
    int problem = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? errno : 0;
    if (!problem) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        problem = posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        char *words[] = {path, "--adopt", NULL};
        problem =
            problem ? problem : posix_spawnp(&self.launcher, path, &actions, NULL, words, environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        if (problem) {
            close(ends[0]);
        }
    }
    if (problem) {
        return weft_fail(error_class,
                         "a program that was started alone needs %s for this, and cannot start it: "
                         "%s. Start the program with mpirun.",
                         path, strerror(problem));
    }
    self.socket = ends[0];
    self.adopted = getpid();
    return MPI_SUCCESS;
}

/* A PMIx client can be told of its server only by the environment, which other threads may be
 * reading. A tool can be told by arguments. It is never finalised, since PMIx 4.2 then uses memory
 * that it has freed. */
static pmix_status_t become_tool(void)
{
    char address[1024] = ""; /* and then the name, each with its terminator */
    size_t length = 0;
    for (ssize_t more = 1; more > 0; length += more > 0 ? more : 0) {
        more = TEMP_FAILURE_RETRY(read(self.socket, address + length, sizeof address - 2 - length));
    }
    pmix_info_t server[] = {
        {.key = PMIX_SERVER_URI, .value = {PMIX_STRING, {.string = address}}},
        {.key = PMIX_TOOL_NSPACE, .value = {PMIX_STRING, {.string = strchr(address, 0) + 1}}},
        {.key = PMIX_TOOL_RANK, .value = {PMIX_PROC_RANK, {.rank = 0}}},
    };
    const weft_thread_traits traits = weft_helpers_begin();
    const pmix_status_t status =
        length ? PMIx_tool_init(&(pmix_proc_t){0}, server, weft_length_of(server))
               : PMIX_ERR_UNREACH;
    weft_helpers_end(&traits);
    return status;
}

int weft_launcher_reach(int error_class)
{
    if (self.is_tool || weft_pmix_connect()) {
        return MPI_SUCCESS;
    }
    if (*weft_pmix.job_name()) {
        return weft_fail(error_class, "cannot reach the launcher again. Leave the PMIX_ variables "
                                      "in the environment.");
    }
    wait_for_launcher();
    WEFT_TRY(start_mpirun(error_class));
    const pmix_status_t status = become_tool();
    if (status != PMIX_SUCCESS) {
        return weft_fail(error_class,
                         "the mpirun that was started for this call does not answer: PMIx says "
                         "%s. Look for its message.",
                         PMIx_Error_string(status));
    }
    self.is_tool = true;
    weft_own_file_stay_loaded(); /* PMIx's thread runs on. */
    return MPI_SUCCESS;
}
