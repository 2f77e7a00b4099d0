#include "coll/arrays.h"

#include "coll/memory.h"

#include <string.h>

static MPI_Datatype spaced_ints(int count, int stride)
{
    MPI_Datatype spaced;
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &spaced);
    MPI_Type_contiguous(count, spaced, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&spaced);
    return type;
}

/* Returns the ints that the blocks take. */
static int place_blocks(array *a, shape s, uint64_t *seed)
{
    const int stride = (int)random_between(seed, 1, 2);
    const bool scattered = s >= VARIED;
    const int turn = scattered ? (int)random_between(seed, 0, a->blocks) : 0;
    const bool backwards = scattered && random_between(seed, 0, 1);
    int end = 0;
    for (int k = 0; k < a->blocks; k++) {
        const int i = ((backwards ? a->blocks - k : k) + turn) % a->blocks;
        a->strides[i] = s == TYPED ? (int)random_between(seed, 1, 2) : stride;
        a->starts[i] = end + (scattered ? stride * (int)random_between(seed, 0, 2) : 0);
        end = a->starts[i] + a->lengths[i] * a->strides[i];
    }
    return end;
}

static void describe_each(array *a, shape s, uint64_t *seed)
{
    /* The address may lie outside the memory. */
    const int origin = 2 * (int)random_between(seed, -2000, (int64_t)a->bytes / 8);
    a->address = a->address ? (void *)((intptr_t)a->memory + origin * (intptr_t)sizeof(int)) : NULL;
    for (int i = 0; i < a->blocks; i++) {
        const bool as_one = s == TYPED && random_between(seed, 0, 1);
        const int place = a->starts[i] - origin;
        a->counts[i] = as_one ? 1 : a->lengths[i];
        a->places[i] = s == TYPED ? place * (int)sizeof(int) : place / a->strides[i];
        a->large_counts[i] = a->counts[i];
        a->large_places[i] = a->places[i];
        if (s == TYPED && a->counts[i] > 0) {
            a->types[i] = spaced_ints(as_one ? a->lengths[i] : 1, a->strides[i]);
        }
    }
}

void lay_out(array *a, shape s, uint64_t *own_seed)
{
    a->count = -1;
    a->type = MPI_DATATYPE_NULL;
    for (int i = 0; i < MOST_NEIGHBORS; i++) {
        a->counts[i] = -1;
        a->large_counts[i] = -1;
        a->types[i] = MPI_DATATYPE_NULL;
    }
    if (a->blocks == 0) {
        return;
    }
    a->bytes = place_blocks(a, s, own_seed) * sizeof(int);
    a->image = allocate(a->bytes);
    a->memory = new_buffer(a->bytes);
    for (int i = 0; i < a->blocks; i++) {
        a->address = a->lengths[i] > 0 ? a->memory : a->address;
    }
    const bool as_one = s < VARIED && random_between(own_seed, 0, 1);
    a->count = as_one ? 1 : a->lengths[0];
    a->type = spaced_ints(as_one ? a->lengths[0] : 1, a->strides[0]);
    if (s >= VARIED) {
        describe_each(a, s, own_seed);
    }
}

void free_types(array *a)
{
    if (a->type != MPI_DATATYPE_NULL) {
        MPI_Type_free(&a->type);
    }
    for (int i = 0; i < a->blocks; i++) {
        if (a->types[i] != MPI_DATATYPE_NULL) {
            MPI_Type_free(&a->types[i]);
        }
    }
}

void clear_image(array *a)
{
    if (a->bytes > 0) {
        memset(a->image, 'g', a->bytes);
    }
}

void draw_block(array *a, int block, uint64_t key)
{
    const uint32_t first = (uint32_t)random_next(&key);
    for (int i = 0; i < a->lengths[block]; i++) {
        a->image[a->starts[block] + i * a->strides[block]] = (int)(first + i);
    }
}

void store_image(const array *a)
{
    if (a->bytes > 0) {
        copy_buffer(a->memory, a->image, a->bytes);
    }
}

bool holds_image(const array *a)
{
    if (a->bytes == 0) {
        return true;
    }
    void *held = allocate(a->bytes);
    copy_buffer(held, a->memory, a->bytes);
    return memcmp(held, a->image, a->bytes) == 0;
}
