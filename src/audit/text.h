/* What the auditor needs of string.h, since it has no libc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The rest of `text`, if it begins with `prefix`; or NULL. */
static inline const char *after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++) {
        if (*prefix != *text) {
            return NULL;
        }
    }
    return text;
}

/* What follows the last `part` in `text`; or NULL. */
static inline const char *after_last(const char *text, const char *part)
{
    const char *rest = NULL;
    for (; *text; text++) {
        rest = after(text, part) ?: rest;
    }
    return rest;
}

static inline bool equal(const char *text, const char *other)
{
    const char *rest = after(text, other);
    return rest && !*rest;
}

/* The end of the first item of a list that is divided by colons. */
static inline const char *item_end(const char *list)
{
    while (*list && *list != ':') {
        list++;
    }
    return list;
}

/* What does not fit is left out. */
typedef struct {
    size_t length;
    char text[4096];
} text_buffer;

/* Adds `more`, up to its terminator or to `end`. */
static inline void append_until(text_buffer *buffer, const char *more, const char *end)
{
    while (more != end && *more && buffer->length < sizeof buffer->text - 1) {
        buffer->text[buffer->length++] = *more++;
    }
    buffer->text[buffer->length] = '\0';
}

static inline const char *append(text_buffer *buffer, const char *more)
{
    append_until(buffer, more, NULL);
    return buffer->text;
}
