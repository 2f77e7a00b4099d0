/* The end of a line that has not come yet is normally waited for. Two kinds of line are begun
 * without it: a prompt from rank 0, and one too long to hold. Other sources then wait for that line
 * to end, though not for ever, since its rank may be waiting for theirs. */
#include "launcher/report/relay.h"

#include "launcher/clock.h"
#include "launcher/event.h"
#include "launcher/quit.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 << 10,
    HELD_BYTES = 16 << 20, /* for the unfinished lines of all sources together */
    STDIO_BLOCK_BYTES = 4096,
    PROMPT_MILLISECONDS = 50,
    PATIENCE_MILLISECONDS = 2000,
};

typedef struct {
    int descriptor; /* -1 once it has ended */
    int rank;
    remote_output *filter; /* or NULL */
    bool has_events;
    char *held; /* read, but not yet written */
    size_t held_length;
    int64_t prompt_time; /* when to write what is held as it is, or NEVER */
} line_source;

struct output_relay {
    int destination;
    bool tag_lines;
    size_t longest_held;
    int poller;
    int finish_bell;
    line_source *sources;
    atomic_int source_count;         /* Publishes each source to the relay's thread. */
    _Atomic(const char *) last_line; /* Publishes its text. */
    line_source *open_line;          /* whose line the destination is in the middle of */
    int error;                       /* of the first write that failed; no more are tried */
    size_t staged_length;
    char staged[CHUNK_BYTES];
};

static void flush(output_relay *relay)
{
    size_t done = 0;
    while (done < relay->staged_length && !relay->error) {
        const ssize_t written =
            write(relay->destination, relay->staged + done, relay->staged_length - done);
        if (written >= 0) {
            done += written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = relay->destination, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            relay->error = errno;
        }
    }
    relay->staged_length = 0;
}

static void stage(output_relay *relay, const char *text, size_t length)
{
    while (length > 0) {
        if (relay->staged_length == CHUNK_BYTES) {
            flush(relay);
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
    if (relay->open_line) {
        stage(relay, "\n", 1);
        relay->open_line = NULL;
    }
}

/* Writes the first `length` bytes that the source holds. No other source's line may be open. */
static void write_held(output_relay *relay, line_source *source, size_t length)
{
    if (length == 0) {
        return;
    }
    char tag[16];
    const int tag_length = relay->tag_lines ? sprintf(tag, "[%d] ", source->rank) : 0;
    const char *end = source->held + length;
    for (const char *text = source->held; text < end;) {
        const char *newline = relay->tag_lines ? memchr(text, '\n', end - text) : NULL;
        const char *next = newline ? newline + 1 : end;
        if (!relay->open_line) {
            stage(relay, tag, tag_length);
        }
        stage(relay, text, next - text);
        relay->open_line = next[-1] == '\n' ? NULL : source;
        text = next;
    }
    flush(relay);
    source->held_length -= length;
    memmove(source->held, end, source->held_length);
}

static void end_source(output_relay *relay, line_source *source)
{
    /* A rank between fork and exec holds a copy, so closing alone would not stop the polling. */
    epoll_ctl(relay->poller, EPOLL_CTL_DEL, source->descriptor, NULL);
    close(source->descriptor);
    source->descriptor = -1;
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
    const size_t before = source->held_length;
    hold(source, chunk, length);
    const char *newline = memrchr(source->held + before, '\n', source->held_length - before);

    /* A whole number of blocks is stdio emptying a full buffer, not a program asking a question. */
    if (source->rank != 0 || length % STDIO_BLOCK_BYTES == 0) {
        source->prompt_time = NEVER;
    } else if (source->prompt_time == NEVER || newline) {
        source->prompt_time = clock_now() + PROMPT_MILLISECONDS;
    }

    if (newline) {
        return newline + 1 - source->held;
    }
    const bool begun = relay->open_line == source;
    return begun || source->held_length > relay->longest_held ? source->held_length : 0;
}

/* Copies the rest of the open line, if it comes in time, and otherwise breaks it. */
static void complete_open_line(output_relay *relay)
{
    line_source *source = relay->open_line;
    int64_t patience = PATIENCE_MILLISECONDS;
    while (relay->open_line && source->descriptor >= 0 && patience > 0 && relay->error != EPIPE) {
        const int64_t start = clock_now();
        poll(&(struct pollfd){.fd = source->descriptor, .events = POLLIN}, 1, (int)patience);
        patience -= clock_now() - start;
        write_held(relay, source, read_more(relay, source));
    }
    break_open_line(relay);
}

static void write_in_turn(output_relay *relay, line_source *source, size_t length)
{
    if (length > 0 && relay->open_line && relay->open_line != source) {
        complete_open_line(relay);
    }
    write_held(relay, source, length);
}

static void copy_some(output_relay *relay, line_source *source)
{
    const size_t ready = source->descriptor >= 0 ? read_more(relay, source) : 0;
    write_in_turn(relay, source, ready);
    /* The rank then meets SIGPIPE, as it would if it wrote to the vanished reader itself. */
    if (ready > 0 && source->descriptor >= 0 && relay->error == EPIPE && !source->has_events) {
        end_source(relay, source);
    }
}

/* Writes the prompts that are due. Returns when the next one will be. */
static int64_t show_prompts(output_relay *relay)
{
    int64_t next = NEVER;
    const int count = relay->source_count;
    for (int index = 0; index < count && relay->sources[index].rank == 0; index++) {
        line_source *source = &relay->sources[index];
        if (source->prompt_time <= clock_now()) {
            source->prompt_time = NEVER;
            write_in_turn(relay, source, source->held_length);
        }
        next = clock_earlier(next, source->prompt_time);
    }
    return next;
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
            } else {
                finishing = true;
            }
        }
    }
    for (int index = 0; index < relay->source_count; index++) {
        copy_remainder(relay, &relay->sources[index]);
    }
    const char *last_line = relay->last_line;
    if (last_line) {
        break_open_line(relay);
        stage(relay, last_line, strlen(last_line));
        flush(relay);
    }
    event_post(EVENT_OUTPUT_ENDED, 0, relay->error);
    return NULL;
}

static void watch(output_relay *relay, int descriptor, line_source *source)
{
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = source};
    require(epoll_ctl(relay->poller, EPOLL_CTL_ADD, descriptor, &wanted), "watch a rank's output");
}

output_relay *relay_start(int destination, int most_sources, bool tag_lines)
{
    output_relay *relay = allocate(1, sizeof *relay);
    relay->destination = destination;
    relay->tag_lines = tag_lines;
    relay->longest_held = weft_max(HELD_BYTES / most_sources, CHUNK_BYTES);
    relay->sources = allocate(most_sources, sizeof(line_source));
    relay->poller = require(epoll_create1(EPOLL_CLOEXEC), "watch the ranks' output");
    relay->finish_bell = require(eventfd(0, EFD_CLOEXEC), "watch the ranks' output");
    watch(relay, relay->finish_bell, NULL);

    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, relay);
    require(errno ? -1 : 0, "start a thread");
    pthread_detach(thread);
    return relay;
}

static void add_source(output_relay *relay, line_source added)
{
    require(fcntl(added.descriptor, F_SETFL, O_NONBLOCK), "watch a rank's output");
    line_source *source = &relay->sources[relay->source_count];
    *source = added;
    source->prompt_time = NEVER;
    relay->source_count++;
    watch(relay, source->descriptor, source);
}

void relay_add(output_relay *relay, int descriptor, int rank)
{
    add_source(relay, (line_source){.descriptor = descriptor, .rank = rank});
}

void relay_add_launcher(output_relay *relay, int descriptor, remote_output *filter, bool has_events)
{
    add_source(relay,
               (line_source){.descriptor = descriptor, .filter = filter, .has_events = has_events});
}

void relay_finish(output_relay *relay, const char *last_line)
{
    relay->last_line = last_line ? require_memory(strdup(last_line)) : NULL;
    require(eventfd_write(relay->finish_bell, 1), "finish the ranks' output");
}
