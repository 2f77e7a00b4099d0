/* Access sets: the bytes of a target's memory that some unfinished accesses read and write.
 *
 * A set may cover more than its accesses touch, so it may cause a needless wait, but it never
 * misses a conflict. All zeros is an empty one. */
#pragma once

#include "rma/window.h"

/* What one access does: its first to its last byte, as addresses in the target. */
typedef struct {
    weft_span span;
    bool writes;
} weft_footprint;

/* A set that would need more spans than this becomes a single span, which covers the gaps too. */
enum {
    WEFT_MOST_SPANS = 1024
};

typedef struct {
    weft_span *spans; /* in order, with gaps between them */
    size_t count;
    size_t capacity;
} weft_span_set;

typedef struct {
    weft_span_set read;
    weft_span_set written;
} weft_access_set;

int weft_access_set_add(weft_access_set *accesses, weft_footprint footprint);

/* Whether an access has a byte in common with one of the set's, and either of them writes. */
bool weft_access_set_conflicts(const weft_access_set *accesses, weft_footprint footprint);

static inline bool weft_access_set_is_empty(const weft_access_set *accesses)
{
    return accesses->read.count == 0 && accesses->written.count == 0;
}

/* Forgets the reads, and the writes too if asked. */
static inline void weft_access_set_clear(weft_access_set *accesses, bool writes_too)
{
    accesses->read.count = 0;
    accesses->written.count = writes_too ? 0 : accesses->written.count;
}

void weft_access_set_free(const weft_access_set *accesses);
