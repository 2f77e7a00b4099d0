/* How the ranks of one host are grouped, so that few cache lines leave an L3 cache or a socket, and
 * no flag has many readers. Every rank makes the same hierarchy by itself. */
#pragma once

#include "runtime/hardware.h"

enum {
    WEFT_MOST_LEVELS = 31
};

/* Nested aligned subtrees, which are all that a reduction may combine on their own. At level l,
 * each subtree of widths[l + 1] ranks combines those of widths[l]. The widths are powers of two,
 * from 1 to at least the number of ranks. */
typedef struct {
    int count;
    int64_t widths[WEFT_MOST_LEVELS + 1];
} weft_levels;

typedef struct weft_hierarchy {
    weft_levels levels;

    /* A tree for what has no order, which follows the hardware wherever the ranks are. */
    int top;
    int *parents;  /* by rank; the top's is itself */
    int *children; /* those of one rank after those of another */
    int *starts;   /* where each rank's begin in `children`, and then where the last end */
    int storage[];
} weft_hierarchy;

/* Up to so many ranks form one group, wherever they are. On a crowded host every level costs each
 * rank a turn on a core, so groups are larger. */
static inline int weft_most_in_one_group(bool crowded)
{
    return crowded ? 32 : 8;
}

/* Up to so many ranks do best to each read all the others' flags. */
static inline int weft_most_in_one_exchange(bool crowded)
{
    return crowded ? 16 : 8;
}

/* `where` has each rank's locality, or is NULL if those are not to count. The hierarchy is one
 * allocation, for free(). */
int weft_hierarchy_new(const weft_locality *where, int size, bool crowded, weft_hierarchy **made);

/* Adds levels that each join up to `radix` subtrees, until the last is at least `width` wide. */
void weft_levels_extend(weft_levels *levels, int64_t width, int radix);
