/* Grids, whose ranks run fastest along the last dimension. */
#include "comm/topologies.h"

#include "base/error.h"
#include "comm/construct.h"
#include "comm/create.h"

void weft_cart_coordinates(const weft_topology *topology, int rank, int *coordinates)
{
    for (int d = topology->grid.dimensions - 1; d >= 0; d--) {
        coordinates[d] = rank % topology->grid.lengths[d];
        rank /= topology->grid.lengths[d];
    }
}

/* `stride` is how far apart the ranks of neighbours along the dimension are. */
static int shift(const weft_topology *topology, int rank, int dimension, int stride,
                 int64_t distance)
{
    const int length = topology->grid.lengths[dimension];
    const int from = rank / stride % length;
    const int64_t to = from + distance;
    if (!topology->grid.periodic[dimension] && (to < 0 || to >= length)) {
        return MPI_PROC_NULL;
    }
    return rank + (int)((to % length + length) % length - from) * stride;
}

int weft_cart_shift(const weft_topology *topology, int rank, int dimension, int64_t distance)
{
    int stride = 1;
    for (int d = dimension + 1; d < topology->grid.dimensions; d++) {
        stride *= topology->grid.lengths[d];
    }
    return shift(topology, rank, dimension, stride, distance);
}

static void find_neighbors(weft_topology *topology, int rank)
{
    const int degree = 2 * topology->grid.dimensions;
    int *ranks = weft_topology_array(topology, NULL, degree);
    int stride = 1;
    for (int d = topology->grid.dimensions - 1; d >= 0; d--) {
        ranks[2 * d] = shift(topology, rank, d, stride, -1);
        ranks[2 * d + 1] = shift(topology, rank, d, stride, 1);
        stride *= topology->grid.lengths[d];
    }
    topology->neighbors = (weft_neighbors){degree, degree, ranks, ranks, .cartesian = true};
}

/* Makes a rank's grid of the dimensions that are `remaining`, or of all if that is NULL. */
static int make_grid(int dimensions, const int *lengths, const int *periodic, const int *remaining,
                     int rank, weft_topology **made)
{
    WEFT_TRY(weft_topology_new(MPI_CART, 4 * (size_t)dimensions, made));
    weft_topology *topology = *made;
    int *kept_lengths = weft_topology_array(topology, NULL, dimensions);
    int *kept_periodic = weft_topology_array(topology, NULL, dimensions);
    int kept = 0;
    for (int d = 0; d < dimensions; d++) {
        if (!remaining || remaining[d]) {
            kept_lengths[kept] = lengths[d];
            kept_periodic[kept++] = periodic[d] != 0;
        }
    }
    topology->grid.dimensions = kept;
    topology->grid.lengths = kept_lengths;
    topology->grid.periodic = kept_periodic;
    find_neighbors(topology, rank);
    return MPI_SUCCESS;
}

int weft_cart_create(weft_comm *old, int dimensions, const int *lengths, const int *periodic,
                     weft_comm **made)
{
    int size = 1;
    for (int d = 0; d < dimensions; d++) {
        size *= lengths[d];
    }
    WEFT_TRY(weft_comm_of_first(old, size, made));
    if (!*made) {
        return MPI_SUCCESS;
    }
    weft_topology *topology;
    const int error = make_grid(dimensions, lengths, periodic, NULL, old->rank, &topology);
    return weft_attach_topology(topology, error, made);
}

/* The ranks whose coordinates are this rank's, but for the dimensions that are `remaining`. */
static int subgrid_group(weft_comm *old, const int *remaining, weft_group **made)
{
    const int dimensions = old->topology->grid.dimensions;
    const int *lengths = old->topology->grid.lengths;
    int size = 1;
    int first = old->rank;
    for (int d = dimensions - 1, stride = 1; d >= 0; stride *= lengths[d--]) {
        size *= remaining[d] ? lengths[d] : 1;
        first -= remaining[d] ? old->rank / stride % lengths[d] * stride : 0;
    }
    if (size == old->size) {
        return weft_group_of_first(old->group, size, made);
    }
    int *ranks;
    WEFT_TRY(WEFT_ALLOCATE(ranks, size));
    ranks[0] = first;
    int count = 1;
    for (int d = dimensions - 1, stride = 1; d >= 0; stride *= lengths[d--]) {
        for (const int inner = count; remaining[d] && count < inner * lengths[d]; count++) {
            ranks[count] = ranks[count - inner] + stride;
        }
    }
    const int error = weft_group_of_ranks(old->group, ranks, size, made);
    free(ranks);
    return error;
}

int weft_cart_sub(weft_comm *old, const int *remaining, weft_comm **made)
{
    const int dimensions = old->topology->grid.dimensions;
    const int *lengths = old->topology->grid.lengths;
    weft_group *group;
    WEFT_TRY(subgrid_group(old, remaining, &group));
    const int failure = weft_comm_of_group(old, group, made);
    weft_group_release(group);
    WEFT_TRY(failure);
    weft_topology *topology;
    const int error = make_grid(dimensions, lengths, old->topology->grid.periodic, remaining,
                                (*made)->rank, &topology);
    return weft_attach_topology(topology, error, made);
}
