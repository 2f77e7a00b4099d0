/* Compares a real type with its model. Under valgrind, even a read of a gap is an error. */
#include "datatype/model.h"
#include "support/random.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_NOACCESS(address, size) ((void)0)
#define VALGRIND_MAKE_MEM_DEFINED(address, size) ((void)0)
#endif

/* No data byte has this value. */
#define UNTOUCHED 0

/* Some elements in a block of memory that ends exactly where their data does. */
typedef struct {
    size_t size;
    size_t span;
    int64_t lowest;        /* displacement of the block */
    size_t *sources;       /* where in the block each byte of the stream is */
    unsigned char *image;  /* the block, with data in it and UNTOUCHED in the gaps */
    unsigned char *stream; /* the packed form of that */
} sample;

/* Check's own assertions write to a pipe even when they hold, which is too slow here. */
static void require(bool condition, const char *what, size_t offset, size_t length)
{
    if (!condition) {
        ck_abort_msg("%s, in the %zu bytes from %zu", what, length, offset);
    }
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(weft_max(bytes, 1), 1);
    if (!memory) {
        abort();
    }
    return memory;
}

void model_check_bounds(const model *map)
{
    const weft_datatype *type = map->type;
    const model_bounds expected = model_measure(map);
    const model_bounds actual = {(int64_t)type->size, type->lb, type->extent, type->true_lb,
                                 type->true_extent};
    if (memcmp(&expected, &actual, sizeof(actual)) != 0) {
        ck_assert_int_eq(actual.size, expected.size);
        ck_assert_int_eq(actual.lb, expected.lb);
        ck_assert_int_eq(actual.extent, expected.extent);
        ck_assert_int_eq(actual.true_lb, expected.true_lb);
        ck_assert_int_eq(actual.true_extent, expected.true_extent);
    }
}

static sample make_sample(const model *map, int64_t count, uint64_t *seed)
{
    const model_bounds bounds = model_measure(map);
    const int64_t last = (count - 1) * bounds.extent;
    sample data = {.size = count * bounds.size,
                   .span = bounds.true_extent + llabs(last),
                   .lowest = bounds.true_lb + (last < 0 ? last : 0)};
    data.sources = allocate(data.size * sizeof(size_t));
    data.image = allocate(data.span);
    data.stream = allocate(data.size);
    size_t *next = data.sources;
    for (int64_t element = 0; element < count; element++) {
        for (int64_t i = 0; i < map->count; i++) {
            const int64_t start = element * bounds.extent + map->entries[i].displacement;
            for (int64_t byte = 0; byte < map->entries[i].size; byte++) {
                *next = start + byte - data.lowest;
                data.image[*next++] = 1 + random_next(seed) % 255;
            }
        }
    }
    for (size_t i = 0; i < data.size; i++) {
        data.stream[i] = data.image[data.sources[i]];
    }
    return data;
}

/* Packs a range out of `memory`, and unpacks it back into `memory` after clearing that. */
static void check_range(const weft_layout *layout, void *base, unsigned char *memory,
                        const sample *data, size_t offset, size_t length)
{
    unsigned char *packed = allocate(length + 1);
    unsigned char *expected = allocate(data->span);
    memcpy(memory, data->image, data->span);
    for (size_t i = offset; i < offset + length; i++) {
        expected[data->sources[i]] = data->stream[i];
    }
    weft_pack(layout, base, offset, length, packed);
    require(memcmp(packed, data->stream + offset, length) == 0, "wrong pack", offset, length);
    require(packed[length] == UNTOUCHED, "pack wrote past its end", offset, length);
    memset(memory, UNTOUCHED, data->span);
    weft_unpack(layout, base, offset, length, packed);
    require(memcmp(memory, expected, data->span) == 0, "wrong unpack", offset, length);
    free(expected);
    free(packed);
}

/* Packs the stream in consecutive fragments, as a transport does, with the gaps out of bounds. */
static void check_fragments(const weft_layout *layout, void *base, unsigned char *memory,
                            const sample *data, size_t fragment)
{
    unsigned char *packed = allocate(data->size);
    memcpy(memory, data->image, data->span);
    if (data->span < 4096) {
        VALGRIND_MAKE_MEM_NOACCESS(memory, data->span);
        for (size_t i = 0; i < data->size; i++) {
            VALGRIND_MAKE_MEM_DEFINED(memory + data->sources[i], 1);
        }
    }
    for (size_t offset = 0; offset < data->size; offset += fragment) {
        const size_t length = weft_min(fragment, data->size - offset);
        weft_pack(layout, base, offset, length, packed + offset);
        weft_unpack(layout, base, offset, length, packed + offset);
    }
    VALGRIND_MAKE_MEM_DEFINED(memory, data->span);
    require(memcmp(packed, data->stream, data->size) == 0, "wrong fragments", 0, data->size);
    require(memcmp(memory, data->image, data->span) == 0, "wrong round trip", 0, data->size);
    free(packed);
}

static void check_from_bottom(weft_datatype *type, int64_t count, int64_t address,
                              unsigned char *memory, const sample *data)
{
    weft_datatype *absolute = NULL;
    const bool made =
        weft_type_create_hindexed(1, &count, &address, type, &absolute) == MPI_SUCCESS &&
        weft_datatype_commit(absolute) == MPI_SUCCESS;
    require(made, "cannot make a type of absolute addresses", 0, data->size);
    if (made) {
        check_range(absolute->layout, NULL, memory, data, 0, data->size);
        weft_datatype_release(absolute);
    }
}

static void check_flags(const weft_datatype *type, const sample *data)
{
    bool single_run = true;
    for (size_t i = 1; i < type->size && i < data->size; i++) {
        single_run &= data->sources[i] == data->sources[i - 1] + 1;
    }
    const bool dense = type->size == 0 || (single_run && type->extent == (ptrdiff_t)type->size);
    require(type->single_run == single_run, "wrong single_run", 0, data->size);
    require(type->dense == dense, "wrong dense", 0, data->size);
}

void model_check_packing(const model *map, int64_t count, uint64_t *seed)
{
    require(weft_datatype_commit(map->type) == MPI_SUCCESS, "cannot commit", 0, 0);
    const weft_layout *layout = map->type->layout;
    const sample data = make_sample(map, count, seed);
    unsigned char *memory = allocate(data.span);
    const int64_t address = (intptr_t)memory - data.lowest;

    check_flags(map->type, &data);
    check_range(layout, (void *)address, memory, &data, 0, data.size);
    for (int i = 0; i < 4; i++) {
        const size_t offset = random_between(seed, 0, data.size);
        const size_t most = i == 0 ? weft_min(20, data.size - offset) : data.size - offset;
        check_range(layout, (void *)address, memory, &data, offset, random_between(seed, 0, most));
    }
    check_fragments(layout, (void *)address, memory, &data,
                    random_between(seed, 1, 1 + data.size / 3));
    check_from_bottom(map->type, count, address, memory, &data);

    free(memory);
    free(data.sources);
    free(data.image);
    free(data.stream);
}
