/* PMI-1's messages, which are lines of KEY=VALUE words on a stream socket. Flux's RFC 13 describes
 * the protocol. */
#pragma once

#include "base/base.h"

enum {
    WEFT_PMI_LINE_BYTES = 1024, /* the most that Slurm reads of a request, with its newline */
};

/* A line without its newline. Slurm's PMI_process_mapping can be longer still, and is then cut. */
typedef struct {
    char text[4 * WEFT_PMI_LINE_BYTES];
} weft_pmi_message;

typedef struct {
    int descriptor;
    size_t begin; /* of what has been read and not yet taken */
    size_t end;
    char bytes[WEFT_PMI_LINE_BYTES];
} weft_pmi_stream;

/* Sends a line and its newline in one write, as Slurm needs. Returns whether it could. */
bool weft_pmi_send(int descriptor, const char *line);

/* Waits for a line that is not blank. Returns false at the stream's end, or when nothing has come
 * for `milliseconds`, which may be -1. */
bool weft_pmi_receive(weft_pmi_stream *stream, int milliseconds, weft_pmi_message *message);

/* Copies the value of a word to `value`, which is left empty if there is no such word. */
const char *weft_pmi_field(const weft_pmi_message *message, const char *key,
                           weft_pmi_message *value);

/* The value of a word as a number, or -1. */
int weft_pmi_field_number(const weft_pmi_message *message, const char *key);

/* Whether the message has cmd=`command`. */
bool weft_pmi_is(const weft_pmi_message *message, const char *command);

/* Whether a reply says that the request has failed. */
bool weft_pmi_is_refusal(const weft_pmi_message *reply);
