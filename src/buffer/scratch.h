/* Temporary buffers. Freed ones are kept for a while, because fresh pages cost more than the
 * reductions that fill them. */
#pragma once

#include "buffer/buffer.h"

/* A chain of allocations that are freed together. NULL is an empty chain. */
typedef struct weft_scratch weft_scratch;

/* Adds to `chain` a buffer of `bytes` packed bytes, a whole number of elements, laid out as an
 * array of `type` is. */
int weft_scratch_new(weft_scratch **chain, weft_datatype *type, size_t bytes, weft_buffer *made);
void weft_scratch_free(weft_scratch *chain);

/* Gives back what has been kept. */
void weft_scratch_stop(void);
