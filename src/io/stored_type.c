/* A datatype as it lies in a file: the same constructors, over bytes in place of basic elements. */
#include "core/error.h"
#include "datatype/constructors.h"
#include "datatype/derived.h"
#include "io/representation.h"

#include <stdlib.h>

static int remake_subarray(const int64_t *given, weft_datatype *old, weft_datatype **made)
{
    const int64_t ndims = given[0];
    const int64_t *sizes = given + 1;
    return weft_type_create_subarray((int)ndims, sizes, sizes + ndims, sizes + 2 * ndims,
                                     (int)sizes[3 * ndims], old, made);
}

static int remake_darray(const int64_t *given, weft_datatype *old, weft_datatype **made)
{
    const int64_t ndims = given[2];
    const int64_t *sizes = given + 3;
    int *ints = calloc(3 * ndims, sizeof *ints);
    if (!ints) {
        return weft_fail_memory(3 * ndims * sizeof *ints);
    }
    for (int64_t i = 0; i < 3 * ndims; i++) {
        ints[i] = (int)sizes[ndims + i];
    }
    const int error =
        weft_type_create_darray((int)given[0], (int)given[1], (int)ndims, sizes, ints, ints + ndims,
                                ints + 2 * ndims, (int)sizes[4 * ndims], old, made);
    free(ints);
    return error;
}

/* The new type borrows the lengths and displacements of `type`. */
static int remake_blocks(const weft_datatype *type, weft_datatype *const *parts,
                         weft_datatype **made)
{
    const int combiner = type->arguments.combiner;
    weft_datatype *fresh;
    WEFT_TRY(
        weft_derived_begin(type->name, combiner, 0, parts, type->arguments.type_count, &fresh));
    fresh->blocks = type->blocks;
    if (combiner == MPI_COMBINER_STRUCT) {
        fresh->blocks.types = fresh->arguments.types;
    } else {
        fresh->blocks.type = parts[0];
    }
    if (combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_INDEXED ||
        combiner == MPI_COMBINER_INDEXED_BLOCK) {
        fresh->blocks.unit = parts[0]->extent;
    } else if (combiner == MPI_COMBINER_RESIZED) {
        weft_derived_mark(fresh, type->lb, type->extent);
    }
    return weft_derived_finish(fresh, made);
}

static int remake(const weft_datatype *type, weft_datatype *const *parts, weft_datatype **made)
{
    switch (type->arguments.combiner) {
    case MPI_COMBINER_SUBARRAY:
        return remake_subarray(type->arguments.integers, parts[0], made);
    case MPI_COMBINER_DARRAY:
        return remake_darray(type->arguments.integers, parts[0], made);
    default:
        return remake_blocks(type, parts, made);
    }
}

static int store_derived(const weft_representation *form, const weft_datatype *type,
                         weft_datatype **made)
{
    const size_t count = type->arguments.type_count;
    weft_datatype **parts = calloc(count + 1, sizeof *parts);
    int error = parts ? MPI_SUCCESS : weft_fail_memory(count * sizeof *parts);
    size_t done = 0;
    while (!error && done < count) {
        error = weft_stored_type(form, type->arguments.types[done], &parts[done]);
        done += !error;
    }
    error = error ? error : remake(type, parts, made);
    for (size_t i = 0; i < done; i++) {
        weft_datatype_release(parts[i]);
    }
    free(parts);
    return error;
}

/* A pair's value and index lie side by side. */
static int store_predefined(const weft_representation *form, const weft_datatype *type,
                            weft_datatype **made)
{
    const bool pair = type->family == WEFT_FAMILY_PAIR;
    size_t value;
    size_t index = 0;
    WEFT_TRY(weft_representation_width(form, pair ? type->blocks.types[0] : type, &value));
    WEFT_TRY(pair ? weft_representation_width(form, type->blocks.types[1], &index) : MPI_SUCCESS);
    return weft_type_contiguous((int64_t)(value + index), weft_datatype_predefined(MPI_BYTE), made);
}

int weft_stored_type(const weft_representation *form, weft_datatype *type, weft_datatype **made)
{
    if (form->kind == WEFT_NATIVE) {
        weft_datatype_retain(type);
        *made = type;
        return MPI_SUCCESS;
    }
    return type->predefined ? store_predefined(form, type, made) : store_derived(form, type, made);
}
