/* Copies of plain host memory, of the kinds that messages need. The two sides never overlap. */
#pragma once

#include "datatype/moves.h"

void weft_move_long(void *to, const void *from, size_t length);

/* memcpy, with no call for short lengths. The addresses may be null if the length is 0. */
static inline void weft_move(void *to, const void *from, size_t length)
{
    if (length > 32) {
        weft_move_long(to, from, length);
    } else if (length > 0) {
        weft_move_run((uintptr_t)to, (uintptr_t)from, length);
    }
}

enum {
    WEFT_CLAIMED_AHEAD = 2048
};

/* Copies to lines that other cores may hold, claiming each a little ahead, and so some past the
 * end. */
void weft_move_claiming(void *to, const void *from, size_t length);

/* Copies past the cache, where the processor can. The bytes are ordered before later stores only by
 * weft_move_fence. */
WEFT_NOINLINE void weft_move_streaming(void *to, const void *from, size_t length);
void weft_move_fence(void);
