/* The files that people type for mpirun: host files, rank files and files of programs. */
#pragma once

#include "base/base.h"

typedef struct {
    const char *path;
    int line; /* the number of the line that was taken last */
    char *rest;
} text_file;

/* Reads a file, which may be a pipe, or quits. `kind` is such as "host file", and `remedy` says
 * what to do if it has more than `mebibytes`. */
text_file text_file_read(const char *path, const char *kind, int mebibytes, const char *remedy);

/* The next line, without its end or a byte order mark, or NULL. It is the caller's to change. */
char *text_file_next_line(text_file *file);

/* Quits over a mistake, with a message that begins with the file and the line. */
_Noreturn void text_file_refuse(const text_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Puts "?" for each byte that is not printable. This shows a character that looks like a blank, and
 * keeps others from the terminal. */
char *make_printable(char *text);

/* Leaves one space between words and no other blanks, and none beside one of the `joiners`. With
 * "=", "slots = 4" is one word. */
void close_gaps(char *text, const char *joiners);
