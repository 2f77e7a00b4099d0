/* The calls on Cartesian topologies. */
#include "api/checks.h"
#include "api/communicators.h"
#include "api/work.h"

#include <stdlib.h>

static int check_grid(const weft_comm *comm, int ndims, const int dims[], int *size)
{
    WEFT_TRY(weft_check_intracomm(comm));
    int64_t product = 1;
    for (int d = 0; d < ndims; d++) {
        if (dims[d] <= 0) {
            return weft_fail(MPI_ERR_DIMS, "dims[%d] is %d. Pass 1 or more.", d, dims[d]);
        }
        product = (int64_t)weft_min(product * dims[d], (size_t)comm->size + 1);
    }
    *size = (int)product;
    return WEFT_REQUIRE(product <= comm->size,
                        weft_fail(MPI_ERR_ARG,
                                  "the grid has more places than the %d ranks of %s. Pass smaller "
                                  "dims; MPI_Dims_create chooses some that fit.",
                                  comm->size, weft_comm_name(comm)));
}

int weft_api_cart_create(weft_comm *old, int ndims, const int dims[], const int periods[],
                         weft_comm **made)
{
    int size;
    WEFT_TRY(check_grid(old, ndims, dims, &size));
    return weft_cart_create(old, ndims, dims, periods, made);
}

int weft_api_cart_map(weft_comm *comm, int ndims, const int dims[], int *rank)
{
    int size;
    WEFT_TRY(check_grid(comm, ndims, dims, &size));
    *rank = comm->rank < size ? comm->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

/* Checks that `comm` is a grid, and an array that has an entry for each of its dimensions. */
static int check_per_dimension(const weft_comm *comm, const char *name, const int *array)
{
    WEFT_TRY(weft_check_topology(comm, MPI_CART));
    return weft_check_array(name, array, comm->topology->grid.dimensions);
}

int weft_api_cart_sub(weft_comm *old, const int remain_dims[], weft_comm **made)
{
    WEFT_TRY(check_per_dimension(old, "remain_dims", remain_dims));
    return weft_cart_sub(old, remain_dims, made);
}

int weft_api_cartdim_get(weft_comm *comm, int *ndims)
{
    WEFT_TRY(weft_check_topology(comm, MPI_CART));
    *ndims = comm->topology->grid.dimensions;
    return MPI_SUCCESS;
}

int weft_api_cart_coords(weft_comm *comm, int rank, int maxdims, int coords[])
{
    WEFT_TRY(weft_check_topology(comm, MPI_CART));
    WEFT_TRY(weft_check_rank("rank", rank, comm));
    if (maxdims < comm->topology->grid.dimensions) {
        return weft_fail(MPI_ERR_ARG,
                         "maxdims is %d, but the grid has %d dimensions. Pass room for them all.",
                         maxdims, comm->topology->grid.dimensions);
    }
    weft_cart_coordinates(comm->topology, rank, coords);
    return MPI_SUCCESS;
}

int weft_api_cart_get(weft_comm *comm, int maxdims, int dims[], int periods[], int coords[])
{
    WEFT_TRY(weft_api_cart_coords(comm, comm->rank, maxdims, coords));
    for (int d = 0; d < comm->topology->grid.dimensions; d++) {
        dims[d] = comm->topology->grid.lengths[d];
        periods[d] = comm->topology->grid.periodic[d];
    }
    return MPI_SUCCESS;
}

int weft_api_cart_rank(weft_comm *comm, const int coords[], int *rank)
{
    WEFT_TRY(check_per_dimension(comm, "coords", coords));
    int found = 0;
    for (int d = 0; d < comm->topology->grid.dimensions; d++) {
        const int length = comm->topology->grid.lengths[d];
        if (!comm->topology->grid.periodic[d] && (coords[d] < 0 || coords[d] >= length)) {
            return weft_fail(MPI_ERR_ARG,
                             "coords[%d] is %d, and that dimension is not periodic. Pass a "
                             "coordinate from 0 to %d.",
                             d, coords[d], length - 1);
        }
        found = found * length + (coords[d] % length + length) % length;
    }
    *rank = found;
    return MPI_SUCCESS;
}

int weft_api_cart_shift(weft_comm *comm, int direction, int disp, int *source, int *destination)
{
    WEFT_TRY(weft_check_topology(comm, MPI_CART));
    if (direction < 0 || direction >= comm->topology->grid.dimensions) {
        return weft_fail(MPI_ERR_ARG,
                         "direction is %d, but the grid has %d dimensions. Pass the number of one, "
                         "counting from 0.",
                         direction, comm->topology->grid.dimensions);
    }
    *source = weft_cart_shift(comm->topology, comm->rank, direction, -(int64_t)disp);
    *destination = weft_cart_shift(comm->topology, comm->rank, direction, disp);
    return MPI_SUCCESS;
}

/* Divides `*nodes` by the dimensions that are given, and counts the others. */
static int take_given(int ndims, const int dims[], int *nodes, int *open)
{
    const int nnodes = *nodes;
    if (nnodes <= 0) {
        return weft_fail(MPI_ERR_ARG, "nnodes is %d. Pass 1 or more.", nnodes);
    }
    bool divides = true;
    for (int d = 0; d < ndims; d++) {
        if (dims[d] < 0) {
            return weft_fail(MPI_ERR_DIMS,
                             "dims[%d] is %d. Pass a length, or 0 to have one chosen.", d, dims[d]);
        }
        if (dims[d] == 0) {
            ++*open;
        } else {
            divides &= *nodes % dims[d] == 0;
            *nodes /= dims[d];
        }
    }
    return WEFT_REQUIRE(divides && (*open > 0 || *nodes == 1),
                        weft_fail(MPI_ERR_DIMS,
                                  "no grid of %d nodes has the given dims. Pass lengths whose "
                                  "product divides nnodes, and 0 for those to be chosen.",
                                  nnodes));
}

int weft_api_dims_create(int nnodes, int ndims, int dims[])
{
    int open = 0;
    WEFT_TRY(take_given(ndims, dims, &nnodes, &open));
    if (open == 0) {
        return MPI_SUCCESS;
    }
    int *factors;
    WEFT_TRY(WEFT_ALLOCATE(factors, open));
    weft_balanced_factors(nnodes, open, factors);
    for (int d = 0, next = 0; d < ndims; d++) {
        dims[d] = dims[d] > 0 ? dims[d] : factors[next++];
    }
    free(factors);
    return MPI_SUCCESS;
}
