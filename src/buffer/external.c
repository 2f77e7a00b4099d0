/* The processor converts from a window on one buffer to a window on the other, and each window
 * moves on with a single copy. So a device sees a few long copies, whatever the type. */
#include "buffer/external.h"

#include "buffer/scratch.h"
#include "datatype/external.h"
#include "datatype/signature.h"

enum {
    WINDOW_BYTES = 256 * 1024
};

typedef struct {
    const weft_buffer *whole;
    bool external;
    weft_buffer host;
    size_t start;  /* where `host` begins in `whole` */
    size_t length; /* how much of `host` stands for a part of `whole` */
    size_t used;   /* how much of that has been converted */
} window;

typedef struct {
    weft_conversion *convert;
    window in;
    window out;
} converter;

static int open_window(weft_scratch **scratch, window *view)
{
    const weft_buffer like = weft_bytes(NULL, weft_min(view->whole->bytes, WINDOW_BYTES));
    return weft_scratch_new(scratch, &like, &view->host);
}

/* Moves a window past what has been converted, and returns what it then stands for. */
static weft_buffer slide(window *view)
{
    view->start += view->used;
    view->used = 0;
    const weft_buffer part = weft_slice(*view->whole, view->start, view->host.bytes);
    view->length = part.bytes;
    return part;
}

static int refill(window *in)
{
    const weft_buffer part = slide(in);
    return weft_buffer_copy(&in->host, &part);
}

static int drain(window *out)
{
    const weft_buffer converted = weft_slice(out->host, 0, out->used);
    const weft_buffer part = weft_slice(*out->whole, out->start, out->used);
    slide(out);
    return weft_buffer_copy(&part, &converted);
}

static size_t width_in(const window *view, const weft_datatype *basic)
{
    return view->external ? basic->external_size : basic->size;
}

static size_t room_in(const window *view, const weft_datatype *basic)
{
    return (view->length - view->used) / width_in(view, basic);
}

static void *take(window *view, const weft_datatype *basic, size_t count)
{
    void *address = weft_dense_address(&view->host, view->used);
    view->used += count * width_in(view, basic);
    return address;
}

static int convert_stretch(void *context, const weft_datatype *basic, size_t count)
{
    converter *work = context;
    window *in = &work->in;
    window *out = &work->out;
    while (count > 0) {
        if (room_in(in, basic) == 0) {
            WEFT_TRY(refill(in));
        }
        if (room_in(out, basic) == 0) {
            WEFT_TRY(drain(out));
        }
        const size_t batch = weft_min(count, weft_min(room_in(in, basic), room_in(out, basic)));
        WEFT_TRY(work->convert(basic, batch, take(in, basic, batch), take(out, basic, batch)));
        count -= batch;
    }
    return MPI_SUCCESS;
}

static int convert_through(weft_scratch **scratch, converter *work, const weft_buffer *data)
{
    WEFT_TRY(open_window(scratch, &work->in));
    WEFT_TRY(open_window(scratch, &work->out));
    slide(&work->out);
    WEFT_TRY(weft_signature_visit(data->type, data->offset, data->bytes, convert_stretch, work));
    return drain(&work->out);
}

static int convert(converter work, const weft_buffer *data)
{
    weft_scratch *scratch = NULL;
    const int error = data->bytes > 0 ? convert_through(&scratch, &work, data) : MPI_SUCCESS;
    weft_scratch_free(scratch);
    return error;
}

int weft_buffer_to_external(const weft_buffer *external, const weft_buffer *data)
{
    const converter work = {
        weft_to_external, {.whole = data}, {.whole = external, .external = true}};
    return convert(work, data);
}

int weft_buffer_from_external(const weft_buffer *data, const weft_buffer *external)
{
    const converter work = {
        weft_from_external, {.whole = external, .external = true}, {.whole = data}};
    return convert(work, data);
}
