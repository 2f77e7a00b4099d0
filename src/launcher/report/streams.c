#include "launcher/report/streams.h"

#include "launcher/clock.h"
#include "launcher/quit.h"
#include "launcher/report/shared_input.h"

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

static void start_relays(job_streams *streams, const job_output *wanted, int size)
{
    const int output = rank_output_open_shared(wanted, STDOUT_FILENO);
    const int errors = rank_output_open_shared(wanted, STDERR_FILENO);
    const bool together = is_same_file(output, errors);
    streams->output = relay_start(output, together ? 2 * size : size);
    streams->errors = together ? streams->output : relay_start(errors, size);
    streams->messages = errors == STDERR_FILENO ? streams->errors : relay_start(STDERR_FILENO, 1);
}

void streams_start(job_streams *streams, const job_description *job, int size)
{
    *streams = (job_streams){.job = job, .size = size};
    start_relays(streams, &job->output, size);
    streams->terminal =
        isatty(STDOUT_FILENO) && !(job->output.files[0] && job->output.only_to_files[0]);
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
static int open_channel(const job_streams *streams, int stream, int rank)
{
    const rank_place place = {rank, streams->size, rank, streams->size, 0};
    const rank_output output = rank_output_open(&streams->job->output, stream, place);
    const bool terminal = stream == STDOUT_FILENO && streams->terminal;
    int ends[2];
    if (!terminal || !open_terminal(ends)) {
        require(pipe2(ends, O_CLOEXEC), "make a pipe");
    }
    relay_add(stream == STDOUT_FILENO ? streams->output : streams->errors, ends[0], output);
    return ends[1];
}

static int duplicate(int descriptor)
{
    return require(dup(descriptor), "copy a descriptor");
}

/* A lone reader has mpirun's own stdin, so whatever it does not read stays there. */
static int open_input(const job_streams *streams, int rank)
{
    if (!shared_input_is_for(streams->job, rank)) {
        return duplicate(streams->nothing);
    }
    return shared_input_has_several(streams->job) ? shared_input_add_reader()
                                                  : duplicate(STDIN_FILENO);
}

void streams_connect(job_streams *streams, int rank, int descriptors[3])
{
    descriptors[STDIN_FILENO] = open_input(streams, rank);
    if (rank == streams->size - 1) {
        shared_input_start();
    }

    /* Only on a terminal does stdio write each line at once. Sharing it with stderr keeps the two
     * in the order in which they were written. */
    const job_output *wanted = &streams->job->output;
    const bool shares_terminal = streams->terminal && streams->errors == streams->output &&
                                 rank_output_count_files(wanted) == 0;
    descriptors[STDOUT_FILENO] = open_channel(streams, STDOUT_FILENO, rank);
    descriptors[STDERR_FILENO] = wanted->merged || shares_terminal
                                     ? duplicate(descriptors[STDOUT_FILENO])
                                     : open_channel(streams, STDERR_FILENO, rank);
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

void streams_start_for_launcher(job_streams *streams, const job_output *wanted,
                                output_format format, int descriptors[3])
{
    *streams = (job_streams){.nothing = -1};
    start_relays(streams, wanted, 1);
    descriptors[STDIN_FILENO] = duplicate(STDIN_FILENO);
    descriptors[STDOUT_FILENO] = open_launcher_channel(streams->output, format, false);
    descriptors[STDERR_FILENO] = open_launcher_channel(streams->errors, format, true);
}

void streams_finish(job_streams *streams, const char *last_line)
{
    streams->deadline = NEVER;
    streams->running_relays = 1;
    relay_finish(streams->messages, last_line);
    if (streams->errors != streams->messages) {
        streams->running_relays++;
        relay_finish(streams->errors, NULL);
    }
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
