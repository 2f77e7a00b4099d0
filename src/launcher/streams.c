#include "launcher/streams.h"

#include "launcher/quit.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/stat.h>
#include <unistd.h>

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

static int open_launcher_channel(output_relay *relay, output_format format, bool has_reports)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC), "make a pipe");
    const bool is_final = format.from_srun && !has_reports;
    relay_add_launcher(relay, ends[0], is_final ? NULL : remote_output_new(format), has_reports);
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

int streams_finish(job_streams *streams, const char *last_line)
{
    relay_finish(streams->errors, last_line);
    if (streams->output == streams->errors) {
        return 1;
    }
    relay_finish(streams->output, NULL);
    return 2;
}
