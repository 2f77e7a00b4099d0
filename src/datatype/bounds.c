/* The standard's rules for a derived type's size and bounds. */
#include "base/error.h"
#include "datatype/derived.h"

#include <inttypes.h>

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
    interval lb_markers;
    interval ub_markers;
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
    if (type->lb_marked) {
        const int64_t lb = add(map, displacement, type->lb);
        widen(&map->lb_markers, lb, lb);
    }
    if (type->ub_marked) {
        const int64_t ub = add(map, displacement, type->lb + type->extent);
        widen(&map->ub_markers, ub, ub);
    }
}

/* A block's bounds are those of its first and last elements. An empty block has none. */
static void survey_block(survey *map, const weft_type_blocks *blocks, int64_t index)
{
    const weft_datatype *type = weft_type_block_type(blocks, index);
    const int64_t length = weft_type_block_length(blocks, index);
    if (length == 0 || (type->size == 0 && !type->lb_marked && !type->ub_marked)) {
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
    if (type->size == 0 || blocks->displacements) {
        return 0;
    }
    const weft_datatype *element = blocks->type;
    return (element->lb + element->extent) - (element->true_lb + element->true_extent);
}

/* A bound that has no marker follows from the data alone, as in other libraries. By the letter of
 * MPI 1, a marker of the other bound could move it too. */
static void find_bounds(weft_datatype *type, survey *map)
{
    type->lb_marked = map->lb_markers.any;
    type->ub_marked = map->ub_markers.any;
    type->lb = type->lb_marked ? map->lb_markers.low : map->data.low;
    if (type->ub_marked) {
        type->extent = subtract(map, map->ub_markers.high, type->lb);
        return;
    }
    const int64_t span = add(map, subtract(map, map->data.high, type->lb), last_padding(type));
    type->extent = add(map, span, (int64_t)(-(size_t)span % map->alignment));
}

void weft_derived_mark(weft_datatype *type, int64_t lb, int64_t extent)
{
    type->lb_marked = true;
    type->ub_marked = true;
    type->lb = lb;
    type->extent = extent;
}

int weft_derived_measure(weft_datatype *type)
{
    survey map = survey_blocks(&type->blocks);
    type->size = (size_t)map.size;
    type->uniform = map.uniform;
    type->elements = map.elements;
    type->external_size = map.external_size;
    type->alignment = map.alignment;
    type->true_lb = map.data.low;
    type->true_extent = subtract(&map, map.data.high, map.data.low);
    if (!type->lb_marked) { /* or else its constructor has given it both bounds */
        find_bounds(type, &map);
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
