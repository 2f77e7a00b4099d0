/* Random types, for model.h. */
#include "datatype/model.h"
#include "support/random.h"

#include <check.h>
#include <stdlib.h>

#define MOST_DIMENSIONS 3
#define MOST_BLOCKS MODEL_MOST_MEMBERS

static bool one_in(uint64_t *seed, int64_t chances)
{
    return random_between(seed, 1, chances) == 1;
}

static int64_t random_length(uint64_t *seed, int64_t most)
{
    return one_in(seed, 16) ? 0 : random_between(seed, 1, most);
}

/* Blocks that often touch or are evenly spaced, since those are what commit merges. */
static model random_index(uint64_t *seed, int64_t count, model old)
{
    const bool in_bytes = one_in(seed, 2);
    const bool one_length = one_in(seed, 2);
    const int64_t unit = in_bytes ? model_measure(&old).extent : 1;
    const int64_t spread = random_between(seed, 0, 4);
    const int64_t gap = random_between(seed, -3, 2);
    int64_t lengths[MOST_BLOCKS] = {0};
    int64_t displacements[MOST_BLOCKS];
    int64_t next = random_between(seed, -9, 9);
    for (int64_t i = 0; i < count; i++) {
        lengths[i] = one_length && i > 0 ? lengths[0] : random_length(seed, 3);
        displacements[i] = next;
        next += (lengths[i] + gap) * unit + random_between(seed, 0, spread);
    }
    return one_length ? model_indexed_block(count, lengths[0], displacements, in_bytes, old)
                      : model_indexed(count, lengths, displacements, in_bytes, old);
}

static model random_struct(uint64_t *seed, int depth)
{
    const int64_t count = random_length(seed, depth == 1 && one_in(seed, 8) ? MOST_BLOCKS : 4);
    int64_t lengths[MOST_BLOCKS];
    int64_t displacements[MOST_BLOCKS];
    model members[MOST_BLOCKS];
    int64_t next = random_between(seed, -20, 20);
    for (int64_t i = 0; i < count; i++) {
        members[i] =
            one_in(seed, 6) ? model_marker(one_in(seed, 2)) : model_random(seed, depth - 1);
        lengths[i] = one_in(seed, 2) ? 1 : random_length(seed, 3);
        displacements[i] = next + (one_in(seed, 2) ? 0 : random_between(seed, -30, 30));
        next = displacements[i] + lengths[i] * model_measure(&members[i]).extent;
    }
    return model_struct(count, lengths, displacements, members);
}

static model random_subarray(uint64_t *seed, int ndims, int order, model old)
{
    int64_t sizes[MOST_DIMENSIONS];
    int64_t subsizes[MOST_DIMENSIONS];
    int64_t starts[MOST_DIMENSIONS];
    for (int i = 0; i < ndims; i++) {
        sizes[i] = random_between(seed, 1, 5);
        subsizes[i] = random_length(seed, sizes[i]);
        starts[i] = random_between(seed, 0, sizes[i] - subsizes[i]);
    }
    return model_subarray(ndims, sizes, subsizes, starts, order, old);
}

static model random_darray(uint64_t *seed, int ndims, int order, model old)
{
    static const int kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int64_t sizes[MOST_DIMENSIONS];
    int distributions[MOST_DIMENSIONS];
    int arguments[MOST_DIMENSIONS];
    int processes[MOST_DIMENSIONS];
    int size = 1;
    for (int i = 0; i < ndims; i++) {
        sizes[i] = random_between(seed, 1, 20 / ndims);
        distributions[i] = kinds[random_between(seed, 0, 2)];
        processes[i] = distributions[i] == MPI_DISTRIBUTE_NONE ? 1 : random_between(seed, 1, 3);
        const int64_t least = distributions[i] == MPI_DISTRIBUTE_BLOCK
                                  ? (sizes[i] + processes[i] - 1) / processes[i]
                                  : 1;
        arguments[i] =
            one_in(seed, 3) ? MPI_DISTRIBUTE_DFLT_DARG : least + random_between(seed, 0, 3);
        size *= processes[i];
    }
    const int rank = random_between(seed, 0, size - 1);
    return model_darray(rank, ndims, sizes, distributions, arguments, processes, order, old);
}

static model random_around(uint64_t *seed, model old)
{
    const model_bounds bounds = model_measure(&old);
    const bool small = old.count < 20 && llabs(bounds.extent) < 500;
    const int64_t count = random_length(seed, small && one_in(seed, 3) ? MOST_BLOCKS : 5);
    const int64_t length = random_length(seed, 3);
    const int ndims = small ? random_between(seed, 1, MOST_DIMENSIONS) : 1;
    const int order = one_in(seed, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    const int64_t distance = random_between(seed, -40, 80);
    switch (random_between(seed, 0, 9)) {
    case 0:
        return model_contiguous(count, old);
    case 1:
        return model_vector(count, length, random_between(seed, -4, 5), false, old);
    case 2:
        return model_vector(count, length, distance, true, old);
    case 3:
    case 4:
        return random_index(seed, count, old);
    case 5:
        return random_subarray(seed, ndims, order, old);
    case 6:
        return random_darray(seed, ndims, order, old);
    case 7:
        return model_resized(random_between(seed, -16, 16), distance, old);
    case 8:
        return model_resized(bounds.lb, bounds.size * random_between(seed, 1, 2), old);
    default:
        return model_dup(old);
    }
}

model model_random(uint64_t *seed, int depth)
{
    if (depth == 0 || one_in(seed, 12)) {
        return model_random_predefined(seed);
    }
    const model map = one_in(seed, 5) ? random_struct(seed, depth)
                                      : random_around(seed, model_random(seed, depth - 1));
    if (one_in(seed, 4)) {
        ck_assert_int_eq(weft_datatype_commit(map.type), MPI_SUCCESS);
    }
    return map;
}
