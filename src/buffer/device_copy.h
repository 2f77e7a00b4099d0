/* Copies that have a device on one side, or on both. */
#pragma once

#include "buffer/buffer.h"

/* weft_buffer_copy, for such buffers. */
WEFT_NOINLINE int weft_copy_with_device(const weft_buffer *to, const weft_buffer *from);

/* Starts to copy all of `from`, which is not empty, as weft_device_start does. One side is on a
 * device, and the other is plain bytes that are pinned, or imported to that device. */
int weft_copy_start(const weft_buffer *to, const weft_buffer *from, weft_done *done, void *owner);
