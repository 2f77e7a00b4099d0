#include "check/conflicts.h"

#include <stdlib.h>

enum {
    KINDS = 2 + 14 /* puts, gets and the predefined operations */
};

/* Of the touches of one kind so far: that which reaches farthest, and the same among those of the
 * other origins. Whatever conflicts with an earlier touch conflicts with one of these. */
typedef struct {
    weft_touch farthest;
    weft_touch rival; /* all zeros if there is none */
} reach;

/* Accumulates from one origin are ordered. Those from two must have one operation, or only read. */
static bool conflict(const weft_touch *earlier, const weft_touch *later)
{
    if (earlier->end <= later->start) {
        return false;
    }
    if (earlier->kind <= WEFT_TOUCH_GET || later->kind <= WEFT_TOUCH_GET) {
        return !weft_touch_only_reads(earlier) || !weft_touch_only_reads(later);
    }
    return earlier->origin != later->origin && earlier->kind != later->kind &&
           !weft_touch_only_reads(earlier) && !weft_touch_only_reads(later);
}

static void extend(reach *kind, const weft_touch *next)
{
    const bool same_origin = next->origin == kind->farthest.origin;
    if (next->end > kind->farthest.end) {
        kind->rival = same_origin ? kind->rival : kind->farthest;
        kind->farthest = *next;
    } else if (!same_origin && next->end > kind->rival.end) {
        kind->rival = *next;
    }
}

static int by_start(const void *a, const void *b)
{
    const weft_touch *first = a;
    const weft_touch *second = b;
    return first->start != second->start ? (first->start > second->start ? 1 : -1)
                                         : first->origin - second->origin;
}

bool weft_find_conflict(weft_touch *touches, size_t count, weft_touch found[2])
{
    if (count < 2) {
        return false;
    }
    qsort(touches, count, sizeof *touches, by_start);
    reach kinds[KINDS] = {0};
    size_t seen = 0;
    for (const weft_touch *next = touches; next < touches + count; next++) {
        size_t own = seen;
        for (size_t i = 0; i < seen; i++) {
            found[0] = conflict(&kinds[i].farthest, next) ? kinds[i].farthest : kinds[i].rival;
            found[1] = *next;
            if (conflict(&found[0], next)) {
                return true;
            }
            own = kinds[i].farthest.kind == next->kind ? i : own;
        }
        extend(&kinds[own], next);
        seen += own == seen;
    }
    return false;
}
