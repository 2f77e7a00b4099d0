/* Copies many ranks' output to one destination, in whole lines.
 *
 * Each relay is a thread. A slow reader therefore holds back the ranks that write to it, as it
 * would any program, and never the supervisor. */
#pragma once

#include "launcher/report/rank_output.h"
#include "launcher/report/remote_output.h"

typedef struct output_relay output_relay;

/* Starts a relay to `destination`, for at most `most_sources` sources. */
output_relay *relay_start(int destination, int most_sources);

/* Starts a relay for one source, which holds nothing back. */
output_relay *relay_start_for_one(int destination);

/* Hands over a descriptor from which a rank's output can be read. */
void relay_add(output_relay *relay, int descriptor, rank_output output);

/* As relay_add, for another launcher's output, which goes through `filter` unless that is NULL. It
 * is still read after the destination's reader has left, and unless it `has_events` from the
 * monitors, much more of it then brings an EVENT_READER_LEFT. */
void relay_add_launcher(output_relay *relay, int descriptor, remote_output *filter,
                        bool has_events);

/* Waits until a source has no writer left and has been read to its end, or until the deadline. */
void relay_await_end(output_relay *relay, int64_t deadline);

/* Waits until the relay has read what its sources' pipes hold now, and written what it may. Returns
 * the errno of a write that has failed, or 0. */
int relay_catch_up(output_relay *relay);

/* Asks the relay to copy what is left and then `last_line`, if that is not NULL, and to post
 * EVENT_OUTPUT_ENDED. Never waits. */
void relay_finish(output_relay *relay, const char *last_line);
