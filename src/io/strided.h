/* The part of a view that lies in one window on the file, as a list that can be sent to another
 * rank. Each entry is a strided run, so the list's length follows the number of strides in that
 * part, whatever the rest of the view. */
#pragma once

#include "io/view.h"

enum {
    WEFT_WIDEST_WINDOW = 1 << 30
};

/* `count` runs of `length` bytes, `stride` bytes apart, from byte `start` of the window on. */
typedef struct {
    uint32_t start;
    uint32_t length;
    uint32_t count;
    uint32_t stride;
} weft_strided;

/* What a list comes to. It is all zeros if there are none. */
typedef struct {
    uint32_t entries;
    uint32_t runs;
    uint32_t bytes;
    uint32_t low; /* the bytes of the window that they lie between */
    uint32_t high;
} weft_cut;

/* Describes the view from `offset` on, until it leaves the window, has `most` bytes or as many as
 * the window, or fills the `room` in `entries`. */
weft_cut weft_strided_cut(const weft_view *view, size_t offset, size_t most, weft_positions window,
                          weft_strided *entries, size_t room);

/* Gather and scatter copy between a window's bytes and the packed form of the entries. */
void weft_strided_gather(const weft_strided *entries, size_t count, const char *window,
                         char *packed);
void weft_strided_scatter(const weft_strided *entries, size_t count, char *window,
                          const char *packed);

/* The greatest `shift` for which every run begins and ends at a multiple of 2^shift bytes. */
int weft_strided_shift(const weft_strided *entries, size_t count);

/* A window's marks are a bit for each 2^shift bytes. This sets those that the entries cover. */
void weft_strided_mark(const weft_strided *entries, size_t count, int shift, uint64_t *marks);

/* The first of marks [from, end) that is `set` or not, or else `end`. */
size_t weft_marks_find(const uint64_t *marks, size_t from, size_t end, bool set);
