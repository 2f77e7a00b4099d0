/* Errors that carry their message.
 *
 * Inner code returns MPI_SUCCESS or an error code, which is an int that stands for a class and a
 * message. Only src/api calls error handlers, and it adds the rank and the name of the call. A
 * message says what was wrong, with the value, and then what to do:
 *
 *     return weft_fail(MPI_ERR_COUNT, "count is %d. Pass a count of 0 or more.", count);
 */
#pragma once

#include "base/base.h"

#include <stdlib.h>

WEFT_COLD int weft_error_new(int error_class, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Tells the compiler and the analyser that a new error is never MPI_SUCCESS. The analyser would not
 * look into a function that is called from deep down. */
#define weft_error_assume(code) ((code) ?: (__builtin_unreachable(), MPI_ERR_INTERN))

/* Makes an error code from a class and a printf-style message. */
#define weft_fail(...) weft_error_assume(weft_error_new(__VA_ARGS__))

/* The error for an allocation of `bytes` that failed. */
#define weft_fail_memory(bytes)                                                         \
    weft_fail(MPI_ERR_NO_MEM,                                                           \
              "cannot allocate %zu bytes. Free some memory, or raise the job's limit.", \
              (size_t)(bytes))

/* Points `pointer` at `count` zeroed items, which may be none, or else makes it NULL and gives that
 * error. It is an expression, as in WEFT_TRY(WEFT_ALLOCATE(ranks, size)). */
#define WEFT_ALLOCATE(pointer, count)                            \
    (((pointer) = calloc(weft_max(count, 1), sizeof *(pointer))) \
         ? MPI_SUCCESS                                           \
         : weft_fail_memory((count) * sizeof *(pointer)))

/* For work that goes on after an error. */
static inline void weft_keep_first(int *first, int error)
{
    *first = *first ? *first : error;
}

/* The class of a code, or -1 if neither Weft nor the program has made such a code. */
int weft_error_class(int code);

/* The code's own message while it is among the most recent, and otherwise its class's. Later
 * errors write over it, unless the caller holds the lasting lock. */
const char *weft_error_message(int code);

/* The standard's name for the code's class, such as "MPI_ERR_RANK". */
const char *weft_error_name(int code);

/* Puts `prefix` before the code's message, unless it has been given one already. Returns false if
 * the code has no message of its own. */
bool weft_error_introduce(int code, const char *prefix);
