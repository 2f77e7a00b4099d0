/* Checks an access against its window and its epoch, and sends it on its way. */
#include "base/error.h"
#include "rma/epochs.h"
#include "rma/origin.h"
#include "rma/regions.h"

#include <inttypes.h>

/* Returns false if that overflows. */
static inline bool find_span(const weft_buffer *target, weft_span *span)
{
    const weft_datatype *type = target->type;
    span->low = type->true_lb;
    if (weft_likely(type->dense)) {
        return !__builtin_add_overflow(span->low, target->bytes, &span->high);
    }
    span->high = type->true_lb + type->true_extent;
    int64_t last;
    if (__builtin_mul_overflow((target->bytes - 1) / type->size, type->extent, &last)) {
        return false;
    }
    int64_t *moved = last < 0 ? &span->low : &span->high;
    return !__builtin_add_overflow(*moved, last, moved);
}

WEFT_COLD static int out_of_range(const weft_target *target, int64_t displacement, size_t bytes,
                                  const weft_span *covered)
{
    if (!covered) {
        return weft_fail(MPI_ERR_RMA_RANGE,
                         "an access of %zu bytes at target_disp %" PRId64 " overflows an address. "
                         "Check target_disp, target_count and target_datatype.",
                         bytes, displacement);
    }
    return weft_fail(
        MPI_ERR_RMA_RANGE,
        "the access covers bytes %" PRId64 " to %" PRId64 " of rank %d's window, which "
        "has %" PRId64 ". Check target_count, and that target_disp (%" PRId64
        ") is in that rank's units of %" PRId64 " bytes.",
        covered->low, covered->high - 1, target->rank, target->size, displacement, target->unit);
}

/* Gives the target its base. Only its owner can tell the range of a dynamic window. */
static inline int place(const weft_window *window, const weft_target *target, int64_t displacement,
                        weft_buffer *buffer, weft_span *span)
{
    int64_t offset;
    weft_span covered;
    if (weft_unlikely(!find_span(buffer, span) ||
                      __builtin_mul_overflow(displacement, target->unit, &offset) ||
                      __builtin_add_overflow(offset, span->low, &covered.low) ||
                      __builtin_add_overflow(offset, span->high, &covered.high))) {
        return weft_error_assume(out_of_range(target, displacement, buffer->bytes, NULL));
    }
    if (weft_unlikely(covered.low < 0 || covered.high > target->size) &&
        window->flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        const weft_span shown = covered;
        return weft_error_assume(out_of_range(target, displacement, buffer->bytes, &shown));
    }
    buffer->base = (void *)(target->base + offset);
    return MPI_SUCCESS;
}

int weft_window_locate(const weft_window *window, weft_buffer *target, weft_span span)
{
    if (window->update_locks.own) {
        return MPI_SUCCESS;
    }
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        WEFT_TRY(weft_regions_check(window, target, span));
    }
    weft_buffer first = weft_bytes((void *)((uintptr_t)target->base + span.low), target->bytes);
    WEFT_TRY(weft_buffer_locate(&first));
    target->device = first.device;
    return MPI_SUCCESS;
}

int weft_window_access(weft_window *window, int rank, int64_t displacement, weft_update *update,
                       weft_request *request)
{
    if (weft_unlikely(rank == MPI_PROC_NULL)) {
        return MPI_SUCCESS;
    }
    weft_target *target = weft_target_of(window, rank);
    WEFT_TRY(target->open ? MPI_SUCCESS : weft_window_admit(window, target));
    if (weft_unlikely(update->target.bytes == 0)) {
        return MPI_SUCCESS;
    }
    weft_span span;
    WEFT_TRY(place(window, target, displacement, &update->target, &span));
    window->stored |= !target->update_lock || (!update->atomic && update->data.bytes > 0);
    if (weft_unlikely(!target->direct || update->target.bytes >= WEFT_LONG_WORK ||
                      weft_update_is_from_device(update))) {
        return weft_endpoint_access(window, target, *update, span, request);
    }
    return weft_update_apply(update, &window->update_locks, target->update_lock);
}
