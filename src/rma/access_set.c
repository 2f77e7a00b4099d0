#include "rma/access_set.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SPANS = 4
};

/* The index of the first span that ends at `address` or later. */
static size_t first_reaching(const weft_span_set *set, int64_t address)
{
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (set->spans[middle].high < address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static int make_room(weft_span_set *set)
{
    if (set->count == WEFT_MOST_SPANS) {
        set->spans[0].high = set->spans[set->count - 1].high;
        set->count = 1;
    }
    if (set->count < set->capacity) {
        return MPI_SUCCESS;
    }
    const size_t capacity = weft_max(2 * set->capacity, FEWEST_SPANS);
    weft_span *grown = realloc(set->spans, capacity * sizeof *grown);
    if (!grown) {
        return weft_fail_memory(capacity * sizeof *grown);
    }
    set->spans = grown;
    set->capacity = capacity;
    return MPI_SUCCESS;
}

int weft_access_set_add(weft_access_set *accesses, weft_footprint footprint)
{
    weft_span_set *set = footprint.writes ? &accesses->written : &accesses->read;
    WEFT_TRY(make_room(set));
    weft_span *spans = set->spans;
    weft_span joined = footprint.span;
    const size_t first = first_reaching(set, joined.low);
    size_t after = first;
    for (; after < set->count && spans[after].low <= joined.high; after++) {
        joined.low = spans[after].low < joined.low ? spans[after].low : joined.low;
        joined.high = spans[after].high > joined.high ? spans[after].high : joined.high;
    }
    const size_t later = set->count - after;
    memmove(&spans[first + 1], &spans[after], later * sizeof *spans);
    spans[first] = joined;
    set->count = first + 1 + later;
    return MPI_SUCCESS;
}

static bool overlaps(const weft_span_set *set, weft_span span)
{
    const size_t first = first_reaching(set, span.low + 1);
    return first < set->count && set->spans[first].low < span.high;
}

bool weft_access_set_conflicts(const weft_access_set *accesses, weft_footprint footprint)
{
    return overlaps(&accesses->written, footprint.span) ||
           (footprint.writes && overlaps(&accesses->read, footprint.span));
}

void weft_access_set_free(const weft_access_set *accesses)
{
    free(accesses->read.spans);
    free(accesses->written.spans);
}
