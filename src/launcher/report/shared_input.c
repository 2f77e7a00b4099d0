/* Input is read as fast as the fastest rank takes it. A rank that is behind may be waiting for that
 * one, so what it has yet to take is kept in a file that has no name. */
#include "launcher/report/shared_input.h"

#include "launcher/child.h"
#include "launcher/quit.h"
#include "launcher/ranges.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 64 << 10,
    STALL_MILLISECONDS = 1000,
};

typedef struct {
    int source;
    struct pollfd *pipes; /* -1 for one that is closed, and the source after the last */
    off_t *sent;          /* how much of the spool each has had */
    int count;
    int spool;
    off_t length;
    bool has_ended;
    bool is_one_of_many; /* Other processes wait until this one has read the source. */
    bool is_stalled;     /* Its rank has taken nothing for a while. */
} input_copier;

static input_copier copier = {.source = STDIN_FILENO};

bool shared_input_is_for(const job_description *job, int rank)
{
    const char *readers = job->readers ? job->readers : "0";
    return strcmp(readers, "all") == 0 || ranges_contain(readers, rank);
}

bool shared_input_has_several(const job_description *job)
{
    return job->readers && (strcmp(job->readers, "all") == 0 || strpbrk(job->readers, ",-"));
}

const char *shared_input_for_launcher(const job_description *job)
{
    return shared_input_has_several(job) ? "all" : job->readers ? job->readers : "0";
}

void shared_input_check(const job_description *job, int size)
{
    if (job->readers && ranges_highest(job->readers) >= size) {
        quit(STATUS_USAGE, "--stdin names rank %d, but the last is %d. Count ranks from 0.",
             ranges_highest(job->readers), size - 1);
    }
}

void shared_input_give_up(void)
{
    const int nothing = require(open("/dev/null", O_RDONLY), "open /dev/null");
    dup2(nothing, STDIN_FILENO);
    close(nothing);
}

long shared_input_read(int source, char *bytes, size_t room)
{
    const pid_t foreground = tcgetpgrp(source);
    if (foreground > 0 && foreground != getpgrp()) {
        sleep(1);
        errno = EAGAIN;
        return -1;
    }
    return read(source, bytes, room);
}

static int require_spool(long result)
{
    if (result < 0) {
        quit(STATUS_FAILED,
             "cannot keep stdin for the ranks that have yet to read it: %s. Make room in /tmp, or "
             "have the ranks open a file.",
             strerror(errno));
    }
    return (int)result;
}

static void read_more(input_copier *self)
{
    char piece[PIECE_BYTES];
    const long length = shared_input_read(self->source, piece, sizeof piece);
    self->has_ended = length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
    for (long done = 0; done < length;) {
        const int written =
            require_spool(pwrite(self->spool, piece + done, length - done, self->length));
        done += written;
        self->length += written;
    }
}

static void close_pipe(struct pollfd *pipe)
{
    close(pipe->fd);
    pipe->fd = -1;
}

static void send_more(input_copier *self, int index)
{
    char piece[PIECE_BYTES];
    const size_t wanted = weft_min(sizeof piece, self->length - self->sent[index]);
    const int length = require_spool(pread(self->spool, piece, wanted, self->sent[index]));
    const ssize_t written = write(self->pipes[index].fd, piece, length);
    self->sent[index] += written > 0 ? written : 0;
    self->is_stalled = false;
    if (self->pipes[index].revents & POLLERR) {
        close_pipe(&self->pipes[index]);
    }
}

/* Says what to poll for. Returns whether any rank still reads. */
static bool prepare_poll(input_copier *self)
{
    int behind = 0;
    int waiting = 0;
    for (int index = 0; index < self->count; index++) {
        struct pollfd *pipe = &self->pipes[index];
        const bool is_behind = self->sent[index] < self->length;
        if (pipe->fd >= 0 && !is_behind && self->has_ended) {
            close_pipe(pipe);
        }
        pipe->events = is_behind ? POLLOUT : 0;
        behind += pipe->fd >= 0 && is_behind;
        waiting += pipe->fd >= 0 && !is_behind;
    }
    if (behind == 0) {
        self->length = 0;
        memset(self->sent, 0, self->count * sizeof *self->sent);
    }
    const bool wants_more = (waiting || self->is_stalled) && !self->has_ended;
    self->pipes[self->count] =
        (struct pollfd){.fd = wants_more ? self->source : -1, .events = POLLIN};
    return behind + waiting > 0;
}

static void *copy(void *argument)
{
    input_copier *self = argument;
    while (prepare_poll(self)) {
        const bool may_stall = self->is_one_of_many && !self->is_stalled;
        if (poll(self->pipes, self->count + 1, may_stall ? STALL_MILLISECONDS : -1) <= 0) {
            self->is_stalled = may_stall;
            continue;
        }
        for (int index = 0; index < self->count; index++) {
            if (self->pipes[index].revents) {
                send_more(self, index);
            }
        }
        if (self->pipes[self->count].revents) {
            read_more(self);
        }
    }
    return NULL;
}

int shared_input_add_reader(void)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC), "make a pipe");
    require(fcntl(ends[1], F_SETFL, O_NONBLOCK), "set up a pipe");
    copier.pipes = make_room(copier.pipes, copier.count, sizeof *copier.pipes);
    copier.pipes[copier.count++] = (struct pollfd){.fd = ends[1]};
    return ends[0];
}

void shared_input_start(void)
{
    if (copier.count == 0) {
        return;
    }
    FILE *spool = tmpfile();
    copier.spool = require_spool(spool ? fileno(spool) : -1);
    fcntl(copier.spool, F_SETFD, FD_CLOEXEC);
    copier.pipes = make_room(copier.pipes, copier.count, sizeof *copier.pipes);
    copier.sent = allocate(copier.count, sizeof *copier.sent);
    child_start_thread(copy, &copier);
}

void shared_input_interpose(void)
{
    copier.source = require(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "copy a descriptor");
    copier.is_one_of_many = true;
    const int reader = shared_input_add_reader();
    dup2(reader, STDIN_FILENO);
    close(reader);
}
