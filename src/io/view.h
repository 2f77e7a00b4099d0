/* Views: the bytes of a file that a rank sees, which are the packed stream of its filetype.
 *
 * An *offset* here counts bytes of that stream, and a *position* counts bytes of the file. */
#pragma once

#include "datatype/runs.h"
#include "io/representation.h"

/* No position is greater, so that sums of a few do not overflow. */
#define WEFT_LAST_POSITION ((int64_t)1 << 61)

/* A sum of two places or amounts that stops just past that limit, where every access is refused. */
static inline int64_t weft_moved_on(int64_t place, int64_t amount)
{
    return (int64_t)weft_min((size_t)place + (size_t)amount, WEFT_LAST_POSITION + 1);
}

/* Positions [start, end). */
typedef struct {
    int64_t start;
    int64_t end;
} weft_positions;

typedef struct {
    int64_t displacement;
    weft_datatype *etype;    /* as the program gave it */
    weft_datatype *filetype; /* as the program gave it */
    const weft_representation *form;
    weft_datatype *tile; /* the filetype as it is stored */
    size_t etype_bytes;  /* as it is stored, and at least 1 */
} weft_view;

/* The types are committed. Their parts may overlap only if the file is `read_only`. */
int weft_view_new(int64_t displacement, weft_datatype *etype, weft_datatype *filetype,
                  const char *datarep, bool read_only, weft_view *made);

/* Does nothing to one that is all zeros. */
void weft_view_free(weft_view *view);

/* Finds the offset of an etype, and checks that `bytes` from there on have positions. */
int weft_view_offset(const weft_view *view, int64_t etypes, size_t bytes, size_t *offset);

/* The runs with which the view goes on from an offset, as positions. */
static inline weft_runs weft_view_runs(const weft_view *view, size_t offset)
{
    weft_runs runs = weft_runs_at(view->tile->layout, offset);
    runs.start += view->displacement;
    return runs;
}

/* From the first to the last of some bytes, of which there is at least one. */
weft_positions weft_view_span(const weft_view *view, size_t offset, size_t bytes);

int weft_view_position(const weft_view *view, int64_t etypes, int64_t *position);

/* The first etype that begins at or after the end of a file of this size. */
int64_t weft_view_end(const weft_view *view, int64_t size);
