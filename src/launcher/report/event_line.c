#include "launcher/report/event_line.h"

#include "base/hash.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK "\036weft-report "

/* Writes an event's line, and returns its length. The last number is a checksum: srun can join
 * the start of one rank's line to the rest of another's, which must not make a different event. */
static int format(char text[LONGEST_EVENT_LINE], job_event event)
{
    const int length =
        snprintf(text, LONGEST_EVENT_LINE, MARK "%d %d %d ", event.kind, event.rank, event.value);
    const unsigned checksum = (unsigned)weft_hash_text(text);
    return length + snprintf(text + length, LONGEST_EVENT_LINE - length, "%08x\n", checksum);
}

/* srun cuts its input anywhere when it is unbuffered or its reader is slow. So a second copy
 * follows, and one of the two arrives whole. */
void event_line_send(event_kind kind, int rank, int value)
{
    char line[LONGEST_EVENT_LINE];
    format(line, (job_event){kind, rank, value});
    char text[3 * LONGEST_EVENT_LINE];
    const int length = sprintf(text, EVENT_LINE_BREAK "%s%s", line, line);
    /* The program shares the pipe, and may have made it nonblocking. */
    while (write(STDERR_FILENO, text, length) < 0 && (errno == EAGAIN || errno == EINTR)) {
        poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
    }
}

/* Reads what runs from a mark to the end of its line. Returns whether that is an event. */
static bool parse(const char *mark, size_t length, job_event *event)
{
    char text[LONGEST_EVENT_LINE] = "";
    memcpy(text, mark, weft_min(length, sizeof text - 1));
    char *rest = text + strlen(MARK);
    event->kind = (event_kind)strtol(rest, &rest, 10);
    event->rank = (int)strtol(rest, &rest, 10);
    event->value = (int)strtol(rest, &rest, 10);
    return (size_t)format(text, *event) == length && memcmp(text, mark, length) == 0;
}

size_t event_line_extract(const char *line, size_t length)
{
    const size_t searched = weft_min(length, LONGEST_EVENT_LINE);
    const char *mark = memrchr(line + length - searched, MARK[0], searched);
    if (!mark) {
        return length;
    }
    const size_t marked = line + length - mark;
    job_event event;
    if (parse(mark, marked, &event)) {
        event_post(event.kind, event.rank, event.value);
        return length - marked;
    }
    const bool is_break =
        marked == strlen(EVENT_LINE_BREAK) && memcmp(mark, EVENT_LINE_BREAK, marked) == 0;
    return is_break ? length - marked : length;
}
