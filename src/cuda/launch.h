/* Launching the kernels that are embedded in the library.
 *
 * Each call needs the context of `kernels` to be current, and only queues work on `stream`. Every
 * address must be one that the context's device can reach: its own memory, mapped or pinned. */
#pragma once

#include "cuda/driver.h"
#include "op/kernels.h"

/* The module and the layouts that one context holds. NULL until the first launch there. */
typedef struct weft_kernels weft_kernels;

/* As weft_pack and weft_unpack. The type may be freed once the work has finished. */
int weft_launch_pack(weft_kernels **kernels, CUstream stream, const weft_datatype *type,
                     const void *base, size_t offset, size_t length, void *out);
int weft_launch_unpack(weft_kernels **kernels, CUstream stream, const weft_datatype *type,
                       void *base, size_t offset, size_t length, const void *in);

/* Whether a device has the arithmetic for a number. It needs no context. */
bool weft_launch_can_reduce(weft_number number);

/* As a weft_kernel, with the same bits. */
int weft_launch_reduce(weft_kernels **kernels, CUstream stream, weft_number number,
                       weft_operation operation, void *out, const void *left, const void *right,
                       size_t count);

/* Makes no driver call unless the context is `alive`, and then it must be current and idle. */
void weft_kernels_free(weft_kernels *kernels, bool alive);
