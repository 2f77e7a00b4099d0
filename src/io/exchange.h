/* The rounds of a two-phase collective access.
 *
 * The file is cut into aligned windows of one size, which are dealt out in turn to a few ranks, the
 * *aggregators*. A round covers one window of each, from the first window that any rank still
 * needs. The ranks trade what lies in those, and an aggregator reads or writes its window in one
 * call.
 *
 * A rank takes into a round only what its buffers can describe, and an aggregator serves one rank
 * at a time. So memory is bounded by the window's size, whatever the views, and however they
 * overlap. */
#pragma once

#include "coll/plan.h"
#include "io/access.h"
#include "io/combs.h"

/* The position that a rank needs when it needs none. */
#define WEFT_FINISHED INT64_MAX

typedef struct weft_exchange weft_exchange;

/* Readies the file's exchange for an access, and gives the first position that this rank needs. */
int weft_exchange_begin(weft_access *access, int64_t *needed);

/* A round is two recorded plans. Errors go to the access. In the first, each rank tells the others
 * what it has in the windows from that of position `first` on. */
void weft_exchange_offer(weft_plan *plan, weft_exchange *exchange, int64_t first);

/* The second moves the data. Returns the next round's `first`, which is WEFT_FINISHED if there is
 * nothing left or some rank has failed. */
int64_t weft_exchange_trade(weft_plan *plan, weft_exchange *exchange);

/* Accepts NULL. */
void weft_exchange_free(weft_exchange *exchange);
