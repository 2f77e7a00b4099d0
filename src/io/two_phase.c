/* Cuts an access into pieces, and tells their aggregators. */
#include "io/two_phase.h"

#include "coll/hosts.h"
#include "p2p/control.h"
#include "p2p/p2p.h"
#include "runtime/runtime.h"

#include <stdlib.h>

enum {
    /* That a rank has room for, however small or large the window. */
    FEWEST_ENTRIES = 256,
    MOST_ENTRIES = 128 * 1024,

    /* The windows of a round, which bound the lists of pieces. */
    FEWEST_WINDOWS = 1024,
    WINDOWS_AN_AGGREGATOR = 4,

    SHORTEST_LEFT_IN_PLACE = 8 * 1024,
};

/* Spread evenly over the ranks, taken host by host. */
static int aggregator_of(const weft_file *file, int64_t window)
{
    const weft_host_map *map = file->comm->group->map;
    const int aggregators = weft_file_aggregators(file);
    const int place = (int)(window % aggregators * file->comm->size / aggregators);
    return map ? map->hosts.members[place] : place;
}

static int64_t end_of_round(const weft_file *file, int64_t first)
{
    const int64_t width = (int64_t)weft_file_window_size(file);
    const size_t windows =
        weft_max(FEWEST_WINDOWS, WINDOWS_AN_AGGREGATOR * (size_t)weft_file_aggregators(file));
    return (first / width + (int64_t)windows) * width;
}

int64_t weft_two_phase_reach(const weft_access *access)
{
    const weft_positions span = weft_view_span(&access->file->view, access->offset, access->left);
    const int64_t end = end_of_round(access->file, span.start);
    return end < span.end ? end : WEFT_NO_END;
}

static int fail_for_buffers(const weft_file *file)
{
    return weft_fail(MPI_ERR_NO_MEM,
                     "cannot allocate the buffers for a window of %zu bytes on \"%.256s\". Give a "
                     "smaller cb_buffer_size.",
                     weft_file_window_size(file), file->disk.path);
}

static void *allocate_once(void *made, size_t bytes)
{
    return made ? made : malloc(bytes);
}

static bool equip_role(const weft_two_phase *state, weft_io_role *role)
{
    role->entries = allocate_once(role->entries, state->entry_room * sizeof(weft_strided));
    return role->entries;
}

static bool equip_aggregator(weft_two_phase *state)
{
    const size_t words = state->window_size / 64 + 1;
    state->window = allocate_once(state->window, state->window_size);
    state->packed = allocate_once(state->packed, state->window_size);
    state->marks = state->marks ? state->marks : calloc(words, sizeof(uint64_t));
    return equip_role(state, &state->aggregator) && state->window && state->packed && state->marks;
}

void weft_two_phase_free(weft_two_phase *state)
{
    if (state) {
        free(state->client.pieces.all);
        free(state->client.entries);
        free(state->aggregator.pieces.all);
        free(state->aggregator.entries);
        free(state->window);
        free(state->marks);
        free(state->packed);
        free(state);
    }
}

int weft_two_phase_prepare(weft_file *file)
{
    if (file->two_phase) {
        return MPI_SUCCESS;
    }
    const size_t window_size = weft_file_window_size(file);
    WEFT_TRY(WEFT_ALLOCATE(file->two_phase, 1));
    *file->two_phase = (weft_two_phase){
        .window_size = window_size,
        .entry_room =
            weft_min(weft_max(window_size / sizeof(double), FEWEST_ENTRIES), MOST_ENTRIES),
        .client.task.resume = weft_client_resume,
        .aggregator.task.resume = weft_aggregator_resume,
    };
    return MPI_SUCCESS;
}

static int append(weft_file_pieces *pieces, const void *more, size_t count)
{
    if (pieces->count + count > pieces->capacity) {
        const size_t capacity = 2 * (pieces->count + count);
        weft_file_piece *all = reallocarray(pieces->all, capacity, sizeof *all);
        if (!all) {
            return weft_fail_memory(capacity * sizeof *all);
        }
        pieces->all = all;
        pieces->capacity = capacity;
    }
    memcpy(pieces->all + pieces->count, more, count * sizeof(weft_file_piece));
    pieces->count += count;
    return MPI_SUCCESS;
}

static weft_cut cut_window(const weft_two_phase *state, const weft_file_piece *piece, size_t most,
                           weft_strided *entries)
{
    const weft_access *access = state->access;
    const int64_t end = (int64_t)weft_min(piece->start + state->window_size, access->end);
    return weft_strided_cut(&access->file->view, piece->offset, most,
                            (weft_positions){piece->start, end}, entries, state->entry_room);
}

void weft_file_piece_describe(const weft_two_phase *state, const weft_file_piece *piece,
                              weft_strided *entries)
{
    cut_window(state, piece, piece->cut.bytes, entries);
}

/* Lists this rank's pieces before `limit`. Where a view that overlaps itself goes back, the rest is
 * left for the next round. */
static int cut_pieces(weft_two_phase *state, int64_t limit)
{
    const weft_access *access = state->access;
    const weft_file *file = access->file;
    const weft_stream *stream = &access->stream;
    const int64_t width = (int64_t)state->window_size;
    const weft_positions span = weft_view_span(&file->view, access->offset, access->left);
    limit = (int64_t)weft_min(weft_min(limit, access->end), end_of_round(file, span.start));
    weft_file_piece piece = {.start = -1,
                             .offset = access->offset,
                             .client = file->comm->rank,
                             .is_small = span.end - span.start < weft_file_grain(file)};
    int64_t reached = 0;
    for (size_t left = access->left; left > 0; left -= piece.cut.bytes) {
        piece.offset += piece.cut.bytes;
        const int64_t position = weft_view_runs(&file->view, piece.offset).start;
        if (position >= limit) {
            break;
        }
        piece.follows = piece.start == position / width * width;
        piece.start = position / width * width;
        piece.cut =
            cut_window(state, &piece, weft_min(left, stream->staged ? WEFT_MOST_STAGED : left),
                       state->client.entries);
        if (piece.start + piece.cut.low < reached) {
            break;
        }
        reached = piece.start + piece.cut.high;
        piece.shift = (uint8_t)weft_strided_shift(state->client.entries, piece.cut.entries);
        piece.aggregator = aggregator_of(file, position / width);
        piece.in_place = piece.aggregator == piece.client && !stream->staged &&
                         weft_is_plain_memory(&stream->data);
        WEFT_TRY(append(&state->client.pieces, &piece, 1));
    }
    return MPI_SUCCESS;
}

static int by_aggregator(const void *left, const void *right)
{
    return ((const weft_file_piece *)left)->aggregator -
           ((const weft_file_piece *)right)->aggregator;
}

static int by_position(const void *left, const void *right)
{
    const weft_file_piece *one = left;
    const weft_file_piece *other = right;
    const int64_t ahead = (one->start + one->cut.low) - (other->start + other->cut.low);
    return ahead ? (ahead > 0) - (ahead < 0) : one->client - other->client;
}

static void sort(weft_file_pieces *pieces, int (*compare)(const void *, const void *))
{
    if (pieces->count > 1) {
        qsort(pieces->all, pieces->count, sizeof(weft_file_piece), compare);
    }
}

static int tell_aggregator(weft_two_phase *state, const weft_file_piece *pieces, size_t count)
{
    if (pieces->aggregator == pieces->client) {
        return append(&state->aggregator.pieces, pieces, count);
    }
    WEFT_TRY(weft_control_send(NULL, state->access->file->comm, pieces->aggregator,
                               WEFT_TOPIC_PIECES, pieces, count * sizeof *pieces));
    state->missing++;
    return MPI_SUCCESS;
}

static int announce(weft_two_phase *state, int64_t limit)
{
    weft_file_pieces *own = &state->client.pieces;
    WEFT_TRY(equip_role(state, &state->client) ? cut_pieces(state, limit)
                                               : fail_for_buffers(state->access->file));
    sort(own, by_aggregator);
    for (size_t first = 0, end = 0; first < own->count; first = end) {
        while (end < own->count && own->all[end].aggregator == own->all[first].aggregator) {
            end++;
        }
        WEFT_TRY(tell_aggregator(state, own->all + first, end - first));
    }
    sort(own, by_position);
    return MPI_SUCCESS;
}

void weft_two_phase_announce(weft_access *access, bool takes_part, int64_t limit)
{
    weft_two_phase *state = access->file->two_phase;
    state->access = access;
    state->missing = 0;
    state->client.pieces.count = 0;
    state->aggregator.pieces.count = 0;
    weft_keep_first(&access->error, takes_part ? announce(state, limit) : MPI_SUCCESS);
}

/* Whether some of the sorted pieces lie among each other, or a small one shares a grain. */
static bool interleave(const weft_file_pieces *pieces, int64_t grain)
{
    for (size_t i = 1; i < pieces->count; i++) {
        const weft_file_piece *before = &pieces->all[i - 1];
        const weft_file_piece *piece = &pieces->all[i];
        const int64_t unit = before->is_small || piece->is_small ? grain : 1;
        if ((before->start + before->cut.high - 1) / unit >=
            (piece->start + piece->cut.low) / unit) {
            return true;
        }
    }
    return false;
}

void weft_two_phase_tally(weft_two_phase *state, int64_t terms[WEFT_TALLIES])
{
    weft_access *access = state->access;
    const weft_file *file = access->file;
    weft_file_pieces *served = &state->aggregator.pieces;
    weft_message *heard;
    while ((heard = weft_control_find(file->comm, MPI_ANY_SOURCE, WEFT_TOPIC_PIECES))) {
        weft_keep_first(&access->error,
                        append(served, heard->data, heard->size / sizeof(weft_file_piece)));
        weft_control_discard(heard);
        state->missing--;
    }
    if (served->count > 0 && !equip_aggregator(state)) {
        weft_keep_first(&access->error, fail_for_buffers(file));
    }
    sort(served, by_position);
    terms[WEFT_TALLY_MISSING] = state->missing;
    terms[WEFT_TALLY_FAILED] = access->error != MPI_SUCCESS;
    terms[WEFT_TALLY_INTERLEAVED] = interleave(served, weft_file_grain(file));
}

/* Written data may come long before its window's turn. Sent eagerly, it would be copied twice more,
 * through pages that both ranks must first map. So on a host the aggregator gets it when it is due.
 */
static weft_send_mode mode_of(const weft_request *send)
{
    const weft_process to = weft_group_member(send->comm->group, send->rank);
    const bool waits = send->tag == WEFT_TAG_WRITTEN &&
                       send->buffer.bytes >= SHORTEST_LEFT_IN_PLACE &&
                       weft_is_plain_memory(&send->buffer) && !weft_transport_is_network(to);
    return waits ? WEFT_SEND_SYNCHRONOUS : WEFT_SEND_NONBLOCKING;
}

/* The other side would wait for ever for a transfer that was left out. */
void weft_io_role_transfer(weft_io_role *role, weft_request_kind kind, weft_buffer buffer, int rank,
                           int tag)
{
    weft_request *part;
    weft_insist(weft_request_new(kind, role->request->comm, &buffer, rank, tag, &part));
    weft_request_adopt(role->request, part);
    if (kind == WEFT_REQUEST_SEND) {
        weft_send_start(part, mode_of(part));
    } else {
        weft_receive_start(part);
    }
}

static void start_role(weft_io_role *role, weft_request *parent)
{
    if (role->pieces.count > 0) {
        weft_insist(weft_request_new_empty(WEFT_REQUEST_PARENT, parent->comm, &role->request));
        weft_request_adopt(parent, role->request);
        role->first = 0;
        role->end = 0;
        weft_request_schedule(role->request, &role->task);
    }
}

void weft_two_phase_move(weft_two_phase *state)
{
    state->batch_bytes = 0;
    state->stretch_end = 0;
    start_role(&state->client, state->access->request);
    start_role(&state->aggregator, state->access->request);
}
