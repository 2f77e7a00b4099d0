/* The packer's inner loops, which copy many runs of one size with moves of a fixed width.
 *
 * Addresses are integers here, since the user's base may be null and a stride may lead anywhere.
 * No byte outside a run is read or written. */
#pragma once

#include "base/base.h"

#include <string.h>

#define WEFT_SPECIALISED static inline __attribute__((always_inline))

/* One side of a grid: run (row, column) is at start + row * row_step + column * column_step. */
typedef struct {
    uintptr_t start;
    size_t column_step;
    size_t row_step;
} weft_grid;

/* Copies `rows` times `columns` runs of `size` bytes, a row at a time. */
void weft_move_grid(const weft_grid *to, const weft_grid *from, size_t size, size_t columns,
                    size_t rows);

/* Copies `count` runs of `size` bytes from memory + displacements[i] to the stream. */
void weft_move_gather(uintptr_t stream, uintptr_t memory, const ptrdiff_t *displacements,
                      size_t size, size_t count);

/* The reverse of weft_move_gather. */
void weft_move_scatter(uintptr_t stream, uintptr_t memory, const ptrdiff_t *displacements,
                       size_t size, size_t count);

/* Copies from `width` to twice `width` bytes, as two moves that may overlap. */
WEFT_SPECIALISED void weft_move_ends(uintptr_t to, uintptr_t from, size_t size, size_t width)
{
    memcpy((void *)to, (const void *)from, width);
    memcpy((void *)(to + size - width), (const void *)(from + size - width), width);
}

/* Copies one run of 1 or more bytes, with no call if it is short. */
WEFT_SPECIALISED void weft_move_run(uintptr_t to, uintptr_t from, size_t size)
{
    if (size > 64) {
        memcpy((void *)to, (const void *)from, size);
    } else if (size > 32) {
        weft_move_ends(to, from, size, 32);
    } else if (size > 16) {
        weft_move_ends(to, from, size, 16);
    } else if (size >= 8) {
        weft_move_ends(to, from, size, 8);
    } else if (size >= 4) {
        weft_move_ends(to, from, size, 4);
    } else if (size >= 2) {
        weft_move_ends(to, from, size, 2);
    } else {
        memcpy((void *)to, (const void *)from, 1);
    }
}
