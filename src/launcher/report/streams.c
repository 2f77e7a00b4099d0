#include "launcher/report/streams.h"

#include "launcher/clock.h"
#include "launcher/quit.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DRAIN_MILLISECONDS = 1000 /* for a slow reader, once the job has been stopped */
};

static bool is_same_file(int first, int second)
{
    struct stat a;
    struct stat b;
    return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void start_relays(job_streams *streams, int size, bool tag_lines)
{
    const bool merged = is_same_file(STDOUT_FILENO, STDERR_FILENO);
    streams->output = relay_start(STDOUT_FILENO, merged ? 2 * size : size, tag_lines);
    streams->errors = merged ? streams->output : relay_start(STDERR_FILENO, size, tag_lines);
}

void streams_start(job_streams *streams, int size, bool tag_lines)
{
    start_relays(streams, size, tag_lines);
    streams->terminal = isatty(STDOUT_FILENO);
    streams->nothing = require(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");
}

/* Makes a pseudo-terminal as large as mpirun's, which passes bytes on unchanged. */
static bool open_terminal(int ends[2])
{
    struct termios modes;
    struct winsize window;
    if (tcgetattr(STDOUT_FILENO, &modes) < 0 || ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) < 0) {
        return false;
    }
    modes.c_oflag &= ~OPOST;
    return openpty(&ends[0], &ends[1], NULL, &modes, &window) == 0;
}

/* Returns the rank's end. A pipe serves if the system has run out of terminals. */
static int open_channel(output_relay *relay, int rank, bool terminal)
{
    int ends[2];
    if (!terminal || !open_terminal(ends)) {
        require(pipe2(ends, O_CLOEXEC), "make a pipe");
    }
    relay_add(relay, ends[0], rank);
    return ends[1];
}

static int duplicate(int descriptor)
{
    return require(dup(descriptor), "copy a descriptor");
}

void streams_connect(job_streams *streams, int rank, int descriptors[3])
{
    /* Rank 0 has mpirun's own stdin, so whatever it does not read stays there. */
    descriptors[STDIN_FILENO] = duplicate(rank == 0 ? STDIN_FILENO : streams->nothing);

    /* Only on a terminal does stdio write each line at once. Sharing it with stderr keeps the two
     * in the order in which they were written. */
    descriptors[STDOUT_FILENO] = open_channel(streams->output, rank, streams->terminal);
    if (streams->terminal && streams->errors == streams->output) {
        descriptors[STDERR_FILENO] = duplicate(descriptors[STDOUT_FILENO]);
    } else {
        descriptors[STDERR_FILENO] = open_channel(streams->errors, rank, false);
    }
}

static int open_launcher_channel(output_relay *relay, output_format format, bool has_events)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC), "make a pipe");
    format.is_stderr = has_events;
    const bool is_final = format.from_srun && !has_events;
    relay_add_launcher(relay, ends[0], is_final ? NULL : remote_output_new(format), has_events);
    return ends[1];
}

void streams_start_for_launcher(job_streams *streams, output_format format, int descriptors[3])
{
    *streams = (job_streams){.nothing = -1};
    start_relays(streams, 1, false);
    descriptors[STDIN_FILENO] = duplicate(STDIN_FILENO);
    descriptors[STDOUT_FILENO] = open_launcher_channel(streams->output, format, false);
    descriptors[STDERR_FILENO] = open_launcher_channel(streams->errors, format, true);
}

void streams_finish(job_streams *streams, const char *last_line)
{
    streams->deadline = NEVER;
    streams->running_relays = 1;
    relay_finish(streams->errors, last_line);
    if (streams->output != streams->errors) {
        streams->running_relays++;
        relay_finish(streams->output, NULL);
    }
}

void streams_relay_ended(job_streams *streams, int error)
{
    streams->running_relays--;
    if (error != 0 && error != EPIPE) {
        streams->error = error;
    }
}

bool streams_are_draining(job_streams *streams, bool stopped)
{
    if (stopped) {
        streams->deadline = clock_earlier(streams->deadline, clock_now() + DRAIN_MILLISECONDS);
    }
    return streams->running_relays > 0 && clock_now() < streams->deadline;
}

void streams_quit_if_lost(const job_streams *streams, int status)
{
    if (streams->error) {
        quit(status ? status : STATUS_FAILED,
             "some of the ranks' output was lost: %s. Send it somewhere else.",
             strerror(streams->error));
    }
}
