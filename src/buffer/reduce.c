#include "buffer/reduce.h"

#include "base/lock.h"
#include "buffer/pipeline.h"
#include "object/abi.h"
#include "object/checker.h"
#include "object/handle.h"

#include <limits.h>

/* The function may change what its last two arguments point to, so it is given copies. */
WEFT_NOINLINE static void call_user(const weft_reduction *reduction, const weft_buffer *in,
                                    const weft_buffer *inout, size_t count)
{
    /* A type that was freed in use needs a handle again, if one can be had. */
    uint32_t temporary = 0;
    if (!in->type->handle) {
        weft_handle_new(WEFT_KIND_DATATYPE, in->type, &temporary);
    }
    const size_t most = reduction->function ? INT_MAX : count;
    for (size_t done = 0; done < count; done += most) {
        MPI_Datatype type = temporary ? (MPI_Datatype)(uintptr_t)temporary : in->type->handle;
        const char *call = weft_callback_begin();
        if (reduction->function) {
            weft_program_abi.call_op(reduction->function, weft_element(in, done),
                                     weft_element(inout, done), (int)weft_min(count - done, most),
                                     type);
        } else {
            MPI_Count length = (MPI_Count)count;
            type = weft_program_abi.handle_out(type);
            reduction->function_c(weft_element(in, done), weft_element(inout, done), &length,
                                  &type);
        }
        weft_callback_end(call);
    }
    if (temporary) {
        weft_handle_free(temporary);
    }
}

static void reduce_on_host(const weft_reduction *reduction, const weft_buffer *out,
                           const weft_buffer *left, const weft_buffer *right)
{
    const size_t count = out->bytes / out->type->size;
    if (reduction->kernel) {
        reduction->kernel(weft_element(out, 0), weft_element(left, 0), weft_element(right, 0),
                          count);
    } else {
        weft_buffer_copy(out, right);
        if (weft_checking()) {
            weft_checker.operate(call_user, reduction, left, out, count);
        } else {
            call_user(reduction, left, out, count);
        }
    }
}

int weft_buffer_reduce(const weft_reduction *reduction, const weft_buffer *out,
                       const weft_buffer *left, const weft_buffer *right)
{
    if (out->bytes == 0) {
        return MPI_SUCCESS;
    }
    if (weft_unlikely(out->device || left->device || right->device)) {
        return weft_pipeline_reduce(reduction, out, left, right, NULL, NULL);
    }
    reduce_on_host(reduction, out, left, right);
    return MPI_SUCCESS;
}
