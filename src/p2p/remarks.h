/* Puts an idle rank's state into words, for its notice. */
#pragma once

#include "core/notice.h"
#include "p2p/idle.h"

/* Replaces the notice's remarks: what `first` and the idlers after it wait for, the messages that
 * came nearest to being received, and some of the other transfers that are under way. */
void weft_remarks_make(weft_notice *notice, const weft_idler *first);

/* Adds one that is worded in a single way, if there is room. */
void weft_remark_add(weft_notice *notice, weft_topic topic, const char *text);

/* What a report calls a communicator. It is not plain text yet. */
weft_phrase weft_comm_text(const weft_comm *comm);
