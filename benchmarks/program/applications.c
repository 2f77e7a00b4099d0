/* Rows that communicate as applications do: the sender has just written every cache line of its
 * data, and the receiver then reads every line. The row's size is that of one message or block. */
#include "rows.h"
#include "support.h"

enum {
    LINE_WORDS = 8,
    FACES = 6,
    NEIGHBORS = 20,
    LENGTHS = 7,
    BUFFERS = 4
};

/* The lengths of the varying exchanges, in eighths of the row's size, which is their mean. */
static const int eighths[LENGTHS] = {8, 5, 11, 4, 10, 6, 12};

static int stride;    /* the words from one that is written or read to the next */
static bool is_wrong; /* whether any word that this rank has read in the row was wrong */

/* A whole number that differs from step to step and between the messages of a step. */
static double stamp(const row_state *state, int from, int to, int tag)
{
    const long message = state->steps * NEIGHBORS + tag;
    return (double)((message * state->ranks + from) * state->ranks + to + 1);
}

static void write_data(double *data, int count, double first)
{
    for (int index = 0; index < count; index += stride) {
        data[index] = first * (index + 1);
    }
}

static void read_data(const double *data, int count, double first)
{
    bool differs = false;
    for (int index = 0; index < count; index += stride) {
        differs |= data[index] != first * (index + 1);
    }
    is_wrong |= differs;
}

static void read_message(const row_state *state, const double *data, int count,
                         const MPI_Status *status)
{
    read_data(data, count, stamp(state, status->MPI_SOURCE, state->rank, status->MPI_TAG));
}

static int words(const row_state *state)
{
    return state->size / (int)sizeof(double);
}

static double *block(const row_state *state, void *blocks, int place)
{
    return (double *)blocks + (size_t)words(state) * place;
}

/* There are enough blocks for any row of the group. */
static void prepare(row_state *state)
{
    const size_t blocks = state->ranks > 2 ? NEIGHBORS : 2 * BUFFERS;
    state->input = new_buffer(blocks * state->size);
    state->output = new_buffer(blocks * state->size);
    stride = LINE_WORDS;
    is_wrong = false;
}

/* The timed steps check one word in each line, so this takes one more, which checks them all. */
static bool check_every_word(row_state *state)
{
    stride = 1;
    state->kernel->step(state);
    return !is_wrong;
}

/* The ranks form a ring. Even faces look up it and odd ones down, each pair one rank further. */
static int neighbor(const row_state *state, int face)
{
    const int distance = 1 + face / 2 % (state->ranks - 1);
    return (state->rank + (face % 2 ? state->ranks - distance : distance)) % state->ranks;
}

/* The tag is the face as its receiver counts them. Wildcard receives take any neighbour's face,
 * and a neighbour can be one step ahead, so there the tag tells odd steps from even ones. */
static void exchange_faces(row_state *state, int faces, bool any_source)
{
    const int parity = (int)(state->steps % 2);
    MPI_Request requests[2 * NEIGHBORS];
    MPI_Status statuses[2 * NEIGHBORS];
    for (int face = 0; face < faces; face++) {
        const int source = any_source ? MPI_ANY_SOURCE : neighbor(state, face);
        const int tag = any_source ? parity : face;
        MPI_Irecv(block(state, state->output, face), words(state), MPI_DOUBLE, source, tag,
                  MPI_COMM_WORLD, &requests[face]);
    }
    for (int face = 0; face < faces; face++) {
        const int to = neighbor(state, face);
        const int tag = any_source ? parity : face ^ 1;
        double *data = block(state, state->input, face);
        write_data(data, words(state), stamp(state, state->rank, to, tag));
        MPI_Isend(data, words(state), MPI_DOUBLE, to, tag, MPI_COMM_WORLD, &requests[faces + face]);
    }
    MPI_Waitall(2 * faces, requests, statuses);
    for (int face = 0; face < faces; face++) {
        read_message(state, block(state, state->output, face), words(state), &statuses[face]);
    }
}

static void halo_step(row_state *state)
{
    exchange_faces(state, FACES, false);
}

static void neighbors_step(row_state *state)
{
    exchange_faces(state, NEIGHBORS, false);
}

static void any_source_step(row_state *state)
{
    exchange_faces(state, NEIGHBORS, true);
}

/* A step is one exchange of each length, so that all steps take equally long. The two ranks send
 * different lengths, and each receive is posted for twice the row's size. */
static void varying_step(row_state *state)
{
    const int partner = 1 - state->rank;
    for (int tag = 0; tag < LENGTHS; tag++) {
        const int buffer = (int)((state->steps * LENGTHS + tag) % BUFFERS);
        double *input = block(state, state->input, 2 * buffer);
        double *output = block(state, state->output, 2 * buffer);
        int count = words(state) * eighths[(tag + state->rank) % LENGTHS] / 8;
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv(output, 2 * words(state), MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                  &request);
        write_data(input, count, stamp(state, state->rank, partner, tag));
        MPI_Send(input, count, MPI_DOUBLE, partner, tag, MPI_COMM_WORLD);
        MPI_Wait(&request, &status);
        MPI_Get_count(&status, MPI_DOUBLE, &count);
        is_wrong |= count != words(state) * eighths[(tag + partner) % LENGTHS] / 8;
        read_message(state, output, count, &status);
    }
}

/* An exchange in which each rank learns the length from a probe. */
static void probe_step(row_state *state)
{
    const int partner = 1 - state->rank;
    MPI_Request request;
    MPI_Status status;
    int count;
    write_data(state->input, words(state), stamp(state, state->rank, partner, 0));
    MPI_Isend(state->input, words(state), MPI_DOUBLE, partner, 0, MPI_COMM_WORLD, &request);
    MPI_Probe(partner, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    MPI_Recv(state->output, count, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD, &status);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    read_message(state, state->output, words(state), &status);
}

static void allreduce_step(row_state *state)
{
    write_data(state->input, words(state), stamp(state, state->rank, 0, 0));
    MPI_Allreduce(state->input, state->output, words(state), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    read_data(state->output, words(state), stamp(state, 0, 0, 0) + stamp(state, 1, 0, 0));
}

static void alltoall_step(row_state *state)
{
    for (int to = 0; to < state->ranks; to++) {
        write_data(block(state, state->input, to), words(state), stamp(state, state->rank, to, 0));
    }
    MPI_Alltoall(state->input, words(state), MPI_DOUBLE, state->output, words(state), MPI_DOUBLE,
                 MPI_COMM_WORLD);
    for (int from = 0; from < state->ranks; from++) {
        read_data(block(state, state->output, from), words(state),
                  stamp(state, from, state->rank, 0));
    }
}

static const row_kernel halo = {prepare, halo_step, check_every_word, 1};
static const row_kernel varying = {prepare, varying_step, check_every_word, LENGTHS};
static const row_kernel probe = {prepare, probe_step, check_every_word, 1};
static const row_kernel fresh_allreduce = {prepare, allreduce_step, check_every_word, 1};
static const row_kernel fresh_alltoall = {prepare, alltoall_step, check_every_word, 1};
static const row_kernel all_neighbors = {prepare, neighbors_step, check_every_word, 1};
static const row_kernel any_source = {prepare, any_source_step, check_every_word, 1};

const benchmark_row application_rows[] = {
    {"halo 640 B", &halo, .size = 640},
    {"halo 13 KB", &halo, .size = 13000},
    {"halo 130 KB", &halo, .size = 130000},
    {"halo 1.3 MB", &halo, .size = 1300000},
    {"varying exchange 640 B", &varying, .size = 640},
    {"varying exchange 13 KB", &varying, .size = 13000},
    {"varying exchange 130 KB", &varying, .size = 130000},
    {"varying exchange 1.3 MB", &varying, .size = 1300000},
    {"probe and receive 640 B", &probe, .size = 640},
    {"probe and receive 13 KB", &probe, .size = 13000},
    {"probe and receive 130 KB", &probe, .size = 130000},
    {"probe and receive 1.3 MB", &probe, .size = 1300000},
    {"allreduce 640 B", &fresh_allreduce, .size = 640},
    {"allreduce 13 KB", &fresh_allreduce, .size = 13000},
    {"allreduce 130 KB", &fresh_allreduce, .size = 130000},
    {"allreduce 1.3 MB", &fresh_allreduce, .size = 1300000},
    {"alltoall 640 B", &fresh_alltoall, .size = 640},
    {"alltoall 13 KB", &fresh_alltoall, .size = 13000},
    {"alltoall 130 KB", &fresh_alltoall, .size = 130000},
    {"alltoall 1.3 MB", &fresh_alltoall, .size = 1300000},
    {0},
};

const benchmark_row many_peer_rows[] = {
    {"20 neighbors 640 B", &all_neighbors, .size = 640},
    {"20 neighbors 13 KB", &all_neighbors, .size = 13000},
    {"20 neighbors 640 B, any source", &any_source, .size = 640},
    {0},
};
