/* Subarrays and distributed arrays. Both choose some indices along each axis of an array, and are
 * built from the fastest axis outwards out of hidden vectors. */
#include "core/error.h"
#include "datatype/constructors.h"
#include "datatype/derived.h"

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

static int describe_array(weft_datatype *type, const axis *axes, int ndims, int order)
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

/* Like weft_derived_finish, for a type that is yet to be described by its axes. */
static int finish_array(weft_datatype *type, const axis *axes, int ndims, int order,
                        weft_datatype **made)
{
    const int error = describe_array(type, axes, ndims, order);
    if (error != MPI_SUCCESS) {
        weft_datatype_destroy(type);
        return error;
    }
    return weft_derived_finish(type, made);
}

static void record_ints(weft_datatype *type, const int *values, int count)
{
    for (int i = 0; i < count; i++) {
        weft_derived_record(type, &(int64_t){values[i]}, 1);
    }
}

/* Checks what the two constructors have in common, and allocates the axes. */
static int begin_axes(int ndims, int order, const char *sizes_name, const int64_t *sizes,
                      axis **axes)
{
    if (ndims < 1) {
        return weft_fail(MPI_ERR_DIMS, "ndims is %d. Pass 1 or more dimensions.", ndims);
    }
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN) {
        return weft_fail(MPI_ERR_ARG, "order is %d. Pass MPI_ORDER_C or MPI_ORDER_FORTRAN.", order);
    }
    for (int i = 0; i < ndims; i++) {
        if (sizes[i] < 1) {
            return weft_fail(MPI_ERR_ARG,
                             "%s[%d] is %" PRId64 ". Give each dimension a size of 1 or more.",
                             sizes_name, i, sizes[i]);
        }
    }
    *axes = calloc((size_t)ndims, sizeof(axis));
    return *axes ? MPI_SUCCESS : weft_fail_memory((size_t)ndims * sizeof(axis));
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

static int make_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                         const int64_t *starts, int order, weft_datatype *old, axis *axes,
                         weft_datatype **made)
{
    for (int i = 0; i < ndims; i++) {
        WEFT_TRY(cut_axis(i, sizes[i], subsizes[i], starts[i], &axes[i]));
    }
    weft_datatype *type;
    WEFT_TRY(weft_derived_begin("MPI_Type_create_subarray", MPI_COMBINER_SUBARRAY,
                                3 * (size_t)ndims + 2, &old, 1, &type));
    record_ints(type, &ndims, 1);
    weft_derived_record(type, sizes, (size_t)ndims);
    weft_derived_record(type, subsizes, (size_t)ndims);
    weft_derived_record(type, starts, (size_t)ndims);
    record_ints(type, &order, 1);
    return finish_array(type, axes, ndims, order, made);
}

int weft_type_create_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                              const int64_t *starts, int order, weft_datatype *old,
                              weft_datatype **made)
{
    axis *axes;
    WEFT_TRY(begin_axes(ndims, order, "array_of_sizes", sizes, &axes));
    const int error = make_subarray(ndims, sizes, subsizes, starts, order, old, axes, made);
    free(axes);
    return error;
}

static int check_grid(int size, int rank, int ndims, const int *psizes)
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
                             i, psizes[i]);
        }
        processes *= psizes[i];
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
    *length = argument == MPI_DISTRIBUTE_DFLT_DARG ? least : argument;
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

static int make_darray(int size, int rank, int ndims, const int64_t *gsizes, const int *distribs,
                       const int *dargs, const int *psizes, int order, weft_datatype *old,
                       axis *axes, weft_datatype **made)
{
    WEFT_TRY(check_grid(size, rank, ndims, psizes));
    int later_processes = size; /* the grid is in row-major order, whatever the array's order */
    for (int i = 0; i < ndims; i++) {
        int64_t length;
        WEFT_TRY(find_dealt_length(i, gsizes[i], distribs[i], dargs[i], psizes[i], &length));
        later_processes /= psizes[i];
        axes[i] = deal_axis(gsizes[i], length, psizes[i], rank / later_processes % psizes[i]);
    }
    weft_datatype *type;
    WEFT_TRY(weft_derived_begin("MPI_Type_create_darray", MPI_COMBINER_DARRAY,
                                4 * (size_t)ndims + 4, &old, 1, &type));
    record_ints(type, (int[]){size, rank, ndims}, 3);
    weft_derived_record(type, gsizes, (size_t)ndims);
    record_ints(type, distribs, ndims);
    record_ints(type, dargs, ndims);
    record_ints(type, psizes, ndims);
    record_ints(type, &order, 1);
    return finish_array(type, axes, ndims, order, made);
}

int weft_type_create_darray(int size, int rank, int ndims, const int64_t *gsizes,
                            const int *distribs, const int *dargs, const int *psizes, int order,
                            weft_datatype *old, weft_datatype **made)
{
    axis *axes;
    WEFT_TRY(begin_axes(ndims, order, "array_of_gsizes", gsizes, &axes));
    const int error =
        make_darray(size, rank, ndims, gsizes, distribs, dargs, psizes, order, old, axes, made);
    free(axes);
    return error;
}
