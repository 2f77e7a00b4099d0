/* mpirun, which is also mpiexec. docs/running.md is its manual.
 *
 * options.c turns the command line into a job_description (job.h), and supervisor.c runs that. */
#include "launcher/options.h"
#include "launcher/quit.h"
#include "launcher/supervisor.h"

#include <fcntl.h>
#include <unistd.h>

/* A pipe or socket would otherwise be given the number of a stream that the caller has closed. */
static void open_standard_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0) {
            require(open("/dev/null", O_RDWR), "open /dev/null");
        }
    }
}

int main(int argc, char **argv)
{
    job_description job = {0};
    open_standard_streams();
    options_parse(&job, argc, argv);
    supervise(&job);
}
