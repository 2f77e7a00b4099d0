#include "launcher/report.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK "\036weft-report "

enum {
    LONGEST_REPORT = 64,
    LONGEST_TAG = 256,
};

/* A report may continue a line that the program has left unfinished, and the other launcher cuts
 * a line that is too long. So a second copy follows, which is sure to have a line of its own. */
void report_send(event_kind kind, int rank, int value)
{
    char text[2 * LONGEST_REPORT];
    const int length = snprintf(text, LONGEST_REPORT, MARK "%d %d %d\n", kind, rank, value);
    memcpy(text + length, text, length);
    /* The program shares the pipe, and may have made it nonblocking. */
    while (write(STDERR_FILENO, text, 2 * length) < 0 && (errno == EAGAIN || errno == EINTR)) {
        poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
    }
}

/* Reads from a report's mark to its newline. */
static bool parse(const char *mark, const char *newline, job_event *event)
{
    long numbers[3];
    const char *text = mark + strlen(MARK);
    for (size_t index = 0; index < weft_length_of(numbers); index++) {
        char *end;
        if (text >= newline || !strchr("-0123456789", *text)) {
            return false;
        }
        numbers[index] = strtol(text, &end, 10);
        text = end + 1;
    }
    *event = (job_event){(event_kind)numbers[0], (int)numbers[1], (int)numbers[2]};
    return text == newline + 1 && event->kind != EVENT_OUTPUT_ENDED;
}

/* The length of the tag with which the other launcher has begun a line of this rank, or 0. srun
 * writes " 3: ", and prterun "[1,3]<stderr>: ". */
static size_t tag_length(const char *line, size_t length, int rank)
{
    char tag[32];
    size_t spaces = 0;
    while (spaces < length && line[spaces] == ' ') {
        spaces++;
    }
    const bool is_prterun = length > 0 && line[0] == '[';
    const size_t ending = is_prterun ? snprintf(tag, sizeof tag, ",%d]<stderr>: ", rank)
                                     : snprintf(tag, sizeof tag, "%d: ", rank);
    const char *found = memmem(line, weft_min(length, LONGEST_TAG), tag, ending);
    return found && (is_prterun || found == line + spaces) ? found + ending - line : 0;
}

/* Returns how much is left of a line that ends with a newline. */
static size_t extract_from_line(char *line, size_t length)
{
    const char *newline = line + length - 1;
    const char *mark = memmem(line, length, MARK, strlen(MARK));
    job_event event;
    if (!mark || !parse(mark, newline, &event)) {
        return length;
    }
    event_post(event.kind, event.rank, event.value);
    const size_t before = mark - line;
    const size_t tag = tag_length(line, before, event.rank);
    if (tag == 0 || tag == before) {
        return before - tag;
    }
    /* The next tag has to begin a line. */
    line[before] = '\n';
    return before + 1;
}

size_t report_extract(char *text, size_t length)
{
    if (!memchr(text, MARK[0], length)) {
        return length;
    }
    size_t kept = 0;
    for (char *line = text, *end = text + length; line < end;) {
        char *newline = memchr(line, '\n', end - line);
        char *next = newline ? newline + 1 : end;
        const size_t left = newline ? extract_from_line(line, next - line) : (size_t)(next - line);
        memmove(text + kept, line, left);
        kept += left;
        line = next;
    }
    return kept;
}
