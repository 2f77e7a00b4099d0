/* Puts an idle rank's state into words, for its wait state. */
#pragma once

#include "diag/idle.h"
#include "diag/wait_state.h"

/* Replaces the wait state's descriptions: what `first` and the idlers after it wait for, the
 * messages that came nearest to being received, and some of the other transfers that are under way.
 */
void weft_describe_waits(weft_wait_state *wait_state, const weft_idler *first);

/* Adds one that is worded in a single way, if there is room. */
void weft_description_add(weft_wait_state *wait_state, weft_topic topic, const char *text);

/* What a report calls a communicator. It is not plain text yet. */
weft_phrase weft_comm_text(const weft_comm *comm);
