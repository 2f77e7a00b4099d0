/* Copies many ranks' output to one destination, in whole lines.
 *
 * Each relay is a thread. A slow reader therefore holds back the ranks that write to it, as it
 * would any program, and never the supervisor. */
#pragma once

#include "core/base.h"

typedef struct output_relay output_relay;

/* Changes text in place before it is copied, and returns its new length, which is no greater. */
typedef size_t output_filter(char *text, size_t length);

/* Starts a relay to `destination`, for at most `most_sources` sources. `filter` may be NULL. */
output_relay *relay_start(int destination, int most_sources, bool tag_lines, output_filter *filter);

/* Hands over a descriptor from which a rank's output can be read. Rank 0's come first. */
void relay_add(output_relay *relay, int descriptor, int rank);

/* Asks the relay to copy what is left and then `last_line`, if that is not NULL, and to post
 * EVENT_OUTPUT_ENDED. Never waits. */
void relay_finish(output_relay *relay, const char *last_line);
