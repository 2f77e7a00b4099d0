/* What the flags ask to have done with one stream of one rank. */
#pragma once

#include "launcher/job.h"
#include "launcher/program.h"
#include "launcher/report/pattern.h"

typedef struct {
    pattern_values values;
    const char *prefix; /* a pattern for the start of each line, or NULL */
    int file;           /* the rank's own, or -1 */
    bool only_to_file;
} rank_output;

/* `stream` is STDOUT_FILENO or STDERR_FILENO. Makes the rank's file, if it has one, or quits. */
rank_output rank_output_open(const job_output *wanted, int stream, rank_place place);

/* Makes the one file that takes that stream of all ranks, or quits. If there is to be none, returns
 * `stream`. */
int rank_output_open_shared(const job_output *wanted, int stream);

/* How many files each rank has. */
int rank_output_count_files(const job_output *wanted);
