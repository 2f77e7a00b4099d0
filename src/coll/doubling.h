/* Recursive doubling in shared memory, with a radix above 2. At each level, every rank writes what
 * it has of its own subtree once, and reads one rank's slot from each sibling of that subtree. */
#pragma once

#include "coll/slots.h"

/* One level, at which the subtrees of `width` ranks in [first, end) are siblings. */
typedef struct {
    int width;
    int first;
    int end;
    int own; /* the first rank of this rank's subtree */
} weft_siblings;

/* Moves to the next level, or from all zeros to the first. Returns false after the last. */
static inline bool weft_next_siblings(weft_plan *plan, weft_siblings *level)
{
    const bool is_flat = plan->size <= weft_most_in_one_exchange(plan->crowded);
    const int radix = is_flat ? weft_most_in_one_exchange(true) : 4;
    if (level->width > 0) {
        weft_plan_next_phase(plan);
    }
    level->width = level->width > 0 ? level->width * radix : 1;
    level->own = plan->rank & -level->width;
    level->first = plan->rank & -(level->width * radix);
    level->end = (int)weft_min(level->first + level->width * radix, plan->size);
    return level->width < plan->size;
}

static inline int weft_sibling_size(const weft_siblings *level, int sibling)
{
    return (int)weft_min(level->width, level->end - sibling);
}

/* Whose slot this rank reads in a sibling. The last may lack ranks, which others stand in for. */
static inline int weft_partner_in(const weft_plan *plan, const weft_siblings *level, int sibling)
{
    const int place = plan->rank - level->own;
    const int size = weft_sibling_size(level, sibling);
    return sibling + (place < size ? place : place % size);
}

/* Writes `data` for the ranks whose partner this one is. */
static inline void weft_write_for_siblings(weft_plan *plan, const weft_siblings *level,
                                           weft_buffer data)
{
    const int stride = weft_sibling_size(level, level->own);
    for (int sibling = level->first; sibling < level->end; sibling += level->width) {
        const int end = sibling == level->own ? 0 : sibling + weft_sibling_size(level, sibling);
        for (int rank = sibling + plan->rank - level->own; rank < end; rank += stride) {
            weft_plan_part(plan, data, rank);
        }
    }
    weft_plan_write_once(plan);
}
