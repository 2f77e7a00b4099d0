/* Giving up, and the helpers that give up instead of failing. It is safe at any moment: on its
 * way out, the supervisor ends whatever it has started. */
#pragma once

#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>

/* mpirun's own exit statuses, which follow the shell and timeout(1). */
enum {
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_TIMED_OUT = 124,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128, /* plus the signal's number */
};

/* Prints "mpirun: " and the message as one line on stderr, and exits. */
_Noreturn void quit(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints a warning in the same form, unless --quiet has set `warnings_are_off`. */
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
extern bool warnings_are_off;

/* Printed between "mpirun: " and the message, such as "rank 3 on node12: ". */
extern const char *quit_context;

/* Returns a system call's result, unless it is negative. `action` completes "cannot ...". */
int require(int result, const char *action);

/* Returns a new allocation, unless it is NULL. */
void *require_memory(void *memory) __attribute__((returns_nonnull));

/* Returns `count` zeroed items. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns the array with room for one item after its `count`. It must have come from this function,
 * one item at a time, or be NULL. */
void *make_room(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* format_text and format_list return a new string. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *format_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* A stream whose text is a new string in `*text` once it is closed. */
FILE *open_text(char **text);
