/* Makes a user's text safe to print: a name, a path or a symbol. */
#pragma once

#include "base/base.h"

/* A short text that is passed by value, so that a call may stand among printf's arguments:
 *
 *     fprintf(stderr, "on %s", weft_plain(weft_comm_name(comm)).text);
 */
typedef struct {
    char text[256];
} weft_phrase;

/* Makes a phrase as printf would. What does not fit is dropped. */
weft_phrase weft_phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `text`, with \xNN for each byte that is neither printable ASCII nor part of a UTF-8 character
 * that is no control. One that is too long ends in "...". */
weft_phrase weft_plain(const char *text);
