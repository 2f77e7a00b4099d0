/* Reductions on buffers. The buffers of one call have one type and the same number of whole
 * elements. The left operand is the one from the lower ranks. */
#pragma once

#include "buffer/buffer.h"
#include "op/op.h"

/* An operation as it applies to one type. It outlives the operation's handle. */
typedef struct weft_reduction {
    weft_kernel *kernel; /* A user's operation has `function` or `function_c` instead. */
    MPI_User_function *function;
    MPI_User_function_c *function_c;
    weft_operation operation; /* the kernel's, for a device */
} weft_reduction;

typedef enum {
    WEFT_LEFT,
    WEFT_RIGHT,
} weft_side;

static inline int weft_reduction_of(const weft_op *op, const weft_datatype *type,
                                    weft_reduction *made)
{
    *made = (weft_reduction){NULL, op->function, op->function_c, op->operation};
    return op->name ? weft_op_kernel(op, type, &made->kernel) : MPI_SUCCESS;
}

/* The base address of one of a buffer's elements. */
static inline void *weft_element(const weft_buffer *buffer, size_t index)
{
    const weft_datatype *type = buffer->type;
    return (void *)((uintptr_t)buffer->base + (buffer->offset / type->size + index) * type->extent);
}

/* out = left op right. `out` may be `right`. It may be `left` if the reduction has a kernel. Each
 * may be in any memory, and a user's operation is given copies on the host. */
int weft_buffer_reduce(const weft_reduction *reduction, const weft_buffer *out,
                       const weft_buffer *left, const weft_buffer *right);

/* Combines data with an operand piece by piece as it arrives, so that it is never stored. */
typedef struct {
    weft_kernel *kernel;
    const void *operand;
    weft_side side; /* of what arrives */
} weft_combiner;

static inline bool weft_can_combine(const weft_reduction *reduction, const weft_buffer *out,
                                    const weft_buffer *operand)
{
    return reduction->kernel && weft_is_plain_memory(operand) && !out->device;
}

static inline weft_combiner weft_combiner_of(const weft_reduction *reduction,
                                             const weft_buffer *operand, weft_side side)
{
    return (weft_combiner){reduction->kernel, weft_dense_address(operand, 0), side};
}

/* As weft_buffer_write, but what is written is `in` combined with the operand. */
static inline void weft_buffer_combine(const weft_combiner *combiner, const weft_buffer *to,
                                       size_t offset, size_t length, const void *in)
{
    const void *operand = (const char *)combiner->operand + offset;
    const bool left = combiner->side == WEFT_LEFT;
    combiner->kernel(weft_dense_address(to, offset), left ? in : operand, left ? operand : in,
                     length / to->type->size);
}
