/* The rounds of a two-phase collective access.
 *
 * The file is cut into aligned windows of one size, which are dealt out in turn to a few ranks, the
 * *aggregators*. A round covers one window of each, from the first window that any rank still
 * needs. The ranks exchange what lies in those, and an aggregator reads or writes its window in one
 * call.
 *
 * A rank takes into a round only what its buffers can describe, and an aggregator serves one rank
 * at a time. So memory is bounded by the window's size, whatever the views, and however they
 * overlap. */
#pragma once

#include "coll/plan.h"
#include "io/access.h"
#include "io/strided.h"

/* The position that a rank needs when it needs none. */
#define WEFT_FINISHED INT64_MAX

typedef struct weft_two_phase weft_two_phase;

/* Readies the file's buffers for an access, and gives the first position that this rank needs. */
int weft_two_phase_begin(weft_access *access, int64_t *needed);

/* A round is two recorded plans, whose errors go to the access. In this one, each rank tells the
 * others what it has in the windows from that of position `first` on. */
void weft_two_phase_describe(weft_plan *plan, weft_two_phase *state, int64_t first);

/* A round's other plan, which moves the data. Returns the next round's `first`, which is
 * WEFT_FINISHED if there is nothing left or some rank has failed. */
int64_t weft_two_phase_move(weft_plan *plan, weft_two_phase *state);

/* Once the data has moved, moves the access on, and converts what the round has read. */
void weft_two_phase_end_round(weft_two_phase *state);

/* Accepts NULL. */
void weft_two_phase_free(weft_two_phase *state);
