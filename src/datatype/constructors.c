#include "datatype/constructors.h"

#include "datatype/derived.h"

const weft_constructor weft_constructors[] = {
    [MPI_COMBINER_NAMED] = {NULL, ""},
    [MPI_COMBINER_DUP] = {"MPI_Type_dup", ""},
    [MPI_COMBINER_CONTIGUOUS] = {"MPI_Type_contiguous", "count"},
    [MPI_COMBINER_VECTOR] = {"MPI_Type_vector", "count blocklength stride"},
    [MPI_COMBINER_HVECTOR] = {"MPI_Type_create_hvector", "count blocklength stride"},
    [MPI_COMBINER_INDEXED] = {"MPI_Type_indexed", "count blocklengths[] displacements[]"},
    [MPI_COMBINER_HINDEXED] = {"MPI_Type_create_hindexed", "count blocklengths[] displacements[]"},
    [MPI_COMBINER_INDEXED_BLOCK] = {"MPI_Type_create_indexed_block",
                                    "count blocklength displacements[]"},
    [MPI_COMBINER_HINDEXED_BLOCK] = {"MPI_Type_create_hindexed_block",
                                     "count blocklength displacements[]"},
    [MPI_COMBINER_STRUCT] = {"MPI_Type_create_struct", "count blocklengths[] displacements[]"},
    [MPI_COMBINER_SUBARRAY] = {"MPI_Type_create_subarray",
                               "ndims sizes[] subsizes[] starts[] order"},
    [MPI_COMBINER_DARRAY] = {"MPI_Type_create_darray",
                             "size rank ndims gsizes[] distribs[] dargs[] psizes[] order"},
    [MPI_COMBINER_F90_REAL] = {"a Fortran real kind", "p r"},
    [MPI_COMBINER_F90_COMPLEX] = {"a Fortran complex kind", "p r"},
    [MPI_COMBINER_F90_INTEGER] = {"a Fortran integer kind", "r"},
    [MPI_COMBINER_RESIZED] = {"MPI_Type_create_resized", "lb extent"},
};

/* A negative number of dimensions is refused once the arguments have been kept. */
static weft_integers wide(int64_t count, const int64_t *values)
{
    return (weft_integers){.count = count > 0 ? count : 0, .wide = values};
}

static weft_integers narrow(int count, const int *values)
{
    return (weft_integers){.count = count > 0 ? count : 0, .narrow = values};
}

int weft_type_contiguous(int64_t count, weft_datatype *old, weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &count)};
    return weft_derived_new(MPI_COMBINER_CONTIGUOUS, &old, given, weft_length_of(given), made);
}

int weft_type_vector(int64_t count, int64_t blocklength, int64_t stride, weft_datatype *old,
                     weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &count), wide(1, &blocklength), wide(1, &stride)};
    return weft_derived_new(MPI_COMBINER_VECTOR, &old, given, weft_length_of(given), made);
}

int weft_type_create_hvector(int64_t count, int64_t blocklength, int64_t stride, weft_datatype *old,
                             weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &count), wide(1, &blocklength), wide(1, &stride)};
    return weft_derived_new(MPI_COMBINER_HVECTOR, &old, given, weft_length_of(given), made);
}

int weft_type_indexed(int64_t count, const int64_t *blocklengths, const int64_t *displacements,
                      weft_datatype *old, weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &count), wide(count, blocklengths),
                                   wide(count, displacements)};
    return weft_derived_new(MPI_COMBINER_INDEXED, &old, given, weft_length_of(given), made);
}

int weft_type_create_hindexed(int64_t count, const int64_t *blocklengths,
                              const int64_t *displacements, weft_datatype *old,
                              weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &count), wide(count, blocklengths),
                                   wide(count, displacements)};
    return weft_derived_new(MPI_COMBINER_HINDEXED, &old, given, weft_length_of(given), made);
}

int weft_type_create_indexed_block(int64_t count, int64_t blocklength, const int64_t *displacements,
                                   weft_datatype *old, weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &count), wide(1, &blocklength),
                                   wide(count, displacements)};
    return weft_derived_new(MPI_COMBINER_INDEXED_BLOCK, &old, given, weft_length_of(given), made);
}

int weft_type_create_hindexed_block(int64_t count, int64_t blocklength,
                                    const int64_t *displacements, weft_datatype *old,
                                    weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &count), wide(1, &blocklength),
                                   wide(count, displacements)};
    return weft_derived_new(MPI_COMBINER_HINDEXED_BLOCK, &old, given, weft_length_of(given), made);
}

int weft_type_create_struct(int64_t count, const int64_t *blocklengths,
                            const int64_t *displacements, weft_datatype *const *types,
                            weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &count), wide(count, blocklengths),
                                   wide(count, displacements)};
    return weft_derived_new(MPI_COMBINER_STRUCT, types, given, weft_length_of(given), made);
}

int weft_type_create_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                              const int64_t *starts, int order, weft_datatype *old,
                              weft_datatype **made)
{
    const weft_integers given[] = {narrow(1, &ndims), wide(ndims, sizes), wide(ndims, subsizes),
                                   wide(ndims, starts), narrow(1, &order)};
    return weft_derived_new(MPI_COMBINER_SUBARRAY, &old, given, weft_length_of(given), made);
}

int weft_type_create_darray(int size, int rank, int ndims, const int64_t *gsizes,
                            const int *distribs, const int *dargs, const int *psizes, int order,
                            weft_datatype *old, weft_datatype **made)
{
    const weft_integers given[] = {narrow(3, (int[]){size, rank, ndims}),
                                   wide(ndims, gsizes),
                                   narrow(ndims, distribs),
                                   narrow(ndims, dargs),
                                   narrow(ndims, psizes),
                                   narrow(1, &order)};
    return weft_derived_new(MPI_COMBINER_DARRAY, &old, given, weft_length_of(given), made);
}

int weft_type_create_resized(weft_datatype *old, int64_t lb, int64_t extent, weft_datatype **made)
{
    const weft_integers given[] = {wide(1, &lb), wide(1, &extent)};
    return weft_derived_new(MPI_COMBINER_RESIZED, &old, given, weft_length_of(given), made);
}

int weft_type_dup(weft_datatype *old, weft_datatype **made)
{
    return weft_derived_new(MPI_COMBINER_DUP, &old, NULL, 0, made);
}

int weft_type_remake(const weft_datatype *like, weft_datatype *const *types, weft_datatype **made)
{
    const weft_integers given = {like->arguments.integer_count, .wide = like->arguments.integers};
    return weft_derived_new(like->arguments.combiner, types, &given, 1, made);
}
