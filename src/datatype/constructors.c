#include "datatype/constructors.h"

#include "datatype/derived.h"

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
    const weft_recipe recipe = {
        "MPI_Type_contiguous", MPI_COMBINER_CONTIGUOUS, &old, {wide(1, &count)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_vector(int64_t count, int64_t blocklength, int64_t stride, weft_datatype *old,
                     weft_datatype **made)
{
    const int64_t given[] = {count, blocklength, stride};
    const weft_recipe recipe = {"MPI_Type_vector", MPI_COMBINER_VECTOR, &old, {wide(3, given)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_create_hvector(int64_t count, int64_t blocklength, int64_t stride, weft_datatype *old,
                             weft_datatype **made)
{
    const int64_t given[] = {count, blocklength, stride};
    const weft_recipe recipe = {
        "MPI_Type_create_hvector", MPI_COMBINER_HVECTOR, &old, {wide(3, given)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_indexed(int64_t count, const int64_t *blocklengths, const int64_t *displacements,
                      weft_datatype *old, weft_datatype **made)
{
    const weft_recipe recipe = {
        "MPI_Type_indexed",
        MPI_COMBINER_INDEXED,
        &old,
        {wide(1, &count), wide(count, blocklengths), wide(count, displacements)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_create_hindexed(int64_t count, const int64_t *blocklengths,
                              const int64_t *displacements, weft_datatype *old,
                              weft_datatype **made)
{
    const weft_recipe recipe = {
        "MPI_Type_create_hindexed",
        MPI_COMBINER_HINDEXED,
        &old,
        {wide(1, &count), wide(count, blocklengths), wide(count, displacements)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_create_indexed_block(int64_t count, int64_t blocklength, const int64_t *displacements,
                                   weft_datatype *old, weft_datatype **made)
{
    const weft_recipe recipe = {
        "MPI_Type_create_indexed_block",
        MPI_COMBINER_INDEXED_BLOCK,
        &old,
        {wide(1, &count), wide(1, &blocklength), wide(count, displacements)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_create_hindexed_block(int64_t count, int64_t blocklength,
                                    const int64_t *displacements, weft_datatype *old,
                                    weft_datatype **made)
{
    const weft_recipe recipe = {
        "MPI_Type_create_hindexed_block",
        MPI_COMBINER_HINDEXED_BLOCK,
        &old,
        {wide(1, &count), wide(1, &blocklength), wide(count, displacements)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_create_struct(int64_t count, const int64_t *blocklengths,
                            const int64_t *displacements, weft_datatype *const *types,
                            weft_datatype **made)
{
    const weft_recipe recipe = {
        "MPI_Type_create_struct",
        MPI_COMBINER_STRUCT,
        types,
        {wide(1, &count), wide(count, blocklengths), wide(count, displacements)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_create_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                              const int64_t *starts, int order, weft_datatype *old,
                              weft_datatype **made)
{
    const weft_recipe recipe = {"MPI_Type_create_subarray",
                                MPI_COMBINER_SUBARRAY,
                                &old,
                                {narrow(1, &ndims), wide(ndims, sizes), wide(ndims, subsizes),
                                 wide(ndims, starts), narrow(1, &order)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_create_darray(int size, int rank, int ndims, const int64_t *gsizes,
                            const int *distribs, const int *dargs, const int *psizes, int order,
                            weft_datatype *old, weft_datatype **made)
{
    const int first[] = {size, rank, ndims};
    const weft_recipe recipe = {"MPI_Type_create_darray",
                                MPI_COMBINER_DARRAY,
                                &old,
                                {narrow(3, first), wide(ndims, gsizes), narrow(ndims, distribs),
                                 narrow(ndims, dargs), narrow(ndims, psizes), narrow(1, &order)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_create_resized(weft_datatype *old, int64_t lb, int64_t extent, weft_datatype **made)
{
    const weft_recipe recipe = {
        "MPI_Type_create_resized", MPI_COMBINER_RESIZED, &old, {wide(1, &lb), wide(1, &extent)}};
    return weft_derived_new(&recipe, made);
}

int weft_type_dup(weft_datatype *old, weft_datatype **made)
{
    const weft_recipe recipe = {"MPI_Type_dup", MPI_COMBINER_DUP, &old, {{0}}};
    return weft_derived_new(&recipe, made);
}

int weft_type_remake(const weft_datatype *like, weft_datatype *const *types, weft_datatype **made)
{
    const weft_type_arguments *given = &like->arguments;
    const weft_recipe recipe = {
        like->name, given->combiner, types, {wide((int64_t)given->integer_count, given->integers)}};
    return weft_derived_new(&recipe, made);
}
