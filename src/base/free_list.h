/* Which ranges of a file are free: some gaps, and all that is past the last range in use.
 *
 * It holds no pointer, so ranks can share it under a lock. All zeros is a file that is all free. */
#pragma once

#include "base/base.h"

/* With more gaps than this at once, the shortest is never used again. */
enum {
    WEFT_MOST_GAPS = 4096
};

typedef struct {
    uint64_t start;
    uint64_t end;
} weft_gap;

typedef struct {
    uint64_t end;
    size_t count;
    weft_gap gaps[WEFT_MOST_GAPS + 1]; /* in order. None touches another, or `end`. */
} weft_free_list;

/* Returns the start of the first free range that is long enough. */
uint64_t weft_free_list_take(weft_free_list *list, uint64_t bytes);
void weft_free_list_give(weft_free_list *list, uint64_t start, uint64_t bytes);
