#include "launcher/report/rank_output.h"

#include "launcher/clock.h"
#include "launcher/quit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READER_MILLISECONDS = 2000, /* for the reader of a named pipe to come */
    RETRY_MICROSECONDS = 10000,
};

/* Signals and --timeout could not interrupt a wait in open. */
static int open_for_output(const char *path)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    const int64_t deadline = clock_now() + READER_MILLISECONDS;
    int file;
    while ((file = open(path, flags, DEFFILEMODE)) < 0 && errno == ENXIO) {
        if (clock_now() >= deadline) {
            quit(STATUS_USAGE, "nothing reads from \"%s\". Start its reader before mpirun.", path);
        }
        usleep(RETRY_MICROSECONDS);
    }
    return file;
}

/* Makes the folders on the way too. It appends, since stdout and stderr may name the same file. */
static int make_file(const char *pattern, const pattern_values *values)
{
    char *path = pattern_fill(pattern, values);
    int error = 0;
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, ACCESSPERMS) < 0 && errno != EEXIST && !error) {
            error = errno;
        }
        *slash = '/';
    }
    const int file = open_for_output(path);
    if (file < 0) {
        quit(STATUS_USAGE, "cannot make \"%s\": %s. Send the ranks' output somewhere else.", path,
             strerror(errno == ENOENT && error ? error : errno));
    }
    free(path);
    return file;
}

static const char *pattern_of(const job_output *wanted, int stream)
{
    return wanted->files[stream == STDERR_FILENO];
}

static bool has_own_file(const job_output *wanted, int stream)
{
    return pattern_of(wanted, stream) && pattern_has_rank(pattern_of(wanted, stream));
}

rank_output rank_output_open(const job_output *wanted, int stream, rank_place place)
{
    rank_output output = {
        .values = {place.rank, place.size, place.host, clock_now()},
        .prefix = wanted->prefix,
        .file = -1,
    };
    if (has_own_file(wanted, stream)) {
        output.file = make_file(pattern_of(wanted, stream), &output.values);
        output.only_to_file = wanted->only_to_files[stream == STDERR_FILENO];
    }
    return output;
}

int rank_output_open_shared(const job_output *wanted, int stream)
{
    if (!pattern_of(wanted, stream) || has_own_file(wanted, stream)) {
        return stream;
    }
    return make_file(pattern_of(wanted, stream), &(pattern_values){.start = clock_now()});
}

int rank_output_count_files(const job_output *wanted)
{
    return has_own_file(wanted, STDOUT_FILENO) + has_own_file(wanted, STDERR_FILENO);
}
