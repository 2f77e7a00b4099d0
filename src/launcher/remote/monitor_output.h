/* The flags for the ranks' output, on other hosts. The other launcher carries bytes but may not say
 * whose they are, so a rank's monitor puts the prefixes in, merges the streams and writes the
 * rank's files. Without such flags the rank writes to the launcher itself, and this does nothing.
 */
#pragma once

#include "launcher/program.h"

/* Before the monitor forks. Quits if a file cannot be made. */
void monitor_output_open(const job_output *wanted, rank_place place);

/* In the monitor: starts the threads that copy the output. */
void monitor_output_start(void);

/* In the process that becomes the rank: takes its stdout and stderr. */
void monitor_output_attach(void);

/* In the monitor, once the rank has ended: gives what it has left running, such as a filter of its
 * output, until the deadline to finish writing. */
void monitor_output_await_end(int64_t deadline);

/* In the monitor: waits until all that the rank has written so far has been passed on. Returns the
 * errno with which some was lost, or 0. */
int monitor_output_catch_up(void);
