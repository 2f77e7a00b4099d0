/* Counters that rank 0 of a file holds, and that any of its ranks can add to atomically.
 *
 * They lie in a window segment, which a rank of the same host maps when it first needs it. Any
 * other rank sends an active message, which rank 0 answers as it makes progress. A window would do
 * the same, but making one costs every rank an exchange, and few programs use these counters.
 *
 *   COUNTER_ADD (amount) ->   <- COUNTER_REPLY (the value before), in the order of the questions */
#pragma once

#include "engine/request.h"
#include "transport/shm/window_segment.h"

#include <stdatomic.h>

enum {
    WEFT_COUNTERS = 2
};

typedef struct {
    _Atomic int64_t *values;                 /* NULL unless this rank has them in its memory */
    _Atomic int64_t unshared[WEFT_COUNTERS]; /* stand in for the segment if there is none */
    weft_window_segment segment;             /* has no bytes unless this rank may map it */
    weft_request *serving; /* is never complete, so that the background thread answers too */
    weft_list questions;   /* of this rank's threads, the oldest first */
} weft_counters;

/* What the ranks take the greatest of when they open the file. */
enum {
    WEFT_COUNTERS_PLACE, /* of the segment, or -1 if there is none */
    WEFT_COUNTERS_OUT_OF_REACH,
    WEFT_COUNTERS_FINDINGS
};

struct weft_file;

/* The two local halves of opening. The counters begin as zeros. */
void weft_counters_offer(struct weft_file *file, int64_t findings[WEFT_COUNTERS_FINDINGS]);
void weft_counters_accept(struct weft_file *file, const int64_t findings[WEFT_COUNTERS_FINDINGS]);

/* Once no rank uses them any more. It accepts counters that are all zeros. */
void weft_counters_free(struct weft_file *file);

/* Adds to one as weft_moved_on does, and gives the value before. */
int weft_counter_add(struct weft_file *file, int which, int64_t amount, int64_t *before);

/* For a counter that no rank uses before the next collective step. Only rank 0's call counts. */
void weft_counter_clear(struct weft_file *file, int which);
