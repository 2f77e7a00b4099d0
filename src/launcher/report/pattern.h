/* Patterns, which give a rank the name of its file or the start of its lines.
 *
 * %r is the rank, %R the same with as many digits as the number of ranks has, %h its host, %p the
 * host's number in the job, %g the job's number, which is 0, %t the seconds since the rank began,
 * %T the date and time, and %% a percent sign. */
#pragma once

#include "base/base.h"

#define PATTERN_TAG "[%r] "

typedef struct {
    int rank;
    int size;
    int host;
    int64_t start; /* from clock_now */
} pattern_values;

/* pattern_check and pattern_check_file quit if the value of `flag` is not a pattern for a line, or
 * for a file. */
void pattern_check(const char *flag, const char *pattern);
void pattern_check_file(const char *flag, const char *pattern);

/* Whether it gives each rank a text of its own. */
bool pattern_has_rank(const char *pattern);

/* Returns a new pattern that gives exactly the text. */
char *pattern_quote(const char *text);

/* Returns the text as a new string. */
char *pattern_fill(const char *pattern, const pattern_values *values);
