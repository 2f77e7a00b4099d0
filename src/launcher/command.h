/* The words of a command that mpirun runs. No shell ever sees them. */
#pragma once

#include "base/base.h"

/* Linux's limit on one word, less room for a flag's name. */
enum {
    LONGEST_WORD = 128 * 1024 - 64
};

/* Zeroed, it is empty. */
typedef struct {
    char **words; /* and then NULL */
    size_t count;
} command_line;

void command_add(command_line *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds fixed words, which the text separates with single spaces. */
void command_add_flags(command_line *command, const char *flags);

/* Returns the path of a file that holds the text and a newline, for as long as mpirun lives. */
char *command_file(const char *text);
