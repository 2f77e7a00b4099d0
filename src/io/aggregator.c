/* An aggregator's side of a round of two-phase I/O.
 *
 * The pieces of a window that lie close together are a *stretch*. It is read in one call, or
 * written in one for each part between holes. Its pieces pass through `packed` in one batch or
 * more. */
#include "io/two_phase.h"

enum {
    WIDEST_GAP = 256 * 1024,   /* that is read to save a call */
    BATCH_BYTES = 1024 * 1024, /* stay in the cache between the transfer and the window */
};

static int64_t window_start(const weft_two_phase *state)
{
    return state->aggregator.pieces.all[state->stretch_end - 1].start;
}

static void choose_stretch(weft_two_phase *state)
{
    const weft_file_pieces *pieces = &state->aggregator.pieces;
    const weft_file_piece *first = &pieces->all[state->stretch_end];
    state->low = first->cut.low;
    state->high = first->cut.high;
    state->shift = first->shift;
    for (; state->stretch_end < pieces->count; state->stretch_end++) {
        const weft_file_piece *piece = &pieces->all[state->stretch_end];
        if (piece->start != first->start || piece->cut.low > state->high + WIDEST_GAP) {
            break;
        }
        state->high = weft_max(state->high, piece->cut.high);
        state->shift = (int)weft_min(state->shift, piece->shift);
    }
}

/* Writes what the pieces have filled, and none of the bytes between. */
static void write_stretch(const weft_two_phase *state)
{
    weft_access *access = state->access;
    const int shift = state->shift;
    const size_t low = state->low >> shift;
    const size_t high = state->high >> shift;
    int error = access->error;
    weft_disk_calls_begin();
    for (size_t from = weft_marks_find(state->marks, low, high, true); from < high && !error;) {
        const size_t to = weft_marks_find(state->marks, from, high, false);
        error = weft_disk_write(&access->file->disk, window_start(state) + (int64_t)(from << shift),
                                (to - from) << shift, state->window + (from << shift));
        from = weft_marks_find(state->marks, to, high, true);
    }
    weft_disk_calls_end();
    weft_keep_first(&access->error, error);
    memset(state->marks + low / 64, 0, (high / 64 + 1 - low / 64) * sizeof(uint64_t));
}

static int read_stretch(const weft_two_phase *state)
{
    weft_disk *disk = &state->access->file->disk;
    const size_t bytes = state->high - state->low;
    size_t done;
    WEFT_TRY(weft_disk_read(disk, window_start(state) + (int64_t)state->low, bytes,
                            state->window + state->low, &done));
    if (done < bytes) {
        return weft_fail(MPI_ERR_IO,
                         "\"%.256s\" shrank while it was read. Call MPI_File_sync after writing, "
                         "and let no other program change it.",
                         disk->path);
    }
    return MPI_SUCCESS;
}

/* Takes as many of the stretch's pieces as there is room for, which is at least one. A client may
 * hold a piece back until it has the data of its earlier one, so those are in different batches. */
static void choose_batch(weft_two_phase *state)
{
    weft_io_role *aggregator = &state->aggregator;
    const size_t room = weft_min(state->window_size, BATCH_BYTES);
    size_t entries = 0;
    size_t bytes = 0;
    for (; aggregator->end < state->stretch_end; aggregator->end++) {
        const weft_file_piece *piece = &aggregator->pieces.all[aggregator->end];
        entries += piece->cut.entries;
        bytes += piece->cut.bytes;
        const bool fits = entries <= state->entry_room && bytes <= room && !piece->follows;
        if (!fits && aggregator->end > aggregator->first) {
            break;
        }
    }
}

typedef void piece_step(weft_two_phase *state, const weft_file_piece *piece, weft_strided *entries,
                        char *data);

static void for_each_in_batch(weft_two_phase *state, piece_step *step)
{
    const weft_access *access = state->access;
    const weft_io_role *aggregator = &state->aggregator;
    weft_strided *entries = aggregator->entries;
    char *packed = state->packed;
    for (size_t i = aggregator->first; i < aggregator->end; i++) {
        const weft_file_piece *piece = &aggregator->pieces.all[i];
        if (piece->in_place) {
            const size_t done = access->stream.done + piece->offset - access->offset;
            step(state, piece, entries, weft_dense_address(&access->stream.data, done));
        } else {
            step(state, piece, entries, packed);
            packed += piece->cut.bytes;
        }
        entries += piece->cut.entries;
    }
}

static void receive(weft_two_phase *state, const weft_file_piece *piece, weft_strided *entries,
                    char *data)
{
    weft_io_role *aggregator = &state->aggregator;
    if (piece->in_place) {
        weft_file_piece_describe(state, piece, entries);
        return;
    }
    entries->length = 0; /* which it stays if the client has failed */
    weft_io_role_transfer(aggregator, WEFT_REQUEST_RECEIVE,
                          weft_bytes(entries, piece->cut.entries * sizeof *entries), piece->client,
                          WEFT_TAG_ENTRIES);
    if (state->access->stream.writing) {
        weft_io_role_transfer(aggregator, WEFT_REQUEST_RECEIVE, weft_bytes(data, piece->cut.bytes),
                              piece->client, WEFT_TAG_WRITTEN);
    }
}

static bool is_sound(const weft_two_phase *state, const weft_strided *entries)
{
    return !state->access->error && entries->length > 0;
}

static void put_in_window(weft_two_phase *state, const weft_file_piece *piece,
                          weft_strided *entries, char *data)
{
    if (is_sound(state, entries)) {
        weft_strided_scatter(entries, piece->cut.entries, state->window, data);
        weft_strided_mark(entries, piece->cut.entries, state->shift, state->marks);
    }
}

static void answer(weft_two_phase *state, const weft_file_piece *piece, weft_strided *entries,
                   char *data)
{
    const size_t bytes = is_sound(state, entries) ? piece->cut.bytes : 0;
    if (bytes > 0) {
        weft_strided_gather(entries, piece->cut.entries, state->window, data);
    }
    if (!piece->in_place) {
        weft_io_role_transfer(&state->aggregator, WEFT_REQUEST_SEND, weft_bytes(data, bytes),
                              piece->client, WEFT_TAG_READ);
    }
}

/* For a batch whose receives have ended. */
static void end_batch(weft_two_phase *state)
{
    weft_io_role *aggregator = &state->aggregator;
    const bool writing = state->access->stream.writing;
    for_each_in_batch(state, writing ? put_in_window : answer);
    if (writing && aggregator->end == state->stretch_end) {
        write_stretch(state);
    }
    aggregator->first = aggregator->end;
}

static void start_batch(weft_two_phase *state)
{
    weft_access *access = state->access;
    const bool begins_stretch = state->aggregator.end == state->stretch_end;
    if (begins_stretch) {
        choose_stretch(state);
    }
    if (begins_stretch && !access->stream.writing && !access->error) {
        weft_keep_first(&access->error, read_stretch(state));
    }
    choose_batch(state);
    for_each_in_batch(state, receive);
}

void weft_aggregator_resume(weft_task *task)
{
    weft_two_phase *state = weft_container_of(task, weft_two_phase, aggregator.task);
    weft_io_role *aggregator = &state->aggregator;
    weft_io_role_report(aggregator, state->access);
    if (aggregator->first == aggregator->pieces.count) {
        weft_request_part_done(aggregator->request);
        return;
    }
    (aggregator->first < aggregator->end ? end_batch : start_batch)(state);
    weft_request_resume_later(aggregator->request, task);
}
