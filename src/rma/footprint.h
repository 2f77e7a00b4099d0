/* Footprints: the bytes of a target's memory that some unfinished accesses read and write.
 *
 * A footprint may cover more than its accesses touch, so it may cause a needless wait, but it never
 * misses a conflict. All zeros is an empty one. */
#pragma once

#include "rma/window.h"

/* What one access does: its first to its last byte, as addresses in the target. */
typedef struct {
    weft_span span;
    bool writes;
} weft_touch;

static inline weft_touch weft_touch_of(const void *base, weft_span span, bool writes)
{
    return (weft_touch){{(intptr_t)base + span.low, (intptr_t)base + span.high}, writes};
}

/* A set that would need more spans than this becomes one, which covers the gaps too. */
enum {
    WEFT_MOST_SPANS = 1024
};

typedef struct {
    weft_span *spans; /* in order, with gaps between them */
    size_t count;     /* Setting it to 0 empties the set. */
    size_t capacity;
} weft_span_set;

typedef struct {
    weft_span_set read;
    weft_span_set written;
} weft_footprint;

int weft_footprint_add(weft_footprint *footprint, weft_touch touch);

/* Whether an access has a byte in common with one of the footprint's, and either of them writes. */
bool weft_footprint_conflicts(const weft_footprint *footprint, weft_touch touch);

static inline bool weft_footprint_is_empty(const weft_footprint *footprint)
{
    return footprint->read.count == 0 && footprint->written.count == 0;
}

static inline void weft_footprint_clear(weft_footprint *footprint)
{
    footprint->read.count = 0;
    footprint->written.count = 0;
}

void weft_footprint_free(const weft_footprint *footprint);
