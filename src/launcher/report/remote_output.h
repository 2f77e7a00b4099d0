/* Turns one stream of the other launcher's output into what the ranks wrote, and takes the
 * monitors' event lines (event_line.h) out of it. */
#pragma once

#include "base/base.h"

typedef struct {
    bool from_srun;
    bool tagged; /* whether the user wants each line to begin with its rank */
    bool is_stderr;
} output_format;

typedef struct remote_output remote_output;

remote_output *remote_output_new(output_format format);

/* Takes the next `*length` bytes, or 0 at the stream's end. Returns the text that is now ready,
 * which lasts until the next call, and sets `*length` to its length. */
const char *remote_output_filter(remote_output *self, const char *text, size_t *length);
