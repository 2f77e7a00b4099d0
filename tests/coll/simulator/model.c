/* What each rank gives a collective, and what it should get back. */
#include "coll/coll.h"
#include "coll/simulator/machine.h"

#include <stdlib.h>
#include <string.h>

enum {
    WHOLE_VECTOR = 4096
};

uint32_t scramble(uint64_t value)
{
    value = (value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return (uint32_t)(value >> 32);
}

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

static size_t input_bytes(const trial *t)
{
    const bool has_blocks = t->collective == ALLTOALL || t->collective == REDUCE_SCATTER;
    return t->collective == BARRIER ? 0 : t->bytes * (has_blocks ? t->ranks : 1);
}

static size_t result_bytes(const trial *t)
{
    const bool has_blocks = t->collective == ALLTOALL || t->collective == ALLGATHER;
    return t->collective == BARRIER ? 0 : t->bytes * (has_blocks ? t->ranks : 1);
}

static void user_function(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)type;
    const size_t whole = input_bytes(world.trial);
    if (whole <= WHOLE_VECTOR && (size_t)*length * ELEMENT != whole) {
        report(VECTOR_CUT, world.acting);
    }
    kernel(inout, in, inout, *length);
}

/* Byte `index` of a rank's input. */
static uint8_t input(int rank, size_t index)
{
    return (uint8_t)scramble((uint64_t)index << 32 | (uint32_t)rank);
}

static void write_input(uint8_t *to, int rank, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        to[i] = input(rank, i);
    }
}

static bool holds_input(const uint8_t *at, int rank, size_t offset, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        if (at[i] != input(rank, offset + i)) {
            return false;
        }
    }
    return true;
}

static bool has_result(const trial *t, int rank)
{
    return t->collective != REDUCE || rank == t->root;
}

static bool is_in_place(const trial *t, int rank)
{
    return t->collective == BCAST || (t->in_place && has_result(t, rank));
}

static void prepare_buffers(const trial *t, program *p)
{
    if (is_in_place(t, p->rank)) {
        const weft_buffer both =
            new_buffer(p, world.type, weft_max(input_bytes(t), result_bytes(t)));
        const size_t offset = t->collective == ALLGATHER ? p->rank * t->bytes : 0;
        p->data = weft_slice(both, offset, input_bytes(t));
        p->result = weft_slice(both, 0, result_bytes(t));
    } else {
        p->data = new_buffer(p, world.type, input_bytes(t));
        p->result = new_buffer(p, world.type, has_result(t, p->rank) ? result_bytes(t) : 0);
    }
    if (!t->without_data) {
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
    for (int rank = 0; rank < t->ranks; rank++) {
        world.programs[rank].plan.reduction = world.reduction;
        prepare_buffers(t, &world.programs[rank]);
    }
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
    default:
        weft_barrier(&p->plan);
        break;
    }
}

/* The inputs of ranks [first, first + width), combined in the promised order. */
static uint8_t *reduce_subtree(int first, int width, size_t bytes)
{
    if (width == 1) {
        uint8_t *leaf = allocate(bytes, 1);
        write_input(leaf, first, bytes);
        return leaf;
    }
    uint8_t *left = reduce_subtree(first, width / 2, bytes);
    if (first + width / 2 < world.trial->ranks) {
        uint8_t *right = reduce_subtree(first + width / 2, width / 2, bytes);
        kernel(left, left, right, bytes / ELEMENT);
        free(right);
    }
    return left;
}

static bool is_right(const trial *t, const program *p, const uint8_t *reduced)
{
    const uint8_t *result = p->result.base;
    if (reduced) {
        const size_t offset = t->collective == REDUCE_SCATTER ? p->rank * t->bytes : 0;
        return memcmp(result, reduced + offset, p->result.bytes) == 0;
    }
    if (t->collective == BCAST || t->collective == BARRIER) {
        return holds_input(result, t->root, 0, p->result.bytes);
    }
    const size_t offset = t->collective == ALLTOALL ? p->rank * t->bytes : 0;
    for (int from = 0; from < t->ranks; from++) {
        if (!holds_input(result + from * t->bytes, from, offset, t->bytes)) {
            return false;
        }
    }
    return true;
}

void check_results(void)
{
    const trial *t = world.trial;
    uint8_t *reduced = t->collective >= REDUCE ? reduce_subtree(0, 1 << 30, input_bytes(t)) : NULL;
    for (int rank = 0; rank < t->ranks; rank++) {
        const program *p = &world.programs[rank];
        if (!is_right(t, p, reduced)) {
            report(WRONG_RESULT, rank);
        }
        if (!is_in_place(t, rank) && !holds_input(p->data.base, rank, 0, p->data.bytes)) {
            report(INPUT_CHANGED, rank);
        }
    }
    free(reduced);
}
