/* The end of a line that has not come yet is normally waited for. Three kinds of line are begun
 * without it: a prompt from rank 0, one too long to hold, and a progress bar, which is a line with
 * a carriage return in it. Other sources then wait for that line to end, though not for ever, since
 * its rank may be waiting for theirs. They do not wait for a bar, which will be drawn again. */
#include "launcher/report/relay.h"

#include "launcher/child.h"
#include "launcher/clock.h"
#include "launcher/event.h"
#include "launcher/quit.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 << 10,
    HELD_BYTES = 16 << 20, /* for the unfinished lines of all sources together */
    STDIO_BLOCK_BYTES = 4096,
    PROMPT_MILLISECONDS = 50,
    PATIENCE_MILLISECONDS = 2000,
};

typedef struct line_source line_source;

typedef struct {
    int descriptor;
    line_source *open_line; /* whose line it is in the middle of */
    int error;              /* of the first write that failed; no more are tried */
} line_sink;

struct line_source {
    int descriptor; /* -1 once it has ended */
    rank_output output;
    line_sink file;
    remote_output *filter; /* or NULL */
    bool is_launcher;
    bool has_events;
    size_t dropped; /* of a launcher's bytes, since the destination's reader left */
    char *held;     /* read, but not yet written */
    size_t held_length;
    bool is_bar;         /* of its unfinished line */
    int64_t prompt_time; /* when to write what is held as it is, or NEVER */
};

struct output_relay {
    line_sink destination;
    int file_error; /* of a source's own file */
    size_t longest_held;
    int poller;
    int bell;              /* for relay_catch_up and relay_finish */
    atomic_bool finishing; /* Publishes `last_line`. */
    const char *last_line;
    sem_t caught_up; /* Publishes `reported_error`. */
    int reported_error;
    sem_t source_ended;
    line_source *sources;
    atomic_int source_count; /* Publishes each source to the relay's thread. */
    int64_t prompt_time;     /* no later than any source's */
    size_t staged_length;
    char staged[CHUNK_BYTES];
};

static void flush(output_relay *relay, line_sink *sink)
{
    size_t done = 0;
    while (done < relay->staged_length && !sink->error) {
        const ssize_t written =
            write(sink->descriptor, relay->staged + done, relay->staged_length - done);
        if (written >= 0) {
            done += written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = sink->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            sink->error = errno;
        }
    }
    relay->staged_length = 0;
}

/* What is staged must be flushed before anything is staged for another sink. */
static void stage(output_relay *relay, line_sink *sink, const char *text, size_t length)
{
    while (length > 0) {
        if (relay->staged_length == CHUNK_BYTES) {
            flush(relay, sink);
        }
        const size_t piece = weft_min(length, CHUNK_BYTES - relay->staged_length);
        memcpy(relay->staged + relay->staged_length, text, piece);
        relay->staged_length += piece;
        text += piece;
        length -= piece;
    }
}

static void break_open_line(output_relay *relay)
{
    if (relay->destination.open_line) {
        stage(relay, &relay->destination, "\n", 1);
        relay->destination.open_line = NULL;
    }
}

/* Writes a source's text, with its prefix before each line. No other source's line may be open. */
static void write_lines(output_relay *relay, line_sink *sink, line_source *source, const char *text,
                        size_t length)
{
    const rank_output *output = &source->output;
    char *prefix = output->prefix ? pattern_fill(output->prefix, &output->values) : NULL;
    for (const char *end = text + length; text < end;) {
        const char *newline = prefix ? memchr(text, '\n', end - text) : NULL;
        const char *next = newline ? newline + 1 : end;
        if (prefix && !sink->open_line) {
            stage(relay, sink, prefix, strlen(prefix));
        }
        stage(relay, sink, text, next - text);
        sink->open_line = next[-1] == '\n' ? NULL : source;
        text = next;
    }
    flush(relay, sink);
    free(prefix);
}

/* Writes the first `length` bytes that the source holds. */
static void write_held(output_relay *relay, line_source *source, size_t length)
{
    if (length > 0) {
        write_lines(relay, &relay->destination, source, source->held, length);
        source->held_length -= length;
        memmove(source->held, source->held + length, source->held_length);
    }
}

static void end_source(output_relay *relay, line_source *source)
{
    /* A rank between fork and exec holds a copy, so closing alone would not stop the polling. */
    epoll_ctl(relay->poller, EPOLL_CTL_DEL, source->descriptor, NULL);
    close(source->descriptor);
    source->descriptor = -1;
    sem_post(&relay->source_ended);
}

static void hold(line_source *source, const char *text, size_t length)
{
    if (source->filter) {
        text = remote_output_filter(source->filter, text, &length);
    }
    source->held = require_memory(realloc(source->held, source->held_length + length + 1));
    memcpy(source->held + source->held_length, text, length);
    source->held_length += length;
}

/* `length` bytes have just been read, and the last `unfinished` that are held end no line. */
static void plan_prompt(output_relay *relay, line_source *source, size_t length, size_t unfinished,
                        bool is_new_line)
{
    const char *text = source->held + source->held_length - unfinished;
    source->is_bar = (source->is_bar && !is_new_line) || memchr(text, '\r', unfinished);

    /* A whole number of blocks is stdio emptying a full buffer, not a program asking a question. */
    if ((source->output.values.rank != 0 && !source->is_bar) || length % STDIO_BLOCK_BYTES == 0) {
        source->prompt_time = NEVER;
    } else if (source->prompt_time == NEVER || is_new_line) {
        source->prompt_time = clock_now() + PROMPT_MILLISECONDS;
    }
    relay->prompt_time = clock_earlier(relay->prompt_time, source->prompt_time);
}

/* Reads once, without waiting. Returns how many of the bytes now held are ready to be written. */
static size_t read_more(output_relay *relay, line_source *source)
{
    char chunk[CHUNK_BYTES];
    const ssize_t length = read(source->descriptor, chunk, sizeof chunk);
    if (length < 0 && (errno == EAGAIN || errno == EINTR)) {
        return 0;
    }
    if (length <= 0) {
        end_source(relay, source);
        hold(source, chunk, 0);
        return source->held_length;
    }
    if (source->file.descriptor >= 0) {
        write_lines(relay, &source->file, source, chunk, length);
        relay->file_error = relay->file_error ? relay->file_error : source->file.error;
    }
    if (source->output.only_to_file) {
        return 0;
    }
    const size_t before = source->held_length;
    hold(source, chunk, length);
    const char *newline = memrchr(source->held + before, '\n', source->held_length - before);
    const size_t finished = newline ? newline + 1 - source->held : 0;
    plan_prompt(relay, source, length, source->held_length - weft_max(finished, before), newline);

    const bool is_begun = !newline && relay->destination.open_line == source;
    const bool is_too_long = source->held_length - finished > relay->longest_held;
    return is_begun || is_too_long ? source->held_length : finished;
}

/* Copies the rest of the open line, if it comes in time, and otherwise breaks it. */
static void complete_open_line(output_relay *relay)
{
    const line_sink *sink = &relay->destination;
    line_source *source = sink->open_line;
    int64_t patience = PATIENCE_MILLISECONDS;
    while (sink->open_line && source->descriptor >= 0 && !source->is_bar && patience > 0 &&
           sink->error != EPIPE) {
        const int64_t start = clock_now();
        poll(&(struct pollfd){.fd = source->descriptor, .events = POLLIN}, 1, (int)patience);
        patience -= clock_now() - start;
        write_held(relay, source, read_more(relay, source));
    }
    break_open_line(relay);
}

static void write_in_turn(output_relay *relay, line_source *source, size_t length)
{
    const line_source *open_line = relay->destination.open_line;
    if (length > 0 && open_line && open_line != source) {
        complete_open_line(relay);
    }
    write_held(relay, source, length);
}

/* A rank then meets SIGPIPE, as it would if it wrote to the vanished reader itself. Other launchers
 * may ignore that or die of it, so their job is ended instead, once it has written what a pipe
 * holds. */
static void answer_lost_reader(output_relay *relay, line_source *source, size_t dropped)
{
    if (!source->is_launcher) {
        end_source(relay, source);
    } else if (!source->has_events && source->dropped <= CHUNK_BYTES) {
        source->dropped += dropped;
        if (source->dropped > CHUNK_BYTES) {
            event_post(EVENT_READER_LEFT, 0, 0);
        }
    }
}

static void copy_some(output_relay *relay, line_source *source)
{
    const size_t ready = source->descriptor >= 0 ? read_more(relay, source) : 0;
    write_in_turn(relay, source, ready);
    if (ready > 0 && source->descriptor >= 0 && relay->destination.error == EPIPE) {
        answer_lost_reader(relay, source, ready);
    }
}

/* Writes the prompts and bars that are due. Returns when to look again. */
static int64_t show_prompts(output_relay *relay)
{
    const int64_t now = clock_now();
    if (relay->prompt_time > now) {
        return relay->prompt_time;
    }
    relay->prompt_time = NEVER;
    const int count = relay->source_count;
    for (line_source *source = relay->sources; source < relay->sources + count; source++) {
        if (source->prompt_time <= now) {
            source->prompt_time = NEVER;
            write_in_turn(relay, source, source->held_length);
        }
        relay->prompt_time = clock_earlier(relay->prompt_time, source->prompt_time);
    }
    return relay->prompt_time;
}

static int first_error(const output_relay *relay)
{
    return relay->file_error ? relay->file_error : relay->destination.error;
}

/* The rank may still be writing, so no more is read than its pipe holds now. */
static void catch_up(output_relay *relay)
{
    eventfd_read(relay->bell, &(eventfd_t){0});
    const int count = relay->source_count;
    for (line_source *source = relay->sources; source < relay->sources + count; source++) {
        int waiting = 0;
        ioctl(source->descriptor, FIONREAD, &waiting);
        for (; waiting > 0; waiting -= CHUNK_BYTES) {
            copy_some(relay, source);
        }
    }
    relay->reported_error = first_error(relay);
    sem_post(&relay->caught_up);
}

/* The ranks have gone, so whatever is not readable by now will never be theirs. */
static void copy_remainder(output_relay *relay, line_source *source)
{
    struct pollfd readable = {.fd = source->descriptor, .events = POLLIN};
    while (source->descriptor >= 0 && poll(&readable, 1, 0) > 0) {
        copy_some(relay, source);
    }
    hold(source, "", 0);
    write_in_turn(relay, source, source->held_length);
}

static void *run(void *argument)
{
    output_relay *relay = argument;
    bool finishing = false;
    while (!finishing) {
        struct epoll_event ready[64];
        const int wait = clock_until(show_prompts(relay));
        const int count = epoll_wait(relay->poller, ready, weft_length_of(ready), wait);
        for (int index = 0; index < count; index++) {
            if (ready[index].data.ptr) {
                copy_some(relay, ready[index].data.ptr);
            } else if (relay->finishing) {
                finishing = true;
            } else {
                catch_up(relay);
            }
        }
    }
    for (int index = 0; index < relay->source_count; index++) {
        copy_remainder(relay, &relay->sources[index]);
    }
    const char *last_line = relay->last_line;
    if (last_line) {
        break_open_line(relay);
        stage(relay, &relay->destination, last_line, strlen(last_line));
        flush(relay, &relay->destination);
    }
    event_post(EVENT_OUTPUT_ENDED, 0, first_error(relay));
    return NULL;
}

static void watch(output_relay *relay, int descriptor, line_source *source)
{
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = source};
    require(epoll_ctl(relay->poller, EPOLL_CTL_ADD, descriptor, &wanted), "watch a rank's output");
}

static output_relay *start(int destination, int most_sources, size_t longest_held)
{
    output_relay *relay = allocate(1, sizeof *relay);
    relay->destination.descriptor = destination;
    relay->longest_held = longest_held;
    relay->prompt_time = NEVER;
    relay->sources = allocate(most_sources, sizeof(line_source));
    relay->poller = require(epoll_create1(EPOLL_CLOEXEC), "watch the ranks' output");
    relay->bell = require(eventfd(0, EFD_CLOEXEC), "watch the ranks' output");
    sem_init(&relay->caught_up, false, 0);
    sem_init(&relay->source_ended, false, 0);
    watch(relay, relay->bell, NULL);
    child_start_thread(run, relay);
    return relay;
}

output_relay *relay_start(int destination, int most_sources)
{
    return start(destination, most_sources, weft_max(HELD_BYTES / most_sources, CHUNK_BYTES));
}

output_relay *relay_start_for_one(int destination)
{
    return start(destination, 1, 0);
}

static void add_source(output_relay *relay, line_source added)
{
    require(fcntl(added.descriptor, F_SETFL, O_NONBLOCK), "watch a rank's output");
    line_source *source = &relay->sources[relay->source_count];
    *source = added;
    source->file.descriptor = added.output.file;
    source->prompt_time = NEVER;
    relay->source_count++;
    watch(relay, source->descriptor, source);
}

void relay_add(output_relay *relay, int descriptor, rank_output output)
{
    add_source(relay, (line_source){.descriptor = descriptor, .output = output});
}

void relay_add_launcher(output_relay *relay, int descriptor, remote_output *filter, bool has_events)
{
    add_source(relay, (line_source){.descriptor = descriptor,
                                    .output.file = -1,
                                    .filter = filter,
                                    .is_launcher = true,
                                    .has_events = has_events});
}

void relay_await_end(output_relay *relay, int64_t deadline)
{
    const struct timespec limit = weft_timespec(deadline * WEFT_MILLISECOND);
    TEMP_FAILURE_RETRY(sem_clockwait(&relay->source_ended, WEFT_CLOCK, &limit));
}

int relay_catch_up(output_relay *relay)
{
    require(eventfd_write(relay->bell, 1), "pass on the rank's output");
    while (sem_wait(&relay->caught_up) < 0) {
    }
    return relay->reported_error;
}

void relay_finish(output_relay *relay, const char *last_line)
{
    relay->last_line = last_line ? require_memory(strdup(last_line)) : NULL;
    relay->finishing = true;
    require(eventfd_write(relay->bell, 1), "finish the ranks' output");
}
