/* What each rank gives a collective, and what it should get back. */
#include "coll/coll.h"
#include "coll/simulator/machine.h"

#include <stdlib.h>
#include <string.h>

enum {
    WHOLE_VECTOR = 4096
};

static uint32_t combine(uint32_t left, uint32_t right)
{
    if (world.trial->operation == EXACT) {
        return left + right;
    }
    return scramble((uint64_t)left << 32 | right);
}

static void kernel(void *out, const void *left, const void *right, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((uint32_t *)out)[i] = combine(((const uint32_t *)left)[i], ((const uint32_t *)right)[i]);
    }
}

bool has_blocks(const trial *t)
{
    return (t->collective >= GATHER && t->collective <= ALLTOALLV) ||
           t->collective == REDUCE_SCATTER || t->collective == REDUCE_SCATTERV;
}

bool has_ragged_blocks(const trial *t)
{
    return t->collective == GATHERV || t->collective == SCATTERV || t->collective == ALLGATHERV ||
           t->collective == REDUCE_SCATTERV;
}

/* In an alltoallv, this is the room for a block. */
static size_t block_bytes(const trial *t, int rank)
{
    if (has_ragged_blocks(t)) {
        return t->bytes * (rank == t->root ? (size_t)t->ranks : scramble(rank + t->ranks) % 3);
    }
    return t->collective == BARRIER ? 0 : t->collective == ALLTOALLV ? 2 * t->bytes : t->bytes;
}

/* The length of the block that one rank has for another. In place, both ways are equal. */
static size_t bytes_between(const trial *t, int from, int to)
{
    if (t->collective != ALLTOALLV) {
        return block_bytes(t, from);
    }
    return t->bytes * (scramble((uint64_t)from * (t->in_place ? 1 : t->ranks) + to) % 3);
}

size_t whole_bytes(const trial *t)
{
    size_t bytes = 0;
    for (int rank = 0; rank < (has_blocks(t) ? t->ranks : 1); rank++) {
        bytes += block_bytes(t, rank);
    }
    return bytes;
}

static bool gathers_to_root(const trial *t)
{
    return t->collective == GATHER || t->collective == GATHERV;
}

static bool scatters_from_root(const trial *t)
{
    return t->collective == SCATTER || t->collective == SCATTERV;
}

static bool exchanges(const trial *t)
{
    return t->collective == ALLTOALL || t->collective == ALLTOALLV;
}

static bool gathers(const trial *t)
{
    return gathers_to_root(t) || t->collective == ALLGATHER || t->collective == ALLGATHERV;
}

static bool scatters(const trial *t)
{
    return has_blocks(t) && !gathers(t) && !exchanges(t);
}

static size_t whole_of_world(void)
{
    return world.bounds[has_blocks(world.trial) ? world.trial->ranks : 1];
}

static void user_function(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)type;
    const size_t whole = whole_of_world();
    if (whole <= WHOLE_VECTOR && (size_t)*length * ELEMENT != whole) {
        report(VECTOR_CUT, world.acting);
    }
    kernel(inout, in, inout, *length);
}

static uint32_t input_element(int rank, size_t index)
{
    return scramble((uint64_t)index << 32 | (uint32_t)rank);
}

static void write_input(uint8_t *to, int rank, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += ELEMENT) {
        const uint32_t element = input_element(rank, at / ELEMENT);
        if (at + ELEMENT <= bytes) {
            memcpy(to + at, &element, ELEMENT);
        } else {
            memcpy(to + at, &element, bytes - at);
        }
    }
}

static bool holds_input(const uint8_t *at, int rank, size_t offset, size_t bytes)
{
    for (size_t i = 0; i < bytes;) {
        const uint32_t element = input_element(rank, (offset + i) / ELEMENT);
        const size_t within = (offset + i) % ELEMENT;
        const bool is_whole = within == 0 && i + ELEMENT <= bytes;
        if (is_whole ? memcmp(at + i, &element, ELEMENT) != 0
                     : at[i] != ((const uint8_t *)&element)[within]) {
            return false;
        }
        i += is_whole ? ELEMENT : 1;
    }
    return true;
}

static bool has_data(const trial *t, int rank)
{
    return !scatters_from_root(t) || rank == t->root;
}

static bool has_result(const trial *t, int rank)
{
    if (t->collective == REDUCE || gathers_to_root(t)) {
        return rank == t->root;
    }
    return t->collective != EXSCAN || rank > 0;
}

static bool is_in_place(const trial *t, int rank)
{
    return t->collective == BCAST || (t->in_place && has_data(t, rank) && has_result(t, rank));
}

static void prepare_buffers(const trial *t, program *p)
{
    const size_t whole = whole_of_world();
    const size_t data_bytes = gathers(t) ? block_bytes(t, p->rank) : whole;
    const size_t result_bytes = scatters(t) ? block_bytes(t, p->rank) : whole;
    if (is_in_place(t, p->rank)) {
        const weft_buffer both = new_buffer(p, world.type, whole);
        const size_t own = world.bounds[p->rank];
        p->data = weft_slice(both, gathers(t) ? own : 0, data_bytes);
        p->result = weft_slice(both, scatters_from_root(t) ? own : 0, result_bytes);
    } else {
        const weft_buffer absent = {0};
        p->data = has_data(t, p->rank) ? new_buffer(p, world.type, data_bytes) : absent;
        p->result = has_result(t, p->rank) ? new_buffer(p, world.type, result_bytes) : absent;
    }
    if (!t->without_data && p->data.type) {
        write_input(weft_dense_address(&p->data, 0), p->rank, p->data.bytes);
    }
}

void prepare_data(void)
{
    const trial *t = world.trial;
    MPI_Datatype numbers = t->operation == ORDERED ? MPI_FLOAT : MPI_UINT32_T;
    world.type = weft_datatype_predefined(t->collective >= REDUCE ? numbers : MPI_BYTE);
    world.reduction = t->operation == USER ? (weft_reduction){.function = user_function}
                                           : (weft_reduction){.kernel = kernel};
    world.bounds = allocate(t->ranks + 1, sizeof *world.bounds);
    for (int rank = 0; rank < t->ranks; rank++) {
        world.bounds[rank + 1] = world.bounds[rank] + block_bytes(t, rank);
    }
    if (t->collective == ALLTOALLV) {
        world.blocks = allocate(2 * (size_t)t->ranks * t->ranks, sizeof *world.blocks);
    }
    for (int rank = 0; rank < t->ranks; rank++) {
        world.programs[rank].plan.reduction = world.reduction;
        prepare_buffers(t, &world.programs[rank]);
    }
}

static weft_blocks bounded(weft_buffer whole)
{
    return (weft_blocks){.whole = whole, .bounds = world.bounds};
}

static void call_alltoallv(const trial *t, program *p)
{
    weft_buffer *outgoing = world.blocks + 2 * (size_t)t->ranks * p->rank;
    weft_buffer *incoming = t->in_place ? outgoing : outgoing + t->ranks;
    for (int peer = 0; peer < t->ranks; peer++) {
        outgoing[peer] = weft_slice(p->data, world.bounds[peer], bytes_between(t, p->rank, peer));
        incoming[peer] = weft_slice(p->result, world.bounds[peer], bytes_between(t, peer, p->rank));
    }
    weft_alltoallv(&p->plan, weft_listed_blocks(outgoing), weft_listed_blocks(incoming));
}

void call_collective(program *p)
{
    const trial *t = world.trial;
    if (t->instead) {
        t->instead(&p->plan, p->data, p->result, t->root);
        return;
    }
    switch (t->collective) {
    case BCAST:
        weft_bcast(&p->plan, p->data, t->root);
        break;
    case GATHER:
        weft_gather(&p->plan, p->data, p->result, t->root);
        break;
    case SCATTER:
        weft_scatter(&p->plan, p->data, p->result, t->root);
        break;
    case GATHERV:
        weft_gatherv(&p->plan, p->data, bounded(p->result), t->root);
        break;
    case SCATTERV:
        weft_scatterv(&p->plan, bounded(p->data), p->result, t->root);
        break;
    case ALLTOALLV:
        call_alltoallv(t, p);
        break;
    case ALLGATHERV:
        weft_allgatherv(&p->plan, p->data, bounded(p->result));
        break;
    case ALLGATHER:
        weft_allgather(&p->plan, p->data, p->result);
        break;
    case ALLTOALL:
        weft_alltoall(&p->plan, p->data, p->result);
        break;
    case REDUCE:
        weft_reduce(&p->plan, p->data, p->result, t->root);
        break;
    case ALLREDUCE:
        weft_allreduce(&p->plan, p->data, p->result);
        break;
    case REDUCE_SCATTER:
        weft_reduce_scatter(&p->plan, weft_equal_blocks(p->data, t->bytes), p->result);
        break;
    case REDUCE_SCATTERV:
        weft_reduce_scatter(&p->plan, bounded(p->data), p->result);
        break;
    case SCAN:
    case EXSCAN:
        weft_scan(&p->plan, p->data, p->result, t->collective == SCAN);
        break;
    default:
        weft_barrier(&p->plan);
        break;
    }
}

/* The aligned tree over ever more ranks. Bit i of their number says that `subtrees[i]` holds the
 * value of 2^i of them. */
typedef struct {
    int ranks;
    uint8_t *subtrees[31];
    uint8_t *value;
} growing_tree;

static void grow_to(growing_tree *tree, int ranks)
{
    const size_t bytes = whole_of_world();
    if (tree->ranks == ranks) {
        return;
    }
    for (; tree->ranks < ranks; tree->ranks++) {
        uint8_t *value = allocate(bytes, 1);
        write_input(value, tree->ranks, bytes);
        int height = 0;
        for (; tree->ranks >> height & 1; height++) {
            kernel(value, tree->subtrees[height], value, bytes / ELEMENT);
        }
        free(tree->subtrees[height]);
        tree->subtrees[height] = value;
    }
    const int lowest = __builtin_ctz(ranks);
    tree->value = memcpy(resize(tree->value, bytes, 1), tree->subtrees[lowest], bytes);
    for (int height = lowest + 1; ranks >> height; height++) {
        if (ranks >> height & 1) {
            kernel(tree->value, tree->subtrees[height], tree->value, bytes / ELEMENT);
        }
    }
}

static bool is_right(const trial *t, const program *p, growing_tree *tree)
{
    const uint8_t *result = weft_dense_address(&p->result, 0);
    const size_t own = scatters(t) || exchanges(t) ? world.bounds[p->rank] : 0;
    if (t->collective >= REDUCE) {
        grow_to(tree, t->collective < SCAN ? t->ranks : p->rank + (t->collective == SCAN));
        return p->result.bytes == 0 ||
               (tree->value && memcmp(result, tree->value + own, p->result.bytes) == 0);
    }
    if (!has_blocks(t) || scatters_from_root(t)) {
        return holds_input(result, t->root, own, p->result.bytes);
    }
    for (int from = 0; from < t->ranks; from++) {
        if (!holds_input(result + world.bounds[from], from, own, bytes_between(t, from, p->rank))) {
            return false;
        }
    }
    return true;
}

void check_results(void)
{
    const trial *t = world.trial;
    growing_tree tree = {0};
    for (int rank = 0; rank < t->ranks; rank++) {
        const program *p = &world.programs[rank];
        if (has_result(t, rank) && !is_right(t, p, &tree)) {
            report(WRONG_RESULT, rank);
        }
        if (!is_in_place(t, rank) && !holds_input(p->data.base, rank, 0, p->data.bytes)) {
            report(INPUT_CHANGED, rank);
        }
    }
    for (size_t i = 0; i < weft_length_of(tree.subtrees); i++) {
        free(tree.subtrees[i]);
    }
    free(tree.value);
}
