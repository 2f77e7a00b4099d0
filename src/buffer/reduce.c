#include "buffer/reduce.h"

#include "base/lock.h"
#include "buffer/scratch.h"
#include "object/checker.h"
#include "object/handle.h"

#include <limits.h>

static void *element(const weft_buffer *buffer, size_t index)
{
    const weft_datatype *type = buffer->type;
    return (void *)((uintptr_t)buffer->base + (buffer->offset / type->size + index) * type->extent);
}

/* The function may change what its last two arguments point to, so it is given copies. */
WEFT_NOINLINE static void call_user(const weft_reduction *reduction, const weft_buffer *in,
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
        const char *call = weft_callback_begin();
        if (reduction->function) {
            int length = (int)weft_min(count - done, most);
            reduction->function(element(in, done), element(inout, done), &length, &type);
        } else {
            MPI_Count length = (MPI_Count)count;
            reduction->function_c(element(in, done), element(inout, done), &length, &type);
        }
        weft_callback_end(call);
    }
    if (loan) {
        weft_handle_free(loan);
    }
}

static void reduce_on_host(const weft_reduction *reduction, const weft_buffer *out,
                           const weft_buffer *left, const weft_buffer *right)
{
    const size_t count = out->bytes / out->type->size;
    if (reduction->kernel) {
        reduction->kernel(element(out, 0), element(left, 0), element(right, 0), count);
    } else {
        weft_buffer_copy(out, right);
        if (weft_checking()) {
            weft_checker.operate(call_user, reduction, left, out, count);
        } else {
            call_user(reduction, left, out, count);
        }
    }
}

/* Replaces an operand with a copy in the memory of `device`, or of the host, unless it is there. */
static int bring(weft_scratch **scratch, weft_device *device, weft_buffer *operand)
{
    if (operand->device == device) {
        return MPI_SUCCESS;
    }
    const weft_buffer original = *operand;
    if (device) {
        const size_t span = original.bytes / original.type->size * original.type->extent;
        WEFT_TRY(weft_scratch_borrow(scratch, device, false, span, operand));
        operand->type = original.type;
        operand->bytes = original.bytes;
    } else {
        operand->device = NULL;
        WEFT_TRY(weft_scratch_new(scratch, operand, operand));
    }
    return weft_buffer_copy(operand, &original);
}

static int reduce_anywhere(weft_scratch **scratch, const weft_reduction *reduction,
                           const weft_buffer *out, weft_buffer left, weft_buffer right)
{
    const bool has_kernel = reduction->kernel && weft_device_can_reduce(out->type->number);
    weft_device *device = has_kernel ? out->device : NULL;
    WEFT_TRY(bring(scratch, device, &left));
    WEFT_TRY(bring(scratch, device, &right));
    if (device) {
        const weft_work work = {
            .kind = WEFT_WORK_REDUCE,
            .to = element(out, 0),
            .from = element(&left, 0),
            .right = element(&right, 0),
            .length = out->bytes / out->type->size,
            .type = out->type,
            .operation = reduction->operation,
        };
        return weft_device_run(device, WEFT_INWARD, &work);
    }
    weft_buffer result = *out;
    if (result.device) {
        result.device = NULL;
        WEFT_TRY(weft_scratch_new(scratch, &result, &result));
    }
    reduce_on_host(reduction, &result, &left, &right);
    return weft_buffer_copy(out, &result);
}

WEFT_NOINLINE static int reduce_with_device(const weft_reduction *reduction, const weft_buffer *out,
                                            const weft_buffer *left, const weft_buffer *right)
{
    weft_scratch *scratch = NULL;
    const int error = reduce_anywhere(&scratch, reduction, out, *left, *right);
    weft_scratch_free(scratch);
    return error;
}

int weft_buffer_reduce(const weft_reduction *reduction, const weft_buffer *out,
                       const weft_buffer *left, const weft_buffer *right)
{
    if (out->bytes == 0) {
        return MPI_SUCCESS;
    }
    if (weft_unlikely(out->device || left->device || right->device)) {
        return reduce_with_device(reduction, out, left, right);
    }
    reduce_on_host(reduction, out, left, right);
    return MPI_SUCCESS;
}
