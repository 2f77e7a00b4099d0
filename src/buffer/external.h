/* Converting whole buffers to and from external32, wherever they live.
 *
 * `data` begins and ends between basic elements, and `external` is as long as they come to. */
#pragma once

#include "buffer/buffer.h"

/* For a whole number of the type's elements. */
static inline size_t weft_external_bytes(const weft_buffer *data)
{
    return data->bytes ? data->bytes / data->type->size * data->type->external_size : 0;
}

int weft_buffer_to_external(const weft_buffer *external, const weft_buffer *data);
int weft_buffer_from_external(const weft_buffer *data, const weft_buffer *external);
