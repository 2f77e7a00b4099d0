/* Subarrays and distributed arrays. Both choose some indices along each axis of an array, and are
 * built from the fastest axis outwards out of hidden vectors. */
#include "base/error.h"
#include "datatype/constructors.h"
#include "datatype/derived.h"
#include "object/abi.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of `size` indices: `count` blocks of `length`, the first at `first` and then one in every
 * `period`, followed at the next period by a shorter block of `tail`. */
typedef struct {
    int64_t size;
    int64_t first;
    int64_t count;
    int64_t length;
    int64_t period;
    int64_t tail;
} axis;

/* Puts the axis's tail, made of `inner`, after its whole blocks. */
static int append_tail(const axis *along, int64_t stride, weft_datatype *inner,
                       weft_datatype *whole, weft_datatype **made)
{
    weft_datatype *tail;
    WEFT_TRY(weft_type_create_hvector(along->tail, 1, stride, inner, &tail));
    const int64_t displacements[] = {0, along->count * along->period * stride};
    const int error = weft_type_create_struct(2, (int64_t[]){1, 1}, displacements,
                                              (weft_datatype *[]){whole, tail}, made);
    weft_datatype_release(tail);
    return error;
}

/* The chosen indices of one axis, counted from the first, where each index holds an `inner`. */
static int choose_along(const axis *along, int64_t stride, weft_datatype *inner,
                        weft_datatype **made)
{
    if (along->count == 1 && along->tail == 0) {
        return weft_type_create_hvector(along->length, 1, stride, inner, made);
    }
    weft_datatype *block;
    weft_datatype *whole;
    WEFT_TRY(weft_type_create_hvector(along->length, 1, stride, inner, &block));
    int error = weft_type_create_hvector(along->count, 1, along->period * stride, block, &whole);
    weft_datatype_release(block);
    WEFT_TRY(error);
    if (along->tail == 0) {
        *made = whole;
        return MPI_SUCCESS;
    }
    error = append_tail(along, stride, inner, whole, made);
    weft_datatype_release(whole);
    return error;
}

static int stack_axes(weft_datatype *type, const axis *axes, int ndims, int order)
{
    type->helper = type->arguments.types[0];
    weft_datatype_retain(type->helper);
    int64_t stride = type->helper->extent;
    int64_t offset = 0;
    for (int i = 0; i < ndims; i++) {
        const int dimension = order == MPI_ORDER_C ? ndims - 1 - i : i;
        const axis *along = &axes[dimension];
        int64_t next_stride;
        if (__builtin_mul_overflow(stride, along->size, &next_stride)) {
            return weft_fail(MPI_ERR_ARG,
                             "with a size of %" PRId64 " in dimension %d, the whole array would "
                             "pass %" PRId64 " bytes. Give its sizes in elements.",
                             along->size, dimension, INT64_MAX);
        }
        weft_datatype *outer;
        WEFT_TRY(choose_along(along, stride, type->helper, &outer));
        weft_datatype_release(type->helper);
        type->helper = outer;
        offset += along->length > 0 ? along->first * stride : 0;
        stride = next_stride;
    }
    type->blocks =
        (weft_type_blocks){.count = 1, .length = 1, .offset = offset, .type = type->helper};
    weft_derived_mark(type, 0, stride);
    return MPI_SUCCESS;
}

static int check_sizes(const char *name, int ndims, const int64_t *sizes)
{
    for (int i = 0; i < ndims; i++) {
        if (sizes[i] < 1) {
            return weft_fail(MPI_ERR_ARG,
                             "%s[%d] is %" PRId64 ". Give each dimension a size of 1 or more.",
                             name, i, sizes[i]);
        }
    }
    return MPI_SUCCESS;
}

static int cut_axis(int dimension, int64_t size, int64_t subsize, int64_t start, axis *along)
{
    if (subsize < 0 || subsize > size) {
        return weft_fail(MPI_ERR_ARG,
                         "array_of_subsizes[%d] is %" PRId64 ". Pass a value from 0 to the "
                         "array's size in that dimension, %" PRId64 ".",
                         dimension, subsize, size);
    }
    if (start < 0 || start > size - subsize) {
        return weft_fail(MPI_ERR_ARG,
                         "array_of_starts[%d] is %" PRId64 ", which puts %" PRId64 " elements "
                         "partly outside a dimension of %" PRId64 ". Pass a start from 0 to "
                         "%" PRId64 "; starts count from 0 in Fortran too.",
                         dimension, start, subsize, size, size - subsize);
    }
    *along = (axis){.size = size, .first = start, .count = 1, .length = subsize};
    return MPI_SUCCESS;
}

static int find_subarray_axes(const int64_t *given, int ndims, axis *axes)
{
    const int64_t *sizes = given + 1;
    const int64_t *subsizes = sizes + ndims;
    const int64_t *starts = subsizes + ndims;
    WEFT_TRY(check_sizes("array_of_sizes", ndims, sizes));
    for (int i = 0; i < ndims; i++) {
        WEFT_TRY(cut_axis(i, sizes[i], subsizes[i], starts[i], &axes[i]));
    }
    return MPI_SUCCESS;
}

static int check_grid(int size, int rank, int ndims, const int64_t *psizes)
{
    if (size < 1) {
        return weft_fail(MPI_ERR_ARG, "size is %d. Pass the number of processes, 1 or more.", size);
    }
    if (rank < 0 || rank >= size) {
        return weft_fail(MPI_ERR_RANK, "rank is %d. Pass a rank from 0 to %d.", rank, size - 1);
    }
    double processes = 1; /* exact wherever it could equal an int, and it cannot wrap */
    for (int i = 0; i < ndims; i++) {
        if (psizes[i] < 1) {
            return weft_fail(MPI_ERR_ARG,
                             "array_of_psizes[%d] is %d. Give each dimension 1 or more processes.",
                             i, (int)psizes[i]);
        }
        processes *= (double)psizes[i];
    }
    if (processes != size) {
        return weft_fail(MPI_ERR_ARG,
                         "array_of_psizes makes a grid of %.15g processes, but size is %d. Make "
                         "the product of its entries equal to size.",
                         processes, size);
    }
    return MPI_SUCCESS;
}

/* Every distribution deals out blocks of some length in turn. Finds that length. */
static int find_dealt_length(int dimension, int64_t size, int distribution, int argument,
                             int processes, int64_t *length)
{
    if (distribution == MPI_DISTRIBUTE_NONE) {
        *length = size;
        return processes == 1 ? MPI_SUCCESS
                              : weft_fail(MPI_ERR_ARG,
                                          "array_of_psizes[%d] is %d, but that dimension is "
                                          "MPI_DISTRIBUTE_NONE. Give it 1 process.",
                                          dimension, processes);
    }
    if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC) {
        return weft_fail(MPI_ERR_ARG,
                         "array_of_distribs[%d] is %d. Pass MPI_DISTRIBUTE_BLOCK, "
                         "MPI_DISTRIBUTE_CYCLIC or MPI_DISTRIBUTE_NONE.",
                         dimension, distribution);
    }
    const int64_t least = distribution == MPI_DISTRIBUTE_BLOCK ? (size - 1) / processes + 1 : 1;
    *length = argument == weft_program_abi.default_darg ? least : argument;
    if (*length < least) {
        return weft_fail(MPI_ERR_ARG,
                         "array_of_dargs[%d] is %d, too short a block to share %" PRId64
                         " elements among %d processes. Pass %" PRId64 " or more, or "
                         "MPI_DISTRIBUTE_DFLT_DARG.",
                         dimension, argument, size, processes, least);
    }
    return MPI_SUCCESS;
}

/* The indices that fall to the process at `coordinate`. */
static axis deal_axis(int64_t size, int64_t length, int processes, int coordinate)
{
    const int64_t whole_blocks = size / length;
    const int64_t count = whole_blocks / processes + (coordinate < whole_blocks % processes);
    const int64_t tail = coordinate == whole_blocks % processes ? size % length : 0;
    if (count == 0 && tail == 0) {
        return (axis){.size = size, .count = 1};
    }
    axis along = {.size = size, .first = coordinate * length, .count = 1};
    along.length = count > 0 ? length : tail;
    if (count + (tail > 0) > 1) {
        along.count = count;
        along.period = processes * length;
        along.tail = tail;
    }
    return along;
}

static int find_darray_axes(const int64_t *given, int ndims, axis *axes)
{
    const int size = (int)given[0];
    const int rank = (int)given[1];
    const int64_t *gsizes = given + 3;
    const int64_t *distribs = gsizes + ndims;
    const int64_t *dargs = distribs + ndims;
    const int64_t *psizes = dargs + ndims;
    WEFT_TRY(check_sizes("array_of_gsizes", ndims, gsizes));
    WEFT_TRY(check_grid(size, rank, ndims, psizes));
    int later_processes = size; /* the grid is in row-major order, whatever the array's order */
    for (int i = 0; i < ndims; i++) {
        const int processes = (int)psizes[i];
        int64_t length;
        WEFT_TRY(
            find_dealt_length(i, gsizes[i], (int)distribs[i], (int)dargs[i], processes, &length));
        later_processes /= processes;
        axes[i] = deal_axis(gsizes[i], length, processes, rank / later_processes % processes);
    }
    return MPI_SUCCESS;
}

int weft_derived_describe_array(weft_datatype *type)
{
    const int64_t *given = type->arguments.integers;
    const bool distributed = type->arguments.combiner == MPI_COMBINER_DARRAY;
    const int ndims = (int)given[distributed ? 2 : 0];
    const int order = (int)given[type->arguments.integer_count - 1];
    if (ndims < 1) {
        return weft_fail(MPI_ERR_DIMS, "ndims is %d. Pass 1 or more dimensions.", ndims);
    }
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN) {
        return weft_fail(MPI_ERR_ARG, "order is %d. Pass MPI_ORDER_C or MPI_ORDER_FORTRAN.", order);
    }
    axis *axes;
    WEFT_TRY(WEFT_ALLOCATE(axes, ndims));
    int error = (distributed ? find_darray_axes : find_subarray_axes)(given, ndims, axes);
    error = error ? error : stack_axes(type, axes, ndims, order);
    free(axes);
    return error;
}
