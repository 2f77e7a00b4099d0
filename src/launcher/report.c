#include "launcher/report.h"

#include "core/hash.h"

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

/* Writes a report's line, and returns its length. The last number is a checksum: PMIx 5.0 can join
 * the start of one rank's line to the rest of another's, which must not make a different report. */
static int format(char text[LONGEST_REPORT], job_event event)
{
    const int length =
        snprintf(text, LONGEST_REPORT, MARK "%d %d %d ", event.kind, event.rank, event.value);
    const unsigned checksum = (unsigned)weft_hash_text(text);
    return length + snprintf(text + length, LONGEST_REPORT - length, "%08x\n", checksum);
}

/* A report may continue a line that the program has left unfinished, and the other launcher cuts
 * its input where it likes. So a second copy follows, and one of the two arrives whole. */
void report_send(event_kind kind, int rank, int value)
{
    char text[2 * LONGEST_REPORT];
    const int length = format(text, (job_event){kind, rank, value});
    memcpy(text + length, text, length);
    /* The program shares the pipe, and may have made it nonblocking. */
    while (write(STDERR_FILENO, text, 2 * length) < 0 && (errno == EAGAIN || errno == EINTR)) {
        poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
    }
}

/* Reads what runs from a mark to the end of its line. Returns whether that is a report. */
static bool parse(const char *mark, size_t length, job_event *event)
{
    char text[LONGEST_REPORT] = "";
    memcpy(text, mark, weft_min(length, sizeof text - 1));
    char *rest = text + strlen(MARK);
    event->kind = (event_kind)strtol(rest, &rest, 10);
    event->rank = (int)strtol(rest, &rest, 10);
    event->value = (int)strtol(rest, &rest, 10);
    return (size_t)format(text, *event) == length && memcmp(text, mark, length) == 0;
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
    const char *mark = memmem(line, length, MARK, strlen(MARK));
    job_event event;
    if (!mark || !parse(mark, line + length - mark, &event)) {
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
