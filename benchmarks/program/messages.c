/* Point-to-point rows, between two ranks. Times are for one message, one way. */
#include "rows.h"
#include "support.h"

#include <stdint.h>

enum {
    LINE_BYTES = 64,
    STREAM_LENGTH = 1000,
    WINDOW = 16,
    QUEUE_DEPTH = 3000,
    SIGNAL_TAG = QUEUE_DEPTH
};

static int partner(const row_state *state)
{
    return 1 - state->rank;
}

static void send_bytes(const row_state *state, const void *data, int bytes, int tag)
{
    MPI_Send(data, bytes, MPI_BYTE, partner(state), tag, MPI_COMM_WORLD);
}

static void receive_bytes(const row_state *state, void *data, int bytes, int tag)
{
    MPI_Recv(data, bytes, MPI_BYTE, partner(state), tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void prepare_pair(row_state *state)
{
    state->input = new_buffer(state->size);
    state->output = new_buffer(state->size);
    fill_pattern(state->input, state->size, state->rank);
}

static bool received_from_partner(row_state *state)
{
    return holds_pattern(state->output, state->size, partner(state));
}

/* A ping-pong in which the program neither writes what it sends nor reads what it receives. */
static void untouched_step(row_state *state)
{
    if (state->rank == 0) {
        send_bytes(state, state->input, state->size, 0);
        receive_bytes(state, state->output, state->size, 0);
    } else {
        receive_bytes(state, state->output, state->size, 0);
        send_bytes(state, state->input, state->size, 0);
    }
}

static void exchange_step(row_state *state)
{
    MPI_Sendrecv(state->input, state->size, MPI_BYTE, partner(state), 0, state->output, state->size,
                 MPI_BYTE, partner(state), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void prepare_relay(row_state *state)
{
    state->output = new_buffer(state->size);
    if (state->rank == 0) {
        fill_pattern(state->output, state->size, 0);
    }
}

void change_every_line(unsigned char *data, int bytes)
{
    for (int index = 0; index < bytes; index += LINE_BYTES) {
        data[index]++;
    }
}

/* A ping-pong of one buffer, in which each rank changes every cache line before it sends. */
static void relay_step(row_state *state)
{
    if (state->rank == 1) {
        receive_bytes(state, state->output, state->size, 0);
    }
    change_every_line(state->output, state->size);
    send_bytes(state, state->output, state->size, 0);
    if (state->rank == 0) {
        receive_bytes(state, state->output, state->size, 0);
    }
}

static bool relay_is_correct(row_state *state)
{
    unsigned char *data = state->output;
    for (int index = 0; index < state->size; index += LINE_BYTES) {
        data[index] -= (unsigned char)(2 * state->steps);
    }
    return holds_pattern(data, state->size, 0);
}

/* The other rank goes on only once rank `from` has got this far. */
static void signal_from(const row_state *state, int from)
{
    if (state->rank == from) {
        send_bytes(state, NULL, 0, SIGNAL_TAG);
    } else {
        receive_bytes(state, NULL, 0, SIGNAL_TAG);
    }
}

static void prepare_window(row_state *state)
{
    prepare_pair(state);
    state->scratch = new_buffer(WINDOW * sizeof(MPI_Request));
}

/* Rank 0 has a window of messages under way at once. They all have the same bytes and land in one
 * buffer, as in ucx_perftest and the OSU benchmarks, so that as much of them fits the caches. */
static void window_step(row_state *state)
{
    MPI_Request *requests = state->scratch;
    for (int index = 0; index < WINDOW; index++) {
        if (state->rank == 0) {
            MPI_Isend(state->input, state->size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[index]);
        } else {
            MPI_Irecv(state->output, state->size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[index]);
        }
    }
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    signal_from(state, 1);
}

static bool window_arrived(row_state *state)
{
    return state->rank == 0 || received_from_partner(state);
}

/* In the remaining rows, rank 0 sends `size` messages a step, of one 8-byte word each. */
static void prepare_words(row_state *state)
{
    const size_t bytes = state->size * sizeof(uint64_t);
    state->input = new_buffer(bytes);
    state->output = new_buffer(bytes);
    state->scratch = new_buffer(state->size * sizeof(MPI_Request));
    fill_pattern(state->input, bytes, state->rank);
}

static bool words_arrived(row_state *state)
{
    return state->rank == 0 || holds_pattern(state->output, state->size * sizeof(uint64_t), 0);
}

static void stream_step(row_state *state)
{
    const uint64_t *input = state->input;
    uint64_t *output = state->output;
    for (int index = 0; index < state->size; index++) {
        if (state->rank == 0) {
            send_bytes(state, &input[index], sizeof *input, 0);
        } else {
            receive_bytes(state, &output[index], sizeof *output, 0);
        }
    }
    signal_from(state, 1);
}

/* Every receive is posted, each with its own tag, and then the messages come in reverse order. */
static void posted_step(row_state *state)
{
    const uint64_t *input = state->input;
    uint64_t *output = state->output;
    MPI_Request *requests = state->scratch;
    if (state->rank == 0) {
        signal_from(state, 1);
        for (int tag = state->size - 1; tag >= 0; tag--) {
            send_bytes(state, &input[tag], sizeof *input, tag);
        }
    } else {
        for (int tag = 0; tag < state->size; tag++) {
            MPI_Irecv(&output[tag], sizeof *output, MPI_BYTE, 0, tag, MPI_COMM_WORLD,
                      &requests[tag]);
        }
        signal_from(state, 1);
        MPI_Waitall(state->size, requests, MPI_STATUSES_IGNORE);
    }
}

/* Every message is sent, each with its own tag, and then they are received in reverse order. */
static void unexpected_step(row_state *state)
{
    const uint64_t *input = state->input;
    uint64_t *output = state->output;
    MPI_Request *requests = state->scratch;
    if (state->rank == 0) {
        for (int tag = 0; tag < state->size; tag++) {
            MPI_Isend(&input[tag], sizeof *input, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &requests[tag]);
        }
        signal_from(state, 0);
        MPI_Waitall(state->size, requests, MPI_STATUSES_IGNORE);
    } else {
        signal_from(state, 0);
        for (int tag = state->size - 1; tag >= 0; tag--) {
            receive_bytes(state, &output[tag], sizeof *output, tag);
        }
    }
    signal_from(state, 1);
}

const row_kernel untouched = {prepare_pair, untouched_step, received_from_partner, 2};
const row_kernel window = {prepare_window, window_step, window_arrived, WINDOW};
const row_kernel relay = {prepare_relay, relay_step, relay_is_correct, 2};
static const row_kernel exchange = {prepare_pair, exchange_step, received_from_partner, 1};
static const row_kernel stream = {prepare_words, stream_step, words_arrived, STREAM_LENGTH};
static const row_kernel posted = {prepare_words, posted_step, words_arrived, QUEUE_DEPTH};
static const row_kernel unexpected = {prepare_words, unexpected_step, words_arrived, QUEUE_DEPTH};

const benchmark_row message_rows[] = {
    {"untouched 8 B", &untouched, .size = 8},
    {"untouched 200 B", &untouched, .size = 200},
    {"untouched 3 KB", &untouched, .size = 3000},
    {"untouched 48 KB", &untouched, .size = 48000},
    {"untouched 800 KB", &untouched, .size = 800000},
    {"untouched 12 MB", &untouched, .size = 12000000},
    {"relay 8 B", &relay, .size = 8},
    {"relay 200 B", &relay, .size = 200},
    {"relay 3 KB", &relay, .size = 3000},
    {"relay 12 KB", &relay, .size = 12000},
    {"relay 48 KB", &relay, .size = 48000},
    {"relay 200 KB", &relay, .size = 200000},
    {"relay 800 KB", &relay, .size = 800000},
    {"relay 12 MB", &relay, .size = 12000000},
    {"exchange 8 B", &exchange, .size = 8},
    {"exchange 48 KB", &exchange, .size = 48000},
    {"exchange 800 KB", &exchange, .size = 800000},
    {"stream of 8 B sends", &stream, .size = STREAM_LENGTH},
    {0},
};

/* On these the peers use a worse algorithm altogether, so they would distort another group's mean.
 */
const benchmark_row queue_and_dup_rows[] = {
    {"3,000 posted receives", &posted, .size = QUEUE_DEPTH},
    {"3,000 unexpected messages", &unexpected, .size = QUEUE_DEPTH},
    {"comm dup and free", &duplicate, .size = 8},
    {0},
};
