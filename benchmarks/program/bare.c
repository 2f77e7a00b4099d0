/* What the hardware allows: rows of the other groups, with steps that make no MPI call. A name is
 * that of the row, a colon, and the way in which it is done here. */
#include "rows.h"
#include "support.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    LINE = 64,
    LINES = 1024,
    PIECES = 32,
    LONGEST_PIECE = 64 * 1024,
    TILE = 8,
};

/* A count that only grows. Storing it releases the word and all before, and loading it acquires. */
typedef struct {
    _Alignas(2 * LINE) atomic_long count;
    double word;
} flag;

typedef struct {
    flag lines[LINES];
    flag written;
    flag read;
    pid_t process;
    _Alignas(4096) char pieces[PIECES][LONGEST_PIECE];
} outbox;

static struct {
    flag both_ways;
    outbox of[2];
} * shared;

static outbox *ours;
static outbox *theirs;
static long lines_sent;
static long lines_received;
static long pieces_sent;
static long pieces_received;

void bare_prepare(int rank)
{
    shared = share_memory(rank, sizeof *shared);
    ours = &shared->of[rank];
    theirs = &shared->of[1 - rank];
    ours->process = getpid();
}

static void raise_to(flag *own, long count)
{
    atomic_store_explicit(&own->count, count, memory_order_release);
}

static void await(const flag *other, long count)
{
    while (atomic_load_explicit(&other->count, memory_order_acquire) < count) {
#ifdef __x86_64__
        _mm_pause();
#endif
    }
}

/* Eight bytes */

static void send_word(const void *word)
{
    flag *line = &ours->lines[++lines_sent % LINES];
    memcpy(&line->word, word, sizeof line->word);
    raise_to(line, lines_sent);
}

static double receive_word(void)
{
    const flag *line = &theirs->lines[++lines_received % LINES];
    await(line, lines_received);
    return line->word;
}

static void meet(void)
{
    send_word(&(double){0});
    receive_word();
}

static void by_lines(row_state *state)
{
    if (state->rank == 0) {
        send_word(state->input);
    }
    *(double *)state->output = receive_word();
    if (state->rank == 1) {
        send_word(state->input);
    }
}

static void by_one_line(row_state *state)
{
    static long turns;
    flag *line = &shared->both_ways;
    for (int sender = 0; sender < 2; sender++) {
        if (sender == state->rank) {
            line->word = *(double *)state->input;
            raise_to(line, ++turns);
        } else {
            await(line, ++turns);
            *(double *)state->output = line->word;
        }
    }
}

static void add_words(row_state *state)
{
    send_word(state->input);
    *(double *)state->output = *(double *)state->input + receive_word();
}

/* Long data, through a ring of pieces */

typedef void copier(char *to, const char *from, size_t bytes);

static void store(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static void stream(char *to, const char *from, size_t bytes)
{
    size_t done = 0;
#ifdef __x86_64__
    for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i)) {
        _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
    }
    _mm_sfence();
#endif
    memcpy(to + done, from + done, bytes - done);
}

static size_t piece_at(size_t offset, size_t bytes, size_t longest)
{
    return bytes - offset < longest ? bytes - offset : longest;
}

static void send_piece(copier *copy, const char *data, size_t bytes)
{
    if (pieces_sent % (PIECES / 2) == 0) {
        await(&theirs->read, pieces_sent - PIECES / 2);
    }
    copy(ours->pieces[pieces_sent % PIECES], data, bytes);
    raise_to(&ours->written, ++pieces_sent);
}

/* It may be read until the next is asked for. */
static const void *next_piece(void)
{
    raise_to(&ours->read, pieces_received);
    await(&theirs->written, pieces_received + 1);
    return theirs->pieces[pieces_received++ % PIECES];
}

static void relay_in_pieces(row_state *state, copier *copy)
{
    const size_t bytes = state->size;
    const size_t longest = bytes < 200000 ? 8192 : LONGEST_PIECE;
    char *data = state->output;
    for (int sender = 0; sender < 2; sender++) {
        if (sender == state->rank) {
            change_every_line(state->output, state->size);
        }
        for (size_t at = 0; at < bytes; at += longest) {
            if (sender == state->rank) {
                send_piece(copy, data + at, piece_at(at, bytes, longest));
            } else {
                memcpy(data + at, next_piece(), piece_at(at, bytes, longest));
            }
        }
    }
}

/* The count is a multiple of 8, which is said so that the compiler uses vectors. */
static void add(double *restrict sum, const double *left, const double *right, size_t count)
{
    for (size_t i = 0; i < count / 8 * 8; i++) {
        sum[i] = left[i] + right[i];
    }
}

/* Each rank adds up one half, straight from the ring, and sends the sums back. */
static void add_in_pieces(row_state *state, copier *copy)
{
    const size_t half = state->size / 2;
    const size_t own = state->rank * half;
    const size_t other = half - own;
    const char *input = state->input;
    char *output = state->output;
    for (size_t at = 0; at < half; at += LONGEST_PIECE) {
        const size_t bytes = piece_at(at, half, LONGEST_PIECE);
        send_piece(copy, input + other + at, bytes);
        add((double *)(output + own + at), (const double *)(input + own + at), next_piece(),
            bytes / sizeof(double));
        send_piece(copy, output + own + at, bytes);
        memcpy(output + other + at, next_piece(), bytes);
    }
}

static void relay_storing(row_state *state)
{
    relay_in_pieces(state, store);
}

static void relay_streaming(row_state *state)
{
    relay_in_pieces(state, stream);
}

static void add_storing(row_state *state)
{
    add_in_pieces(state, store);
}

static void add_streaming(row_state *state)
{
    add_in_pieces(state, stream);
}

/* Long data, of which the sender and the receiver each have the kernel copy half */

static void copy_in_halves(row_state *state, char *source, bool changed)
{
    const size_t half = state->size / 2;
    for (int sender = 0; sender < 2; sender++) {
        const bool sends = sender == state->rank;
        if (sends && changed) {
            change_every_line(state->output, state->size);
        }
        char *own = sends ? source : (char *)state->output + half;
        const char *named = sends ? source + half : (char *)state->output;
        send_word(&named);
        const double answer = receive_word();
        struct iovec remote = {.iov_len = half};
        memcpy(&remote.iov_base, &answer, sizeof answer);
        const ssize_t copied = (sends ? process_vm_writev : process_vm_readv)(
            theirs->process, &(struct iovec){own, half}, 1, &remote, 1, 0);
        if (copied != (ssize_t)half) {
            fail("one process may not reach another's memory here");
        }
        meet();
    }
}

static void by_halves(row_state *state)
{
    copy_in_halves(state, state->input, false);
}

static void relay_by_halves(row_state *state)
{
    copy_in_halves(state, state->output, true);
}

/* Packing, by code that is written for one layout */

static void pack_strided(row_state *state)
{
    const double *input = state->input;
    double *packed = state->scratch;
    double *output = state->output;
    for (size_t i = 0; i < STRIDED_DOUBLES; i++) {
        packed[i] = input[2 * i];
    }
    for (size_t i = 0; i < STRIDED_DOUBLES; i++) {
        output[2 * i] = packed[i];
    }
}

static void pack_structs(row_state *state)
{
    typedef struct __attribute__((packed)) {
        int identity;
        double position[3];
        char kind;
    } packed_particle;
    const particle *input = state->input;
    packed_particle *packed = state->scratch;
    particle *output = state->output;
    for (size_t i = 0; i < STRUCTS; i++) {
        packed[i].identity = input[i].identity;
        memcpy(packed[i].position, input[i].position, sizeof input->position);
        packed[i].kind = input[i].kind;
    }
    for (size_t i = 0; i < STRUCTS; i++) {
        output[i].identity = packed[i].identity;
        memcpy(output[i].position, packed[i].position, sizeof output->position);
        output[i].kind = packed[i].kind;
    }
}

static void transpose(double (*to)[MATRIX_SIDE], const double (*from)[MATRIX_SIDE])
{
    for (int left = 0; left < MATRIX_SIDE; left += TILE) {
        for (int top = 0; top < MATRIX_SIDE; top += TILE) {
            for (int cell = 0; cell < TILE * TILE; cell++) {
                to[left + cell / TILE][top + cell % TILE] =
                    from[top + cell % TILE][left + cell / TILE];
            }
        }
    }
}

static void pack_transpose(row_state *state)
{
    transpose(state->scratch, state->input);
    transpose(state->output, state->scratch);
}

const benchmark_row bare_rows[] = {
    {"untouched 8 B: one line for both ways", &untouched, 8, .step = by_one_line},
    {"untouched 8 B: a line each way", &untouched, 8, .step = by_lines},
    {"barrier: one exchange", &allreduce, 8, .step = add_words},
    {"allreduce 8 B: one exchange", &allreduce, 8, .step = add_words},
    {"untouched 800 KB: halves", &untouched, 800000, .step = by_halves},
    {"relay 3 KB: ring", &relay, 3000, .step = relay_storing},
    {"relay 48 KB: ring", &relay, 48000, .step = relay_storing},
    {"relay 48 KB: streaming", &relay, 48000, .step = relay_streaming},
    {"relay 800 KB: ring", &relay, 800000, .step = relay_storing},
    {"relay 800 KB: streaming", &relay, 800000, .step = relay_streaming},
    {"relay 800 KB: halves", &relay, 800000, .step = relay_by_halves},
    {"relay 12 MB: ring", &relay, 12000000, .step = relay_storing},
    {"relay 12 MB: streaming", &relay, 12000000, .step = relay_streaming},
    {"relay 12 MB: halves", &relay, 12000000, .step = relay_by_halves},
    {"allreduce 48 KB: ring", &allreduce, 48000, .step = add_storing},
    {"allreduce 48 KB: streaming", &allreduce, 48000, .step = add_streaming},
    {"allreduce 800 KB: ring", &allreduce, 800000, .step = add_storing},
    {"allreduce 800 KB: streaming", &allreduce, 800000, .step = add_streaming},
    {"allreduce 24 MB: ring", &allreduce, 24000000, .step = add_storing},
    {"allreduce 24 MB: streaming", &allreduce, 24000000, .step = add_streaming},
    {"pack and unpack 30,000 strided doubles: a plain loop", &pack, .describe = describe_strided,
     .step = pack_strided},
    {"pack and unpack 8,000 small structs: fixed moves", &pack, .describe = describe_structs,
     .step = pack_structs},
    {"pack and unpack a 512 x 512 transpose: 8 x 8 tiles", &pack, .describe = describe_transpose,
     .step = pack_transpose},
    {0},
};
