#include "buffer/device_copy.h"

#include "buffer/scratch.h"

enum {
    PINNED_PIECE = 2 * 1024 * 1024,
    DEVICE_PIECE = 32 * 1024 * 1024,
};

/* The one piece of work that makes a copy of which at least one side is dense. */
static weft_work work_for(const weft_buffer *to, const weft_buffer *from)
{
    weft_work work = {.kind = WEFT_WORK_COPY, .length = from->bytes};
    const weft_buffer *scattered = !from->type->dense ? from : !to->type->dense ? to : NULL;
    if (scattered) {
        work.kind = scattered == from ? WEFT_WORK_PACK : WEFT_WORK_UNPACK;
        work.type = scattered->type;
        work.offset = scattered->offset;
    }
    work.to = scattered == to ? to->base : weft_dense_address(to, 0);
    work.from = scattered == from ? from->base : weft_dense_address(from, 0);
    work.source = to->device && to->device != from->device ? from->device : NULL;
    return work;
}

static weft_device *worker_for(const weft_buffer *to, const weft_buffer *from)
{
    return to->device ? to->device : from->device;
}

static weft_lane lane_for(const weft_buffer *to)
{
    return to->device ? WEFT_INWARD : WEFT_OUTWARD;
}

int weft_copy_start(const weft_buffer *to, const weft_buffer *from, weft_done *done, void *owner)
{
    const weft_work work = work_for(to, from);
    return weft_device_start(worker_for(to, from), lane_for(to), &work, done, owner);
}

static int copy_in_one_step(const weft_buffer *to, const weft_buffer *from)
{
    if (!to->device && !from->device) {
        return weft_buffer_copy(to, from);
    }
    const weft_work work = work_for(to, from);
    return weft_device_run(worker_for(to, from), lane_for(to), &work);
}

/* Through plain bytes that both sides can reach. */
static int copy_in_two_steps(const weft_buffer *to, const weft_buffer *from)
{
    const bool pinned = to->device != from->device;
    const size_t piece = weft_min(from->bytes, pinned ? PINNED_PIECE : DEVICE_PIECE);
    weft_scratch *scratch = NULL;
    weft_buffer middle;
    int error = weft_scratch_borrow(&scratch, worker_for(to, from), pinned, piece, &middle);
    for (size_t done = 0; !error && done < from->bytes; done += piece) {
        const weft_buffer source = weft_slice(*from, done, piece);
        const weft_buffer target = weft_slice(*to, done, source.bytes);
        middle.bytes = source.bytes;
        error = copy_in_one_step(&middle, &source);
        error = error ? error : copy_in_one_step(&target, &middle);
    }
    weft_scratch_free(scratch);
    return error;
}

int weft_copy_with_device(const weft_buffer *to, const weft_buffer *from)
{
    if (from->bytes == 0) {
        return MPI_SUCCESS;
    }
    const int dense_sides = to->type->dense + from->type->dense;
    if (dense_sides == 2 || (dense_sides == 1 && to->device == from->device)) {
        return copy_in_one_step(to, from);
    }
    return copy_in_two_steps(to, from);
}
