#include "datatype/model.h"

#include "support/random.h"

#include <check.h>
#include <stdlib.h>

static void add_entry(model *map, model_entry entry)
{
    if ((map->count & (map->count - 1)) == 0) {
        model_entry *grown = realloc(map->entries, (2 * map->count + 1) * sizeof(entry));
        if (!grown) {
            abort();
        }
        map->entries = grown;
    }
    map->entries[map->count++] = entry;
}

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

model_bounds model_measure(const model *map)
{
    int64_t low = map->count > 0 ? INT64_MAX : 0;
    int64_t high = map->count > 0 ? INT64_MIN : 0;
    int64_t size = 0;
    int64_t alignment = 1;
    for (int64_t i = 0; i < map->count; i++) {
        const model_entry entry = map->entries[i];
        low = lesser(low, entry.displacement);
        high = greater(high, entry.displacement + entry.size);
        alignment = greater(alignment, entry.alignment);
        size += entry.size;
    }
    const int64_t lb = map->has_lb_marker ? map->lb_marker : low;
    int64_t ub = high + (size ? map->last_padding : 0);
    while ((ub - lb) % alignment != 0) {
        ub++;
    }
    ub = map->has_ub_marker ? map->ub_marker : ub;
    return (model_bounds){size, lb, ub - lb, low, high - low};
}

/* Appends `length` consecutive copies of `old`, markers and all. */
static void add_block(model *map, const model *old, int64_t extent, int64_t displacement,
                      int64_t length)
{
    for (int64_t copy = 0; copy < length; copy++) {
        const int64_t shift = displacement + copy * extent;
        for (int64_t i = 0; i < old->count; i++) {
            model_entry entry = old->entries[i];
            entry.displacement += shift;
            add_entry(map, entry);
        }
        if (old->has_lb_marker) {
            const int64_t lb = old->lb_marker + shift;
            map->lb_marker = map->has_lb_marker ? lesser(map->lb_marker, lb) : lb;
            map->has_lb_marker = true;
        }
        if (old->has_ub_marker) {
            const int64_t ub = old->ub_marker + shift;
            map->ub_marker = map->has_ub_marker ? greater(map->ub_marker, ub) : ub;
            map->has_ub_marker = true;
        }
    }
}

static void mark(model *map, int64_t lb, int64_t extent)
{
    map->has_lb_marker = true;
    map->has_ub_marker = true;
    map->lb_marker = lb;
    map->ub_marker = lb + extent;
}

static void succeed(int code)
{
    if (code != MPI_SUCCESS) {
        ck_abort_msg("a valid datatype was refused");
    }
}

void model_free(model map)
{
    weft_datatype_release(map.type);
    free(map.entries);
}

static const struct {
    MPI_Datatype handle;
    model_entry entries[2];
} leaves[] = {
    {MPI_BYTE, {{0, 1, 1}}},
    {MPI_SHORT, {{0, 2, 2}}},
    {MPI_INT, {{0, 4, 4}}},
    {MPI_DOUBLE, {{0, 8, 8}}},
    {MPI_LONG_DOUBLE, {{0, 16, 16}}},
    {MPI_C_FLOAT_COMPLEX, {{0, 8, 4}}},
    {MPI_2INT, {{0, 4, 4}, {4, 4, 4}}},
    {MPI_SHORT_INT, {{0, 2, 2}, {4, 4, 4}}},
    {MPI_DOUBLE_INT, {{0, 8, 8}, {8, 4, 4}}},
    {MPI_LONG_DOUBLE_INT, {{0, 16, 16}, {16, 4, 4}}},
};

model model_predefined(MPI_Datatype handle)
{
    weft_datatypes_start();
    model map = {.type = weft_datatype_predefined(handle)};
    weft_datatype_retain(map.type);
    for (size_t i = 0; i < weft_length_of(leaves); i++) {
        for (int part = 0; part < 2; part++) {
            if (leaves[i].handle == handle && leaves[i].entries[part].size > 0) {
                add_entry(&map, leaves[i].entries[part]);
            }
        }
    }
    return map;
}

model model_random_predefined(uint64_t *seed)
{
    return model_predefined(leaves[random_between(seed, 0, weft_length_of(leaves) - 1)].handle);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
model model_marker(bool upper)
{
    model map = model_predefined(upper ? MPI_UB : MPI_LB);
    map.has_lb_marker = !upper;
    map.has_ub_marker = upper;
    return map;
}

model model_bytes(int64_t count)
{
    return model_contiguous(count, model_predefined(MPI_BYTE));
}

static int64_t padding_of(const model *map)
{
    const model_bounds bounds = model_measure(map);
    return bounds.lb + bounds.extent - (bounds.true_lb + bounds.true_extent);
}

model model_contiguous(int64_t count, model old)
{
    model map = {.last_padding = padding_of(&old)};
    add_block(&map, &old, model_measure(&old).extent, 0, count);
    succeed(weft_type_contiguous(count, old.type, &map.type));
    model_free(old);
    return map;
}

model model_vector(int64_t count, int64_t length, int64_t stride, bool in_bytes, model old)
{
    const int64_t extent = model_measure(&old).extent;
    model map = {.last_padding = padding_of(&old)};
    for (int64_t i = 0; i < count; i++) {
        add_block(&map, &old, extent, i * stride * (in_bytes ? 1 : extent), length);
    }
    succeed((in_bytes ? weft_type_create_hvector : weft_type_vector)(count, length, stride,
                                                                     old.type, &map.type));
    model_free(old);
    return map;
}

model model_indexed(int64_t count, const int64_t *lengths, const int64_t *displacements,
                    bool in_bytes, model old)
{
    const int64_t extent = model_measure(&old).extent;
    model map = {0};
    for (int64_t i = 0; i < count; i++) {
        add_block(&map, &old, extent, displacements[i] * (in_bytes ? 1 : extent), lengths[i]);
    }
    succeed((in_bytes ? weft_type_create_hindexed
                      : weft_type_indexed)(count, lengths, displacements, old.type, &map.type));
    model_free(old);
    return map;
}

model model_indexed_block(int64_t count, int64_t length, const int64_t *displacements,
                          bool in_bytes, model old)
{
    const int64_t extent = model_measure(&old).extent;
    model map = {0};
    for (int64_t i = 0; i < count; i++) {
        add_block(&map, &old, extent, displacements[i] * (in_bytes ? 1 : extent), length);
    }
    succeed((in_bytes ? weft_type_create_hindexed_block : weft_type_create_indexed_block)(
        count, length, displacements, old.type, &map.type));
    model_free(old);
    return map;
}

model model_struct(int64_t count, const int64_t *lengths, const int64_t *displacements,
                   model *members)
{
    weft_datatype *types[MODEL_MOST_MEMBERS] = {0};
    model map = {0};
    for (int64_t i = 0; i < count; i++) {
        add_block(&map, &members[i], model_measure(&members[i]).extent, displacements[i],
                  lengths[i]);
        types[i] = members[i].type;
    }
    succeed(weft_type_create_struct(count, lengths, displacements, types, &map.type));
    for (int64_t i = 0; i < count; i++) {
        model_free(members[i]);
    }
    return map;
}

static int64_t product(int ndims, const int64_t *sizes)
{
    int64_t total = 1;
    for (int i = 0; i < ndims; i++) {
        total *= sizes[i];
    }
    return total;
}

/* The index along one dimension of the element at `position` in an array's storage. */
static int64_t index_along(int dimension, int64_t position, int ndims, const int64_t *sizes,
                           int order)
{
    const int64_t faster = order == MPI_ORDER_C
                               ? product(ndims - dimension - 1, sizes + dimension + 1)
                               : product(dimension, sizes);
    return position / faster % sizes[dimension];
}

model model_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                     const int64_t *starts, int order, model old)
{
    const int64_t extent = model_measure(&old).extent;
    model map = {0};
    for (int64_t position = 0; position < product(ndims, sizes); position++) {
        bool inside = true;
        for (int i = 0; i < ndims; i++) {
            const int64_t index = index_along(i, position, ndims, sizes, order);
            inside &= index >= starts[i] && index < starts[i] + subsizes[i];
        }
        add_block(&map, &old, extent, position * extent, inside);
    }
    mark(&map, 0, product(ndims, sizes) * extent);
    succeed(weft_type_create_subarray(ndims, sizes, subsizes, starts, order, old.type, &map.type));
    model_free(old);
    return map;
}

static int64_t owner(int64_t index, int64_t size, int distribution, int argument, int processes)
{
    const bool by_default = argument == MPI_DISTRIBUTE_DFLT_DARG;
    if (distribution == MPI_DISTRIBUTE_BLOCK) {
        return index / (by_default ? (size + processes - 1) / processes : argument);
    }
    if (distribution == MPI_DISTRIBUTE_CYCLIC) {
        return index / (by_default ? 1 : argument) % processes;
    }
    return 0;
}

model model_darray(int rank, int ndims, const int64_t *sizes, const int *distributions,
                   const int *arguments, const int *processes, int order, model old)
{
    const int64_t extent = model_measure(&old).extent;
    model map = {0};
    for (int64_t position = 0; position < product(ndims, sizes); position++) {
        int64_t holder = 0;
        for (int i = 0; i < ndims; i++) {
            const int64_t index = index_along(i, position, ndims, sizes, order);
            holder = holder * processes[i] +
                     owner(index, sizes[i], distributions[i], arguments[i], processes[i]);
        }
        add_block(&map, &old, extent, position * extent, holder == rank);
    }
    mark(&map, 0, product(ndims, sizes) * extent);
    int size = 1;
    for (int i = 0; i < ndims; i++) {
        size *= processes[i];
    }
    succeed(weft_type_create_darray(size, rank, ndims, sizes, distributions, arguments, processes,
                                    order, old.type, &map.type));
    model_free(old);
    return map;
}

model model_resized(int64_t lb, int64_t extent, model old)
{
    model map = {0};
    add_block(&map, &old, 0, 0, 1);
    mark(&map, lb, extent);
    succeed(weft_type_create_resized(old.type, lb, extent, &map.type));
    model_free(old);
    return map;
}

model model_dup(model old)
{
    model map = {.last_padding = old.last_padding};
    add_block(&map, &old, 0, 0, 1);
    succeed(weft_type_dup(old.type, &map.type));
    model_free(old);
    return map;
}
