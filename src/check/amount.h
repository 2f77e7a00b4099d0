/* Amounts of data, reduced to what two ranks need to compare them. */
#pragma once

#include "base/plain.h"
#include "buffer/buffer.h"

typedef struct {
    uint64_t bytes;
    uint64_t signature; /* a hash of the basic types, in order */
    uint64_t untyped;   /* whether any is MPI_BYTE or MPI_PACKED */
} weft_amount;

/* Of the first `bytes` of a type's packed stream. Basic types that are stored alike, such as
 * MPI_INT and MPI_INT32_T, count as one. */
weft_amount weft_amount_of(const weft_datatype *type, size_t bytes);

static inline bool weft_amounts_agree(weft_amount a, weft_amount b)
{
    return a.bytes == b.bytes && (a.untyped || b.untyped || a.signature == b.signature);
}

/* Such as `4 x MPI_INT`, or `1 x "particle" (3 MPI_DOUBLE, MPI_INT)`. */
weft_phrase weft_amount_text(const weft_buffer *buffer);
