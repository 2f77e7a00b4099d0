/* A derived type's life. */
#include "datatype/derived.h"

#include "base/error.h"
#include "datatype/constructors.h"

#include <inttypes.h>
#include <stdlib.h>

/* Copies the arguments to the end of a new type, which keeps their types alive. */
static int keep_arguments(int combiner, weft_datatype *const *types, const weft_integers *lists,
                          size_t list_count, weft_datatype **made)
{
    weft_type_arguments kept = {.combiner = combiner};
    kept.type_count = combiner == MPI_COMBINER_STRUCT ? (size_t)lists->wide[0] : 1;
    for (size_t i = 0; i < list_count; i++) {
        kept.integer_count += lists[i].count;
    }
    if (weft_max(kept.integer_count, kept.type_count) > SIZE_MAX / 64) {
        return weft_fail_memory(SIZE_MAX);
    }
    const size_t bytes = sizeof(weft_datatype) + kept.integer_count * sizeof *kept.integers +
                         kept.type_count * sizeof *kept.types;
    weft_datatype *type = malloc(bytes);
    if (!type) {
        return weft_fail_memory(bytes);
    }
    int64_t *next = kept.integers = (int64_t *)(type + 1);
    for (size_t i = 0; i < list_count; i++) {
        for (size_t j = 0; j < lists[i].count; j++) {
            *next++ = lists[i].wide ? lists[i].wide[j] : lists[i].narrow[j];
        }
    }
    kept.types = (weft_datatype **)next;
    for (size_t i = 0; i < kept.type_count; i++) {
        kept.types[i] = types[i];
        weft_datatype_retain(kept.types[i]);
    }
    *type = (weft_datatype){
        .references = 1, .name = weft_constructors[combiner].name, .arguments = kept};
    *made = type;
    return MPI_SUCCESS;
}

/* For any constructor but those of arrays. */
static weft_type_blocks blocks_of(const weft_type_arguments *arguments)
{
    const int64_t *given = arguments->integers;
    weft_type_blocks blocks = {.count = 1, .length = 1, .unit = 1};
    switch (arguments->combiner) {
    case MPI_COMBINER_CONTIGUOUS:
        blocks.length = given[0];
        break;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        blocks.count = given[0];
        blocks.length = given[1];
        blocks.stride = given[2];
        break;
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        blocks.count = given[0];
        blocks.length = given[1];
        blocks.displacements = given + 2;
        break;
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT:
        blocks.count = given[0];
        blocks.lengths = given + 1;
        blocks.displacements = given + 1 + blocks.count;
        break;
    default:
        break;
    }
    return blocks;
}

static int describe(weft_datatype *type)
{
    const weft_type_arguments *arguments = &type->arguments;
    const int combiner = arguments->combiner;
    if (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY) {
        return weft_derived_describe_array(type);
    }
    type->blocks = blocks_of(arguments);
    if (combiner == MPI_COMBINER_STRUCT) {
        type->blocks.types = arguments->types;
    } else {
        type->blocks.type = arguments->types[0];
    }
    if (combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_INDEXED ||
        combiner == MPI_COMBINER_INDEXED_BLOCK) {
        type->blocks.unit = type->blocks.type->extent;
    } else if (combiner == MPI_COMBINER_RESIZED) {
        weft_derived_mark(type, arguments->integers[0], arguments->integers[1]);
    }
    return MPI_SUCCESS;
}

static int check_lengths(const weft_type_blocks *blocks)
{
    for (int64_t i = 0; blocks->lengths && i < blocks->count; i++) {
        if (blocks->lengths[i] < 0) {
            return weft_fail(MPI_ERR_ARG,
                             "array_of_blocklengths[%" PRId64 "] is %" PRId64
                             ". Give each block a length of 0 or more.",
                             i, blocks->lengths[i]);
        }
    }
    return MPI_SUCCESS;
}

static int find_depth(weft_datatype *type)
{
    int deepest = type->helper ? type->helper->depth : 0;
    for (size_t i = 0; i < type->arguments.type_count; i++) {
        if (type->arguments.types[i]->depth > deepest) {
            deepest = type->arguments.types[i]->depth;
        }
    }
    type->depth = deepest + 1;
    if (type->depth > WEFT_MAX_TYPE_DEPTH) {
        return weft_fail(MPI_ERR_TYPE,
                         "the new type would be nested %d levels deep, and the limit is %d. Join "
                         "many parts with one MPI_Type_create_struct, not one at a time.",
                         type->depth, WEFT_MAX_TYPE_DEPTH);
    }
    return MPI_SUCCESS;
}

static int complete(weft_datatype *type)
{
    WEFT_TRY(describe(type));
    WEFT_TRY(check_lengths(&type->blocks));
    WEFT_TRY(find_depth(type));
    WEFT_TRY(weft_derived_measure(type));
    const bool is_committed =
        type->arguments.combiner == MPI_COMBINER_DUP && type->blocks.type->committed;
    return is_committed ? weft_datatype_commit(type) : MPI_SUCCESS;
}

int weft_derived_new(int combiner, weft_datatype *const *types, const weft_integers *lists,
                     size_t list_count, weft_datatype **made)
{
    weft_datatype *type;
    WEFT_TRY(keep_arguments(combiner, types, lists, list_count, &type));
    const int error = complete(type);
    if (error) {
        weft_datatype_destroy(type);
        return error;
    }
    *made = type;
    return MPI_SUCCESS;
}

weft_datatype weft_datatype_twin(const weft_datatype *type)
{
    weft_datatype twin = *type;
    twin.references = 1;
    twin.handle = NULL;
    twin.label = NULL;
    twin.attributes = (weft_list){0};
    return twin;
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

static void release_description(weft_datatype *type)
{
    if (type->helper) {
        weft_datatype_release(type->helper);
    }
    for (size_t i = 0; i < type->arguments.type_count; i++) {
        weft_datatype_release(type->arguments.types[i]);
    }
}

void weft_datatype_destroy(weft_datatype *type)
{
    if (!type->original || type->layout != type->original->layout) {
        free(type->layout);
    }
    if (type->original) {
        weft_datatype_release(type->original);
    } else {
        release_description(type);
    }
    free(type->label);
    free(type);
}
