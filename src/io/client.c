/* A rank's side of a round of two-phase I/O. For each piece it sends the aggregator the entries,
 * and then sends or receives the data. */
#include "base/lock.h"
#include "io/two_phase.h"

/* Takes as many pieces as there is room for, which is at least one. */
static void choose_batch(weft_two_phase *state)
{
    weft_io_role *client = &state->client;
    const size_t most = state->access->stream.staged ? WEFT_MOST_STAGED : SIZE_MAX;
    size_t entries = 0;
    state->batch_bytes = 0;
    for (client->first = client->end; client->end < client->pieces.count; client->end++) {
        const weft_cut *cut = &client->pieces.all[client->end].cut;
        entries += cut->entries;
        if (entries > state->entry_room || state->batch_bytes + cut->bytes > most) {
            break;
        }
        state->batch_bytes += cut->bytes;
    }
}

static void start_piece(weft_two_phase *state, const weft_file_piece *piece, weft_buffer entries,
                        weft_buffer data)
{
    weft_io_role *client = &state->client;
    weft_io_role_transfer(client, WEFT_REQUEST_SEND, entries, piece->aggregator, WEFT_TAG_ENTRIES);
    if (state->access->stream.writing) {
        weft_io_role_transfer(client, WEFT_REQUEST_SEND, data, piece->aggregator, WEFT_TAG_WRITTEN);
    } else {
        weft_io_role_transfer(client, WEFT_REQUEST_RECEIVE, data, piece->aggregator, WEFT_TAG_READ);
    }
}

static void start_batch(weft_two_phase *state)
{
    weft_access *access = state->access;
    weft_io_role *client = &state->client;
    const weft_buffer nothing = weft_bytes(NULL, 0);
    weft_buffer part = nothing;
    if (!access->error) {
        weft_keep_first(&access->error,
                        weft_stream_next(&access->stream, state->batch_bytes, &part));
    }
    weft_strided *entries = client->entries;
    for (size_t i = client->first; i < client->end; i++) {
        const weft_file_piece *piece = &client->pieces.all[i];
        if (piece->in_place) {
            continue;
        }
        if (access->error) {
            start_piece(state, piece, nothing, nothing);
            continue;
        }
        weft_file_piece_describe(state, piece, entries);
        start_piece(state, piece, weft_bytes(entries, piece->cut.entries * sizeof *entries),
                    weft_slice(part, piece->offset - access->offset, piece->cut.bytes));
        entries += piece->cut.entries;
    }
}

void weft_client_resume(weft_task *task)
{
    weft_two_phase *state = weft_container_of(task, weft_two_phase, client.task);
    weft_access *access = state->access;
    weft_io_role *client = &state->client;
    if (weft_in_background && access->stream.form->kind == WEFT_REGISTERED) {
        weft_request_postpone(client->request, task);
        return;
    }
    weft_io_role_report(client, access);
    if (!access->error) {
        weft_keep_first(&access->error, weft_access_pass(access, state->batch_bytes));
    }
    if (client->end == client->pieces.count) {
        weft_request_part_done(client->request);
        return;
    }
    choose_batch(state);
    start_batch(state);
    weft_request_resume_later(client->request, task);
}
