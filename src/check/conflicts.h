/* Finding two one-sided accesses to one target whose order matters. */
#pragma once

#include "base/base.h"

/* A touch's kind is a put or a get, or else the handle of its accumulate's predefined operation. */
enum {
    WEFT_TOUCH_PUT,
    WEFT_TOUCH_GET,
};

/* An access to bytes [start, end) of a window. */
typedef struct {
    uint64_t start;
    uint64_t end;
    int origin;
    uint16_t kind;
    uint16_t caller; /* among its origin's */
} weft_touch;

static inline bool weft_touch_only_reads(const weft_touch *touch)
{
    return touch->kind == WEFT_TOUCH_GET || touch->kind == (uintptr_t)MPI_NO_OP;
}

/* Sorts the touches, and returns whether it has `found` two that conflict. */
bool weft_find_conflict(weft_touch *touches, size_t count, weft_touch found[2]);
