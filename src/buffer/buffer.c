#include "buffer/buffer.h"

#include "buffer/pipeline.h"

/* Small enough to stay in the first-level cache between its writing and its reading. */
enum {
    BOUNCE_BYTES = 8192
};

void weft_buffer_stream(const weft_buffer *from, size_t offset, size_t length, void *out)
{
    if (from->type->dense) {
        weft_move_streaming(out, weft_dense_address(from, offset), length);
    } else {
        _Alignas(WEFT_CACHE_LINE) char bounce[BOUNCE_BYTES];
        for (size_t done = 0; done < length; done += sizeof bounce) {
            const size_t piece = weft_min(length - done, sizeof bounce);
            weft_buffer_read(from, offset + done, piece, bounce);
            weft_move_streaming((char *)out + done, bounce, piece);
        }
    }
}

WEFT_NOINLINE static void copy_through_bounce(const weft_buffer *to, const weft_buffer *from)
{
    _Alignas(WEFT_CACHE_LINE) char bounce[BOUNCE_BYTES];
    for (size_t done = 0; done < from->bytes; done += sizeof bounce) {
        const size_t piece = weft_min(from->bytes - done, sizeof bounce);
        weft_buffer_read(from, done, piece, bounce);
        weft_buffer_write(to, done, piece, bounce);
    }
}

int weft_buffer_copy(const weft_buffer *to, const weft_buffer *from)
{
    if (weft_same_place(to, from)) {
        return MPI_SUCCESS;
    }
    if (weft_unlikely(to->device || from->device)) {
        return weft_pipeline_copy(to, from, NULL, NULL);
    }
    if (from->type->dense) {
        weft_buffer_write(to, 0, from->bytes, weft_dense_address(from, 0));
    } else if (to->type->dense) {
        weft_buffer_read(from, 0, from->bytes, weft_dense_address(to, 0));
    } else {
        copy_through_bounce(to, from);
    }
    return MPI_SUCCESS;
}
