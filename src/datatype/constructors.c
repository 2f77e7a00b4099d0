/* The constructors whose arguments are blocks already. Those of arrays are in arrays.c. */
#include "datatype/constructors.h"

#include "core/error.h"
#include "datatype/derived.h"

#include <stdlib.h>

int weft_type_contiguous(int64_t count, weft_datatype *old, weft_datatype **made)
{
    weft_datatype *type;
    WEFT_TRY(weft_derived_begin("MPI_Type_contiguous", MPI_COMBINER_CONTIGUOUS, 1, &old, 1, &type));
    weft_derived_record(type, &count, 1);
    type->blocks = (weft_type_blocks){.count = 1, .length = count, .type = old};
    return weft_derived_finish(type, made);
}

static int make_strided(const char *name, int combiner, weft_type_blocks blocks,
                        weft_datatype **made)
{
    weft_datatype *type;
    WEFT_TRY(weft_derived_begin(name, combiner, 3, &blocks.type, 1, &type));
    weft_derived_record(type, (int64_t[]){blocks.count, blocks.length, blocks.stride}, 3);
    type->blocks = blocks;
    return weft_derived_finish(type, made);
}

int weft_type_vector(int64_t count, int64_t blocklength, int64_t stride, weft_datatype *old,
                     weft_datatype **made)
{
    const weft_type_blocks blocks = {
        .count = count, .length = blocklength, .stride = stride, .unit = old->extent, .type = old};
    return make_strided("MPI_Type_vector", MPI_COMBINER_VECTOR, blocks, made);
}

int weft_type_create_hvector(int64_t count, int64_t blocklength, int64_t stride, weft_datatype *old,
                             weft_datatype **made)
{
    const weft_type_blocks blocks = {
        .count = count, .length = blocklength, .stride = stride, .unit = 1, .type = old};
    return make_strided("MPI_Type_create_hvector", MPI_COMBINER_HVECTOR, blocks, made);
}

/* Makes a type from blocks that point into the caller's arrays, which it copies. */
static int make_listed(const char *name, int combiner, weft_type_blocks blocks,
                       weft_datatype **made)
{
    const bool one_length =
        combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const bool one_type = combiner != MPI_COMBINER_STRUCT;
    const size_t count = (size_t)blocks.count;
    weft_datatype *type;
    WEFT_TRY(weft_derived_begin(name, combiner, 1 + (one_length ? 1 : count) + count,
                                one_type ? &blocks.type : blocks.types, one_type ? 1 : count,
                                &type));
    weft_derived_record(type, &blocks.count, 1);
    if (one_length) {
        weft_derived_record(type, &blocks.length, 1);
    } else {
        blocks.lengths = weft_derived_record(type, blocks.lengths, count);
    }
    blocks.displacements = weft_derived_record(type, blocks.displacements, count);
    blocks.types = one_type ? NULL : type->arguments.types;
    type->blocks = blocks;
    return weft_derived_finish(type, made);
}

int weft_type_indexed(int64_t count, const int64_t *blocklengths, const int64_t *displacements,
                      weft_datatype *old, weft_datatype **made)
{
    const weft_type_blocks blocks = {.count = count,
                                     .lengths = blocklengths,
                                     .displacements = displacements,
                                     .unit = old->extent,
                                     .type = old};
    return make_listed("MPI_Type_indexed", MPI_COMBINER_INDEXED, blocks, made);
}

int weft_type_create_hindexed(int64_t count, const int64_t *blocklengths,
                              const int64_t *displacements, weft_datatype *old,
                              weft_datatype **made)
{
    const weft_type_blocks blocks = {.count = count,
                                     .lengths = blocklengths,
                                     .displacements = displacements,
                                     .unit = 1,
                                     .type = old};
    return make_listed("MPI_Type_create_hindexed", MPI_COMBINER_HINDEXED, blocks, made);
}

int weft_type_create_indexed_block(int64_t count, int64_t blocklength, const int64_t *displacements,
                                   weft_datatype *old, weft_datatype **made)
{
    const weft_type_blocks blocks = {.count = count,
                                     .length = blocklength,
                                     .displacements = displacements,
                                     .unit = old->extent,
                                     .type = old};
    return make_listed("MPI_Type_create_indexed_block", MPI_COMBINER_INDEXED_BLOCK, blocks, made);
}

int weft_type_create_hindexed_block(int64_t count, int64_t blocklength,
                                    const int64_t *displacements, weft_datatype *old,
                                    weft_datatype **made)
{
    const weft_type_blocks blocks = {.count = count,
                                     .length = blocklength,
                                     .displacements = displacements,
                                     .unit = 1,
                                     .type = old};
    return make_listed("MPI_Type_create_hindexed_block", MPI_COMBINER_HINDEXED_BLOCK, blocks, made);
}

int weft_type_create_struct(int64_t count, const int64_t *blocklengths,
                            const int64_t *displacements, weft_datatype *const *types,
                            weft_datatype **made)
{
    const weft_type_blocks blocks = {.count = count,
                                     .lengths = blocklengths,
                                     .displacements = displacements,
                                     .unit = 1,
                                     .types = types};
    return make_listed("MPI_Type_create_struct", MPI_COMBINER_STRUCT, blocks, made);
}

int weft_type_create_resized(weft_datatype *old, int64_t lb, int64_t extent, weft_datatype **made)
{
    weft_datatype *type;
    WEFT_TRY(
        weft_derived_begin("MPI_Type_create_resized", MPI_COMBINER_RESIZED, 2, &old, 1, &type));
    weft_derived_record(type, (int64_t[]){lb, extent}, 2);
    type->blocks = (weft_type_blocks){.count = 1, .length = 1, .type = old};
    weft_derived_mark(type, lb, extent);
    return weft_derived_finish(type, made);
}

int weft_type_dup(weft_datatype *old, weft_datatype **made)
{
    weft_datatype *type;
    WEFT_TRY(weft_derived_begin("MPI_Type_dup", MPI_COMBINER_DUP, 0, &old, 1, &type));
    type->blocks = (weft_type_blocks){.count = 1, .length = 1, .type = old};
    WEFT_TRY(weft_derived_finish(type, &type));
    const int error = old->committed ? weft_datatype_commit(type) : MPI_SUCCESS;
    if (error != MPI_SUCCESS) {
        weft_datatype_destroy(type);
        return error;
    }
    *made = type;
    return MPI_SUCCESS;
}

int weft_type_copy(weft_datatype *old, weft_datatype **made)
{
    weft_datatype *copy = malloc(sizeof *copy);
    if (!copy) {
        return weft_fail_memory(sizeof *copy);
    }
    weft_datatype *original = old->original ? old->original : old;
    *copy = weft_datatype_twin(original);
    copy->original = original;
    weft_datatype_retain(original);
    *made = copy;
    return MPI_SUCCESS;
}
