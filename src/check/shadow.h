/* Which addresses receives may be filling: a bit for each byte. Nothing at them is touched, so they
 * may be a device's. */
#pragma once

#include "buffer/buffer.h"

/* Flips the bit of each byte of a buffer, or of the start of a huge one. Returns the first address
 * whose bit was set, or 0. */
uintptr_t weft_shadow_flip(const weft_buffer *buffer);

void weft_shadow_start(void);
void weft_shadow_stop(void);
