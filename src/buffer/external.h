/* Converting whole buffers to and from external32, wherever they live.
 *
 * `data` is a whole number of elements, and `external` is weft_external_bytes of it long. */
#pragma once

#include "buffer/buffer.h"

static inline size_t weft_external_bytes(const weft_buffer *data)
{
    return data->bytes ? data->bytes / data->type->size * data->type->external_size : 0;
}

int weft_buffer_to_external(const weft_buffer *external, const weft_buffer *data);
int weft_buffer_from_external(const weft_buffer *data, const weft_buffer *external);
