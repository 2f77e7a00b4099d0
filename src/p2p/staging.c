#include "p2p/staging.h"

#include "buffer/device_copy.h"

enum {
    SEGMENT = 256 * 1024,
    SEGMENTS_AHEAD = 4,
    MOST_COPIES = 32, /* under way at once, which bounds the pinned memory that arrivals hold */
    LONGEST_DEVICE_COPY = 64 * 1024 * 1024,
};

static int send_copy(weft_request *send, const weft_buffer *copy)
{
    WEFT_TRY(weft_buffer_copy(copy, &send->buffer));
    weft_datatype_retain(copy->type);
    weft_datatype_release(send->buffer.type);
    send->buffer = *copy;
    return MPI_SUCCESS;
}

static int send_from_host(weft_request *send)
{
    weft_buffer copy = weft_bytes(NULL, send->buffer.bytes);
    WEFT_TRY(weft_scratch_new(&send->scratch, &copy, &copy));
    return send_copy(send, &copy);
}

static bool make_fetchable(weft_request *send)
{
    const weft_buffer *data = &send->buffer;
    if (data->type->dense && weft_device_can_export(weft_dense_address(data, 0), data->bytes)) {
        return true;
    }
    weft_buffer copy;
    return data->bytes <= LONGEST_DEVICE_COPY &&
           weft_scratch_borrow(&send->scratch, data->device, false, data->bytes, &copy) ==
               MPI_SUCCESS &&
           send_copy(send, &copy) == MPI_SUCCESS;
}

bool weft_stage_prepare(weft_request *send, weft_process to)
{
    const size_t bytes = send->buffer.bytes;
    if (bytes > WEFT_SHORT_FOR_DEVICE && weft_transport_may_fetch_device(to, send->buffer.device) &&
        make_fetchable(send)) {
        return true;
    }
    if (bytes <= SEGMENT) {
        weft_request_set_error(send, send_from_host(send));
    }
    return false;
}

/* Makes a segment for the next of `left` bytes. It has one part, which pass_segment ends. */
static int add_segment(weft_request *parent, size_t left, weft_request **segment)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    WEFT_TRY(weft_request_new(WEFT_REQUEST_PARENT, parent->comm, &nothing, 0, 0, segment));
    weft_request *fresh = *segment;
    const int error = weft_scratch_borrow(&fresh->scratch, parent->buffer.device, true,
                                          weft_min(left, SEGMENT), &fresh->buffer);
    if (error) {
        weft_request_free(fresh);
        *segment = NULL;
        return error;
    }
    weft_request_adopt(parent, fresh);
    return MPI_SUCCESS;
}

static bool is_copied(const weft_request *segment)
{
    return segment->length > 0;
}

static void on_copied(void *owner, int error)
{
    weft_request *segment = owner;
    segment->length = segment->buffer.bytes;
    weft_request_set_error(segment->parent, error);
    weft_request_part_done(segment);
}

static int start_copy(weft_request *segment, const weft_buffer *to, const weft_buffer *from)
{
    WEFT_TRY(weft_copy_start(to, from, on_copied, segment));
    segment->pending++;
    return MPI_SUCCESS;
}

static int read_ahead(weft_request *send)
{
    weft_request **place = &send->segment;
    size_t offset = send->moved - (*place ? (*place)->moved : 0);
    for (int ahead = 0; ahead < SEGMENTS_AHEAD && offset < send->length; ahead++) {
        if (!*place) {
            WEFT_TRY(add_segment(send, send->length - offset, place));
            const weft_buffer data = weft_slice(send->buffer, offset, SEGMENT);
            WEFT_TRY(start_copy(*place, &(*place)->buffer, &data));
        }
        offset += SEGMENT;
        place = &(*place)->segment;
    }
    return MPI_SUCCESS;
}

static void pass_segment(weft_request *request)
{
    weft_request *segment = request->segment;
    request->segment = segment->segment;
    weft_request_part_done(segment);
}

void weft_stage_drop(weft_request *request)
{
    while (request->segment) {
        pass_segment(request);
    }
}

bool weft_stage_send(weft_process to, const weft_header *header, weft_request *send)
{
    send->error = send->error ? send->error : read_ahead(send);
    if (send->error) {
        const weft_header failed = {.kind = WEFT_AM_FAILED};
        if (!weft_am_send_header(to, &failed, send)) {
            return false;
        }
        weft_stage_drop(send);
        send->moved = send->length;
        return true;
    }
    weft_request *segment = send->segment;
    const size_t before = segment->moved;
    if (!is_copied(segment) || !weft_am_send_packet(to, header, segment)) {
        return false;
    }
    send->moved += segment->moved - before;
    if (segment->moved == segment->length) {
        pass_segment(send);
    }
    return true;
}

static int store(weft_request *receive, size_t offset, size_t length, const char *data)
{
    const size_t total = weft_min(receive->length, receive->buffer.bytes);
    if (total <= WEFT_SHORT_FOR_DEVICE && length == total) {
        const weft_buffer arrived = weft_bytes(data, length);
        return weft_buffer_copy(&receive->buffer, &arrived);
    }
    for (size_t done = 0; done < length;) {
        if (!receive->segment) {
            /* A packet cannot be put back, and the device needs nothing of us to finish. */
            while (weft_device_works >= MOST_COPIES) {
                weft_devices_poll();
            }
            WEFT_TRY(add_segment(receive, total - offset - done, &receive->segment));
        }
        weft_request *segment = receive->segment;
        const weft_buffer *pinned = &segment->buffer;
        const size_t piece = weft_min(length - done, pinned->bytes - segment->moved);
        weft_buffer_write(pinned, segment->moved, piece, data + done);
        segment->moved += piece;
        done += piece;
        if (segment->moved == pinned->bytes) {
            const weft_buffer into =
                weft_slice(receive->buffer, offset + done - pinned->bytes, pinned->bytes);
            WEFT_TRY(start_copy(segment, &into, pinned));
            pass_segment(receive);
        }
    }
    return MPI_SUCCESS;
}

void weft_stage_store(weft_request *receive, size_t offset, size_t length, const void *data)
{
    const int error = store(receive, offset, length, data);
    if (error) {
        weft_request_set_error(receive, error);
        weft_stage_drop(receive);
        receive->buffer.bytes = 0; /* so that the rest is thrown away */
    }
}
