/* Launching the kernels that are embedded in the library.
 *
 * A launch needs the context of `kernels` to be current, and only queues the kernel on `stream`.
 * Every address must be one that the context's device can reach: its own memory, mapped or pinned.
 */
#pragma once

#include "cuda/device.h"
#include "cuda/driver.h"

/* The module and the layouts that one context holds. NULL until the first launch there. */
typedef struct weft_kernels weft_kernels;

/* Packs, unpacks or reduces, with the host's results. The type may be freed once that has ended. */
int weft_launch(weft_kernels **kernels, CUstream stream, const weft_device_op *op);

/* Makes no driver call unless the context is `alive`, and then it must be current and idle. */
void weft_kernels_free(weft_kernels *kernels, bool alive);
