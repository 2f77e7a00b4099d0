/* Grids, whose ranks run fastest along the last dimension. */
#include "comm/topologies.h"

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
    WEFT_TRY(weft_comm_split(old, old->rank < size ? 0 : MPI_UNDEFINED, 0, made));
    if (!*made) {
        return MPI_SUCCESS;
    }
    weft_topology *topology;
    const int error = make_grid(dimensions, lengths, periodic, NULL, old->rank, &topology);
    return weft_attach_topology(topology, error, made);
}

int weft_cart_sub(weft_comm *old, const int *remaining, weft_comm **made)
{
    const int dimensions = old->topology->grid.dimensions;
    const int *lengths = old->topology->grid.lengths;
    int color = 0; /* the coordinates that are dropped */
    for (int d = dimensions - 1, rest = old->rank; d >= 0; rest /= lengths[d--]) {
        color = remaining[d] ? color : color * lengths[d] + rest % lengths[d];
    }
    WEFT_TRY(weft_comm_split(old, color, 0, made));
    weft_topology *topology;
    const int error = make_grid(dimensions, lengths, old->topology->grid.periodic, remaining,
                                (*made)->rank, &topology);
    return weft_attach_topology(topology, error, made);
}
