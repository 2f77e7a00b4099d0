/* Copies of plain host memory, of the kinds that messages need. The two sides never overlap. */
#pragma once

#include "core/base.h"

#include <string.h>

void weft_move_long(void *to, const void *from, size_t length);

/* Copies `length` bytes, from `width` to twice that, as two moves that may overlap. */
static inline void weft_move_ends(void *to, const void *from, size_t length, size_t width)
{
    memcpy(to, from, width);
    memcpy((char *)to + length - width, (const char *)from + length - width, width);
}

/* memcpy, with no call for short lengths. The addresses may be null if the length is 0. */
static inline void weft_move(void *to, const void *from, size_t length)
{
    if (length > 32) {
        weft_move_long(to, from, length);
    } else if (length >= 16) {
        weft_move_ends(to, from, length, 16);
    } else if (length >= 8) {
        weft_move_ends(to, from, length, 8);
    } else if (length >= 4) {
        weft_move_ends(to, from, length, 4);
    } else if (length >= 2) {
        weft_move_ends(to, from, length, 2);
    } else if (length == 1) {
        memcpy(to, from, 1);
    }
}

/* Copies past the cache, where the processor can. The bytes are ordered before later stores only by
 * weft_move_fence. */
WEFT_APART void weft_move_streaming(void *to, const void *from, size_t length);
void weft_move_fence(void);
