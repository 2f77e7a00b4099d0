#include "launcher/local/singleton.h"

#include "launcher/local/server.h"
#include "launcher/quit.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

bool singleton_read_job(job_description *job, int count, char **words)
{
    if (count != 2 || strcmp(words[1], "--adopt") != 0) {
        return false;
    }
    /* Whoever reads the program's pipes must not have to wait for mpirun to close them too. */
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    static job_part program = {.ranks = 1};
    *job = (job_description){.origin = ORIGIN_SINGLETON, .parts = &program, .part_count = 1};
    return true;
}

int singleton_connect(void)
{
    environment variables = {0};
    server_introduce(0, &variables);
    dprintf(STDIN_FILENO, "%s%c%s%c", environment_get(&variables, "PMIX_SERVER_URI4"), '\0',
            server_tool_name(), '\0');
    environment_free(&variables);
    if (shutdown(STDIN_FILENO, SHUT_WR) < 0) {
        quit(STATUS_USAGE, "--adopt is for the library's own use. See mpirun --help.");
    }
    return STDIN_FILENO;
}
