/* A derived type's life, and the standard's rules for its size and bounds. */
#include "datatype/derived.h"

#include "core/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    bool any;
    int64_t low;
    int64_t high;
} interval;

/* What is known of a type map after some of its blocks. */
typedef struct {
    int64_t size;
    size_t elements; /* these two are at most the size, so they overflow only if it does */
    size_t external_size;
    weft_datatype *uniform;
    interval data;
    interval markers;
    size_t alignment;
    bool overflowed;
} survey;

static int64_t add(survey *map, int64_t a, int64_t b)
{
    int64_t sum;
    map->overflowed |= __builtin_add_overflow(a, b, &sum);
    return sum;
}

static int64_t subtract(survey *map, int64_t a, int64_t b)
{
    int64_t difference;
    map->overflowed |= __builtin_sub_overflow(a, b, &difference);
    return difference;
}

static int64_t multiply(survey *map, int64_t a, int64_t b)
{
    int64_t product;
    map->overflowed |= __builtin_mul_overflow(a, b, &product);
    return product;
}

static void widen(interval *range, int64_t low, int64_t high)
{
    if (!range->any || low < range->low) {
        range->low = low;
    }
    if (!range->any || high > range->high) {
        range->high = high;
    }
    range->any = true;
}

static void survey_element(survey *map, const weft_datatype *type, int64_t displacement)
{
    if (type->size > 0) {
        const int64_t low = add(map, displacement, type->true_lb);
        widen(&map->data, low, add(map, low, type->true_extent));
        map->alignment = weft_max(map->alignment, type->alignment);
    }
    if (type->marked) {
        const int64_t low = add(map, displacement, type->lb);
        widen(&map->markers, low, add(map, low, type->extent));
    }
}

/* A block's bounds are those of its first and last elements. An empty block has none. */
static void survey_block(survey *map, const weft_type_blocks *blocks, int64_t index)
{
    const weft_datatype *type = weft_type_block_type(blocks, index);
    const int64_t length = weft_type_block_length(blocks, index);
    if (length == 0 || (type->size == 0 && !type->marked)) {
        return;
    }
    const int64_t units =
        blocks->displacements ? blocks->displacements[index] : multiply(map, index, blocks->stride);
    const int64_t first = add(map, blocks->offset, multiply(map, units, blocks->unit));
    survey_element(map, type, first);
    survey_element(map, type, add(map, first, multiply(map, length - 1, type->extent)));
}

static void count_data(survey *map, const weft_datatype *type, int64_t blocks, int64_t length)
{
    const int64_t block_size = multiply(map, length, (int64_t)type->size);
    if (block_size > 0) {
        map->uniform = map->size == 0 || map->uniform == type->uniform ? type->uniform : NULL;
    }
    map->size = add(map, map->size, multiply(map, blocks, block_size));
    map->elements += (size_t)blocks * (size_t)length * type->elements;
    map->external_size += (size_t)blocks * (size_t)length * type->external_size;
}

static survey survey_blocks(const weft_type_blocks *blocks)
{
    survey map = {.alignment = 1};
    if (blocks->displacements) {
        for (int64_t i = 0; i < blocks->count; i++) {
            count_data(&map, weft_type_block_type(blocks, i), 1, weft_type_block_length(blocks, i));
            survey_block(&map, blocks, i);
        }
    } else if (blocks->count > 0) {
        count_data(&map, blocks->type, blocks->count, blocks->length);
        survey_block(&map, blocks, 0);
        survey_block(&map, blocks, blocks->count - 1);
    }
    return map;
}

/* A vector holds the whole of its last element, as in other libraries, and as NumPy needs. That
 * goes beyond the standard's bound only where some stride in bytes breaks the alignment. */
static int64_t last_padding(const weft_datatype *type)
{
    const weft_type_blocks *blocks = &type->blocks;
    const bool is_vector = type->size > 0 && !blocks->displacements;
    return is_vector ? blocks->type->extent - blocks->type->true_extent : 0;
}

static int measure(weft_datatype *type)
{
    survey map = survey_blocks(&type->blocks);
    type->size = (size_t)map.size;
    type->uniform = map.uniform;
    type->elements = map.elements;
    type->external_size = map.external_size;
    type->alignment = map.alignment;
    type->true_lb = map.data.low;
    type->true_extent = subtract(&map, map.data.high, map.data.low);
    if (!type->marked && map.markers.any) {
        weft_derived_mark(type, map.markers.low, subtract(&map, map.markers.high, map.markers.low));
    } else if (!type->marked) {
        const int64_t span = add(&map, type->true_extent, last_padding(type));
        type->lb = type->true_lb;
        type->extent = add(&map, span, (int64_t)(-(size_t)span % map.alignment));
    }
    add(&map, type->lb, type->extent); /* the upper bound must fit too */
    if (map.overflowed) {
        return weft_fail(MPI_ERR_ARG,
                         "the new type's size or bounds would pass %" PRId64 " bytes. Check the "
                         "counts, strides and displacements, and whether each is in bytes or in "
                         "elements.",
                         INT64_MAX);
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
    WEFT_TRY(check_lengths(&type->blocks));
    WEFT_TRY(find_depth(type));
    return measure(type);
}

int weft_derived_begin(const char *name, int combiner, size_t integer_count,
                       weft_datatype *const *types, size_t type_count, weft_datatype **type)
{
    const size_t most_arguments = SIZE_MAX / 64;
    if (integer_count > most_arguments || type_count > most_arguments) {
        return weft_fail_memory(SIZE_MAX);
    }
    const size_t bytes =
        sizeof(weft_datatype) + integer_count * sizeof(int64_t) + type_count * sizeof(*types);
    weft_datatype *fresh = malloc(bytes);
    if (!fresh) {
        return weft_fail_memory(bytes);
    }
    int64_t *integers = (int64_t *)(fresh + 1);
    *fresh = (weft_datatype){
        .references = 1,
        .name = name,
        .arguments = {.combiner = combiner,
                      .integers = integers,
                      .type_count = type_count,
                      .types = (weft_datatype **)(integers + integer_count)},
    };
    for (size_t i = 0; i < type_count; i++) {
        fresh->arguments.types[i] = types[i];
        weft_datatype_retain(types[i]);
    }
    *type = fresh;
    return MPI_SUCCESS;
}

const int64_t *weft_derived_record(weft_datatype *type, const int64_t *values, size_t count)
{
    int64_t *copy = type->arguments.integers + type->arguments.integer_count;
    if (count > 0) {
        memcpy(copy, values, count * sizeof(*values));
    }
    type->arguments.integer_count += count;
    return copy;
}

void weft_derived_mark(weft_datatype *type, int64_t lb, int64_t extent)
{
    type->marked = true;
    type->lb = lb;
    type->extent = extent;
}

int weft_derived_finish(weft_datatype *type, weft_datatype **made)
{
    const int error = complete(type);
    if (error != MPI_SUCCESS) {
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
