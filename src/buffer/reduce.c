#include "buffer/reduce.h"

#include "core/handle.h"

#include <limits.h>

static void *element(const weft_buffer *buffer, size_t index)
{
    const weft_datatype *type = buffer->type;
    return (void *)((uintptr_t)buffer->base + (buffer->offset / type->size + index) * type->extent);
}

/* The function may change what its last two arguments point to, so it is given copies. */
WEFT_APART static void call_user(const weft_reduction *reduction, const weft_buffer *in,
                                 const weft_buffer *inout, size_t count)
{
    /* A type that was freed in use needs a handle again, if one can be had. */
    uint32_t loan = 0;
    if (!in->type->handle) {
        weft_handle_new(WEFT_KIND_DATATYPE, in->type, &loan);
    }
    const size_t most = reduction->function ? INT_MAX : count;
    for (size_t done = 0; done < count; done += most) {
        MPI_Datatype type = loan ? (MPI_Datatype)(uintptr_t)loan : in->type->handle;
        if (reduction->function) {
            int length = (int)weft_min(count - done, most);
            reduction->function(element(in, done), element(inout, done), &length, &type);
        } else {
            MPI_Count length = (MPI_Count)count;
            reduction->function_c(element(in, done), element(inout, done), &length, &type);
        }
    }
    if (loan) {
        weft_handle_free(loan);
    }
}

int weft_buffer_reduce(const weft_reduction *reduction, const weft_buffer *out,
                       const weft_buffer *left, const weft_buffer *right)
{
    if (out->bytes == 0) {
        return MPI_SUCCESS;
    }
    const size_t count = out->bytes / out->type->size;
    if (reduction->kernel) {
        reduction->kernel(element(out, 0), element(left, 0), element(right, 0), count);
    } else {
        weft_buffer_copy(out, right);
        call_user(reduction, left, out, count);
    }
    return MPI_SUCCESS;
}
