/* Where the bytes of a packed stream lie: its runs, for those who do not copy them. */
#pragma once

#include "datatype/datatype.h"

/* `count` runs of `length` bytes, `stride` bytes apart. Without end, either is PTRDIFF_MAX. */
typedef struct {
    ptrdiff_t start;
    size_t length;
    size_t count;
    ptrdiff_t stride;
} weft_runs;

/* The runs with which the packed stream goes on from its byte `offset`. */
weft_runs weft_runs_at(const weft_layout *layout, size_t offset);

/* The entry of a list that comes after the latest run. It begins as all zeros. */
typedef struct {
    const void *list; /* a node (layout.h), or NULL if that run was not in a list */
    ptrdiff_t start;  /* of the list */
    size_t index;
    size_t offset; /* in the stream */
} weft_run_cursor;

/* As weft_runs_at, with no search if `offset` is where the cursor's latest run ended. */
weft_runs weft_runs_from(const weft_layout *layout, size_t offset, weft_run_cursor *cursor);

/* Goes through the runs of a part of the stream, in order:
 *
 *     for (weft_run_walk run = weft_walk_runs(...); weft_next_run(&run);)
 */
typedef struct {
    uintptr_t start; /* these two are the present run's */
    size_t length;
    const weft_layout *layout;
    uintptr_t base;
    size_t offset;
    size_t end;
    weft_runs ahead;
} weft_run_walk;

static inline weft_run_walk weft_walk_runs(const weft_layout *layout, const void *base,
                                           size_t offset, size_t length)
{
    return (weft_run_walk){
        .layout = layout, .base = (uintptr_t)base, .offset = offset, .end = offset + length};
}

/* Returns false at the end, which is then the walk's `offset`. */
bool weft_next_run(weft_run_walk *run);

/* The mean length of the stream's runs. */
size_t weft_mean_run(const weft_layout *layout);

/* Whether each part of one element of a committed type begins after the end of the part before it,
 * or if they `may_overlap`, no sooner than that part begins. */
bool weft_runs_ascend(const weft_datatype *type, bool may_overlap);
