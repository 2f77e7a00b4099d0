/* Datatype rows, on two ranks. The input and the output are arrays in which the row's layout lies,
 * and the scratch buffer holds its packed form. */
#include "rows.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

static void prepare_arrays(row_state *state)
{
    state->input = new_buffer(state->layout.span);
    state->output = new_buffer(state->layout.span);
    state->scratch = new_buffer(state->layout.bytes);
    fill_pattern(state->input, state->layout.span, state->rank);
}

/* Whether the scratch buffer holds the input of `owner`, in the layout's order. */
static bool holds_packed(const row_state *state, int owner)
{
    const unsigned char *packed = state->scratch;
    for (int index = 0; index < state->layout.bytes; index++) {
        if (packed[index] != pattern_byte(owner, state->layout.offsets[index])) {
            return false;
        }
    }
    return true;
}

/* Whether the output holds the input of `owner` within the layout, and nothing in its gaps. */
static bool holds_unpacked(const row_state *state, int owner)
{
    unsigned char *expected = new_buffer(state->layout.span);
    for (int index = 0; index < state->layout.bytes; index++) {
        const int offset = state->layout.offsets[index];
        expected[offset] = pattern_byte(owner, offset);
    }
    const bool same = memcmp(state->output, expected, state->layout.span) == 0;
    free(expected);
    return same;
}

static void pack_step(row_state *state)
{
    const data_layout *layout = &state->layout;
    int position = 0;
    MPI_Pack(state->input, layout->count, layout->type, state->scratch, layout->bytes, &position,
             MPI_COMM_WORLD);
    position = 0;
    MPI_Unpack(state->scratch, layout->bytes, &position, state->output, layout->count, layout->type,
               MPI_COMM_WORLD);
}

static bool pack_is_correct(row_state *state)
{
    return holds_packed(state, state->rank) && holds_unpacked(state, state->rank);
}

/* Each rank in turn sends its input, which the other receives as the arguments say. */
static void ping_pong(const row_state *state, void *target, int count, MPI_Datatype type)
{
    const int partner = 1 - state->rank;
    if (state->rank == 1) {
        MPI_Recv(target, count, type, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Send(state->input, state->layout.count, state->layout.type, partner, 0, MPI_COMM_WORLD);
    if (state->rank == 0) {
        MPI_Recv(target, count, type, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void send_step(row_state *state)
{
    ping_pong(state, state->output, state->layout.count, state->layout.type);
}

static bool send_is_correct(row_state *state)
{
    return holds_unpacked(state, 1 - state->rank);
}

/* Receiving contiguous doubles is what turns a matrix that was sent by columns. */
static void turn_step(row_state *state)
{
    ping_pong(state, state->scratch, state->layout.bytes / (int)sizeof(double), MPI_DOUBLE);
}

static bool turn_is_correct(row_state *state)
{
    return holds_packed(state, 1 - state->rank);
}

const row_kernel pack = {prepare_arrays, pack_step, pack_is_correct, 1};
static const row_kernel send = {prepare_arrays, send_step, send_is_correct, 2};
static const row_kernel turn = {prepare_arrays, turn_step, turn_is_correct, 2};

const benchmark_row datatype_rows[] = {
    {"pack and unpack 30,000 strided doubles", &pack, .describe = describe_strided},
    {"pack and unpack a 3-D face of rows", &pack, .describe = describe_face_of_rows},
    {"pack and unpack a 3-D face of points", &pack, .describe = describe_face_of_points},
    {"pack and unpack 8,000 small structs", &pack, .describe = describe_structs},
    {"pack and unpack an index list", &pack, .describe = describe_index_list},
    {"pack and unpack a 512 x 512 transpose", &pack, .describe = describe_transpose},
    {"send 30,000 strided doubles", &send, .describe = describe_strided},
    {"send a 3-D face of rows", &send, .describe = describe_face_of_rows},
    {"send a 3-D face of points", &send, .describe = describe_face_of_points},
    {"send 8,000 small structs", &send, .describe = describe_structs},
    {"send an index list", &send, .describe = describe_index_list},
    {"send a 512 x 512 transpose", &turn, .describe = describe_transpose},
    {0},
};
