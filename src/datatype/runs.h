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

/* The mean length of the stream's runs. */
size_t weft_mean_run(const weft_layout *layout);

/* Whether each part of one element of a committed type begins after the end of the part before it,
 * or if they `may_overlap`, no sooner than that part begins. */
bool weft_runs_ascend(const weft_datatype *type, bool may_overlap);
