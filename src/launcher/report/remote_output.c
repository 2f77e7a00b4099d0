#include "launcher/report/remote_output.h"

#include "launcher/quit.h"
#include "launcher/report/event_line.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLURM_PIECE_BYTES = 1024, /* after which Slurm cuts a line */
    BREAK_BYTES = sizeof EVENT_LINE_BREAK - 1,
    SURE_BYTES = 3, /* of an EVENT_LINE_BREAK; fewer may well be a program's own data */
    LONGEST_TAG = 320,
};

typedef struct {
    char *bytes;
    size_t length;
    size_t room;
} text_buffer;

typedef struct {
    unsigned job;
    unsigned rank;
    text_buffer text;
} rank_line;

struct remote_output {
    output_format format;
    text_buffer input; /* the start of the launcher's next line */
    text_buffer ready;

    size_t column;               /* how much of srun's line has been passed on already */
    int cut_breaks[BREAK_BYTES]; /* how many await their rest, by the length of their start */

    void *lines;           /* a search tree with each rank's unfinished line under prterun */
    char run[LONGEST_TAG]; /* how this prterun's tags begin, once one has come */
    rank_line *current;    /* whose text the rest of prterun's line continues, or NULL */
    rank_line *bar;        /* whose unfinished line has been passed on, or NULL */
};

static void append(text_buffer *buffer, const char *text, size_t length)
{
    if (buffer->length + length >= buffer->room) {
        buffer->room = 2 * (buffer->length + length) + 1;
        buffer->bytes = require_memory(realloc(buffer->bytes, buffer->room));
    }
    memcpy(buffer->bytes + buffer->length, text, length);
    buffer->length += length;
}

/* srun passes on a long line in pieces, between which other ranks' output may come. An event starts
 * a line, so only its EVENT_LINE_BREAK is cut. Returns the piece's length without the start of one.
 */
static size_t drop_break_start(remote_output *self, const char *piece, size_t length)
{
    for (size_t part = 1; part < BREAK_BYTES && part <= length; part++) {
        if (memcmp(piece + length - part, EVENT_LINE_BREAK, part) == 0) {
            self->cut_breaks[part]++;
            return part < SURE_BYTES ? length : length - part;
        }
    }
    return length;
}

static bool take_break_rest(remote_output *self, const char *piece, size_t length)
{
    const size_t part = BREAK_BYTES - length;
    if (length >= BREAK_BYTES || self->cut_breaks[part] == 0 ||
        memcmp(piece, &EVENT_LINE_BREAK[part], length) != 0) {
        return false;
    }
    self->cut_breaks[part]--;
    return true;
}

static void take_plain_srun_line(remote_output *self, const char *line, size_t length)
{
    length = event_line_extract(line, length);
    size_t piece = SLURM_PIECE_BYTES - self->column % SLURM_PIECE_BYTES;
    for (; length >= piece; piece = SLURM_PIECE_BYTES) {
        append(&self->ready, line, drop_break_start(self, line, piece));
        line += piece;
        length -= piece;
    }
    if (length > 0 && !take_break_rest(self, line, length)) {
        append(&self->ready, line, length);
    }
    self->column = 0;
}

/* Each piece is a line of its own, which begins like " 3: ". */
static void take_labelled_srun_line(remote_output *self, const char *line, size_t length)
{
    const char *colon = memmem(line, length, ": ", 2);
    const size_t label = colon ? colon + 2 - line : 0;
    const char *piece = line + label;
    size_t left = length - label;
    if (left == SLURM_PIECE_BYTES + 1) {
        left = drop_break_start(self, piece, SLURM_PIECE_BYTES);
    } else {
        left = take_break_rest(self, piece, left) ? 0 : event_line_extract(piece, left);
    }
    if (left > 0) {
        append(&self->ready, line, label + left);
        append(&self->ready, "\n", piece[left - 1] != '\n');
    }
}

static int compare_lines(const void *a, const void *b)
{
    const rank_line *first = a;
    const rank_line *second = b;
    const uint64_t keys[] = {(uint64_t)first->job << 32 | first->rank,
                             (uint64_t)second->job << 32 | second->rank};
    return (keys[0] > keys[1]) - (keys[0] < keys[1]);
}

/* Reads a tag such as "[prterun-node1-4711@1,3]<stdout>: ", and returns its length, or 0. The name
 * has prterun's host and process number, so a program's own text is not taken for a tag. */
static size_t read_tag(remote_output *self, const char *text, size_t length, rank_line *key)
{
    const size_t known = strlen(self->run);
    if (length < known || memcmp(text, self->run, known) != 0) {
        return 0;
    }
    char tag[LONGEST_TAG] = "";
    memcpy(tag, text, weft_min(length, sizeof tag - 1));
    const size_t name = strcspn(tag, "@ ");
    if (tag[name] != '@') {
        return 0;
    }
    char *rest;
    key->job = strtoul(tag + name + 1, &rest, 10);
    key->rank = strtoul(rest + (*rest == ','), &rest, 10);
    static const char output[] = "]<stdout>: ";
    if (strncmp(rest, output, strlen(output)) != 0 &&
        strncmp(rest, "]<stderr>: ", strlen(output)) != 0) {
        return 0;
    }
    memcpy(self->run, tag, name + 1);
    return rest + strlen(output) - tag;
}

static rank_line *find_line(remote_output *self, const rank_line *key)
{
    rank_line **found = require_memory(tsearch(key, &self->lines, compare_lines));
    if (*found == key) {
        *found = allocate(1, sizeof *key);
        **found = *key;
    }
    return *found;
}

/* Ends a progress bar's line, unless the text that comes next continues it. */
static void break_bar(remote_output *self, const rank_line *next)
{
    if (self->bar && self->bar != next) {
        append(&self->ready, "\n", 1);
        self->bar = NULL;
    }
}

static void pass_text_on(remote_output *self, rank_line *line)
{
    text_buffer *text = &line->text;
    if (text->length == 0) {
        return;
    }
    break_bar(self, line);
    if (self->format.tagged && !self->bar) {
        char tag[64];
        append(&self->ready, tag,
               sprintf(tag, "[%u,%u]<std%s>: ", line->job, line->rank,
                       self->format.is_stderr ? "err" : "out"));
    }
    append(&self->ready, text->bytes, text->length);
    self->bar = text->bytes[text->length - 1] == '\n' ? NULL : line;
    text->length = 0;
}

/* A line with a carriage return is a progress bar, which waits only if it may hold an event. */
static bool is_ready(const remote_output *self, const rank_line *line, size_t added)
{
    const text_buffer *text = &line->text;
    if (text->length == 0 || text->bytes[text->length - 1] == '\n') {
        return true;
    }
    const size_t searched = weft_min(added, text->length);
    const size_t tail = weft_min(text->length, LONGEST_EVENT_LINE);
    return (self->bar == line || memchr(text->bytes + text->length - searched, '\r', searched)) &&
           !memchr(text->bytes + text->length - tail, EVENT_LINE_BREAK[0], tail);
}

/* Text without a tag, for which `line` is NULL, is prterun's own. */
static void add_piece(remote_output *self, rank_line *line, const char *piece, size_t length)
{
    if (!line) {
        length = event_line_extract(piece, length);
        if (length > 0) {
            break_bar(self, NULL);
        }
        append(&self->ready, piece, length);
        return;
    }
    text_buffer *text = &line->text;
    append(text, piece, length);
    text->length = event_line_extract(text->bytes, text->length);
    if (is_ready(self, line, length)) {
        pass_text_on(self, line);
    }
}

/* Most versions of PMIx join an unfinished line to the next text of another rank, or of the other
 * stream. So prterun is told to join nothing and to tag each piece, and lines are joined here. */
static void take_prterun_line(remote_output *self, const char *piece, size_t length)
{
    const char *end = piece + length;
    rank_line *line = self->current;
    for (const char *next = piece; (next = memchr(next, '[', end - next));) {
        rank_line key = {0};
        const size_t tag = read_tag(self, next, end - next, &key);
        if (tag > 0) {
            add_piece(self, line, piece, next - piece);
            line = find_line(self, &key);
            piece = next + tag;
        }
        next += weft_max(tag, 1);
    }
    add_piece(self, line, piece, end - piece);
    self->current = length > 0 && end[-1] == '\n' ? NULL : line;
}

/* Takes the start of a line that may hold a progress bar, up to what may be the start of a tag. */
static void take_prterun_bar(remote_output *self, const char *added, size_t added_length)
{
    text_buffer *input = &self->input;
    rank_line key;
    const bool has_owner = read_tag(self, input->bytes, input->length, &key) || self->current;
    if (!has_owner || !(self->bar || memchr(added, '\r', added_length))) {
        return;
    }
    size_t length = input->length;
    const char *last = memrchr(input->bytes, '[', length);
    const size_t rest = last ? input->bytes + length - last : 0;
    if (last && rest < LONGEST_TAG &&
        memcmp(last, self->run, weft_min(rest, strlen(self->run))) == 0 &&
        !read_tag(self, last, rest, &key)) {
        length -= rest;
    }
    take_prterun_line(self, input->bytes, length);
    input->length -= length;
    memmove(input->bytes, input->bytes + length, input->length);
}

static void pass_unfinished_line_on(const void *node, VISIT visit, void *argument)
{
    remote_output *self = argument;
    if (visit == postorder || visit == leaf) {
        pass_text_on(self, *(rank_line *const *)node);
        if (self->format.tagged) {
            break_bar(self, NULL);
        }
    }
}

static void take_line(remote_output *self)
{
    const text_buffer line = self->input;
    self->input.length = 0;
    if (!self->format.from_srun) {
        take_prterun_line(self, line.bytes, line.length);
    } else if (self->format.tagged) {
        take_labelled_srun_line(self, line.bytes, line.length);
    } else {
        take_plain_srun_line(self, line.bytes, line.length);
    }
}

/* An unfinished line from srun may be a prompt, and waits only if it may hold an event. */
static void pass_prompt_on(remote_output *self)
{
    text_buffer *input = &self->input;
    if (!self->format.tagged && !memchr(input->bytes, EVENT_LINE_BREAK[0], input->length)) {
        append(&self->ready, input->bytes, input->length);
        self->column += input->length;
        input->length = 0;
    }
}

remote_output *remote_output_new(output_format format)
{
    remote_output *self = allocate(1, sizeof *self);
    self->format = format;
    append(&self->ready, "", 0);
    append(&self->input, "", 0);
    return self;
}

const char *remote_output_filter(remote_output *self, const char *text, size_t *length)
{
    self->ready.length = 0;
    for (const char *end = text + *length; text < end;) {
        const char *newline = memchr(text, '\n', end - text);
        const char *next = newline ? newline + 1 : end;
        append(&self->input, text, next - text);
        if (newline) {
            take_line(self);
        } else if (!self->format.from_srun) {
            take_prterun_bar(self, text, next - text);
        } else {
            pass_prompt_on(self);
        }
        text = next;
    }
    if (*length == 0) {
        if (self->input.length > 0) {
            take_line(self);
        }
        twalk_r(self->lines, pass_unfinished_line_on, self);
    }
    *length = self->ready.length;
    return self->ready.bytes;
}
