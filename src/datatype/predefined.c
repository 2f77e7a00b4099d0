/* The predefined types. Fortran's have the sizes that gfortran gives them by default. */
#include "datatype/layout.h"

#include <limits.h>

_Static_assert(sizeof(int) == 4 && sizeof(long) == 8 && sizeof(MPI_Aint) == 8,
               "the table below is for machines with 64-bit longs and addresses");

typedef struct {
    MPI_Datatype handle;
    const char *name;
    uint8_t size;
    uint8_t alignment;
    weft_type_family family;
    weft_number number;
} scalar_row;

/* `like` is a C type with the same size and alignment. */
#define SCALAR(handle, like, family, number)                                                      \
    {                                                                                             \
        handle, #handle, sizeof(like), _Alignof(like), WEFT_FAMILY_##family, WEFT_NUMBER_##number \
    }

static const scalar_row scalar_rows[] = {
    SCALAR(MPI_SIGNED_CHAR, signed char, C_INTEGER, INT8),
    SCALAR(MPI_SHORT, short, C_INTEGER, INT16),
    SCALAR(MPI_INT, int, C_INTEGER, INT32),
    SCALAR(MPI_LONG, long, C_INTEGER, INT64),
    SCALAR(MPI_LONG_LONG_INT, long long, C_INTEGER, INT64),
    SCALAR(MPI_UNSIGNED_CHAR, unsigned char, C_INTEGER, UINT8),
    SCALAR(MPI_UNSIGNED_SHORT, unsigned short, C_INTEGER, UINT16),
    SCALAR(MPI_UNSIGNED, unsigned, C_INTEGER, UINT32),
    SCALAR(MPI_UNSIGNED_LONG, unsigned long, C_INTEGER, UINT64),
    SCALAR(MPI_UNSIGNED_LONG_LONG, unsigned long long, C_INTEGER, UINT64),
    SCALAR(MPI_INT8_T, int8_t, C_INTEGER, INT8),
    SCALAR(MPI_INT16_T, int16_t, C_INTEGER, INT16),
    SCALAR(MPI_INT32_T, int32_t, C_INTEGER, INT32),
    SCALAR(MPI_INT64_T, int64_t, C_INTEGER, INT64),
    SCALAR(MPI_UINT8_T, uint8_t, C_INTEGER, UINT8),
    SCALAR(MPI_UINT16_T, uint16_t, C_INTEGER, UINT16),
    SCALAR(MPI_UINT32_T, uint32_t, C_INTEGER, UINT32),
    SCALAR(MPI_UINT64_T, uint64_t, C_INTEGER, UINT64),
/* The standard allows no operation on MPI_CHAR, but programs rely on them. */
#if CHAR_MIN < 0
    SCALAR(MPI_CHAR, char, C_INTEGER, INT8),
#else
    SCALAR(MPI_CHAR, char, C_INTEGER, UINT8),
#endif
    /* Nor does it allow logical operations on these three, which other libraries do. */
    SCALAR(MPI_AINT, MPI_Aint, C_INTEGER, INT64),
    SCALAR(MPI_COUNT, MPI_Count, C_INTEGER, INT64),
    SCALAR(MPI_OFFSET, MPI_Offset, C_INTEGER, INT64),
    SCALAR(MPI_INTEGER, int32_t, FORTRAN_INTEGER, INT32),
    SCALAR(MPI_INTEGER1, int8_t, FORTRAN_INTEGER, INT8),
    SCALAR(MPI_INTEGER2, int16_t, FORTRAN_INTEGER, INT16),
    SCALAR(MPI_INTEGER4, int32_t, FORTRAN_INTEGER, INT32),
    SCALAR(MPI_INTEGER8, int64_t, FORTRAN_INTEGER, INT64),
    SCALAR(MPI_INTEGER16, __int128_t, FORTRAN_INTEGER, INT128),
    SCALAR(MPI_LOGICAL, int32_t, LOGICAL, INT32),
    SCALAR(MPI_LOGICAL1, int8_t, LOGICAL, INT8),
    SCALAR(MPI_LOGICAL2, int16_t, LOGICAL, INT16),
    SCALAR(MPI_LOGICAL4, int32_t, LOGICAL, INT32),
    SCALAR(MPI_LOGICAL8, int64_t, LOGICAL, INT64),
    SCALAR(MPI_LOGICAL16, __int128_t, LOGICAL, INT128),
    SCALAR(MPI_C_BOOL, bool, LOGICAL, UINT8),
    SCALAR(MPI_CXX_BOOL, bool, LOGICAL, UINT8),
    SCALAR(MPIX_C_FLOAT16, int16_t, FLOATING, HALF),
    SCALAR(MPIX_BFLOAT16, int16_t, FLOATING, BFLOAT),
    SCALAR(MPI_FLOAT, float, FLOATING, FLOAT),
    SCALAR(MPI_DOUBLE, double, FLOATING, DOUBLE),
    SCALAR(MPI_LONG_DOUBLE, long double, FLOATING, LONG_DOUBLE),
    SCALAR(MPI_REAL, float, FLOATING, FLOAT),
    SCALAR(MPI_DOUBLE_PRECISION, double, FLOATING, DOUBLE),
    SCALAR(MPI_REAL2, int16_t, FLOATING, HALF),
    SCALAR(MPI_REAL4, float, FLOATING, FLOAT),
    SCALAR(MPI_REAL8, double, FLOATING, DOUBLE),
    SCALAR(MPI_REAL16, __int128_t, FLOATING, QUAD),
    SCALAR(MPI_C_COMPLEX, float[2], COMPLEX, FLOAT_COMPLEX),
    SCALAR(MPI_C_DOUBLE_COMPLEX, double[2], COMPLEX, DOUBLE_COMPLEX),
    SCALAR(MPI_C_LONG_DOUBLE_COMPLEX, long double[2], COMPLEX, LONG_DOUBLE_COMPLEX),
    SCALAR(MPI_CXX_FLOAT_COMPLEX, float[2], COMPLEX, FLOAT_COMPLEX),
    SCALAR(MPI_CXX_DOUBLE_COMPLEX, double[2], COMPLEX, DOUBLE_COMPLEX),
    SCALAR(MPI_CXX_LONG_DOUBLE_COMPLEX, long double[2], COMPLEX, LONG_DOUBLE_COMPLEX),
    SCALAR(MPI_COMPLEX, float[2], COMPLEX, FLOAT_COMPLEX),
    SCALAR(MPI_DOUBLE_COMPLEX, double[2], COMPLEX, DOUBLE_COMPLEX),
    SCALAR(MPI_COMPLEX4, int16_t[2], COMPLEX, HALF_COMPLEX),
    SCALAR(MPI_COMPLEX8, float[2], COMPLEX, FLOAT_COMPLEX),
    SCALAR(MPI_COMPLEX16, double[2], COMPLEX, DOUBLE_COMPLEX),
    SCALAR(MPI_COMPLEX32, __int128_t[2], COMPLEX, QUAD_COMPLEX),
    SCALAR(MPI_BYTE, char, BYTE, UINT8),
    SCALAR(MPI_PACKED, char, NONE, NONE),
    SCALAR(MPI_CHARACTER, char, NONE, NONE),
    SCALAR(MPI_WCHAR, wchar_t, NONE, NONE),
};

/* The layouts are written out, and not compiled, so that starting allocates nothing. */
static weft_layout dense_layout = {.bytes = sizeof(weft_layout)};

/* Of a pair whose only gap is at its end. */
typedef struct {
    weft_layout header;
    weft_node run;
} padded_layout;

typedef struct {
    weft_layout header;
    weft_node value;
    weft_node index;
    weft_node list;
    ptrdiff_t displacements[2];
    size_t starts[3];
    size_t children[2];
} split_layout;

static split_layout short_int_layout = {
    .header = {sizeof(split_layout), 0, offsetof(split_layout, list), 8},
    .value = {.kind = WEFT_NODE_RUN, .size = 2, .runs = 1},
    .index = {.kind = WEFT_NODE_RUN, .size = 4, .runs = 1},
    .list = {.kind = WEFT_NODE_LIST, .size = 6, .runs = 2, .count = 2},
    .displacements = {0, 4},
    .starts = {0, 2, 6},
    .children = {offsetof(split_layout, value), offsetof(split_layout, index)},
};

typedef struct {
    MPI_Datatype handle;
    const char *name;
    MPI_Datatype value;
    MPI_Datatype index;
    weft_number number;
} pair_row;

#define PAIR(handle, value, index, number)                  \
    {                                                       \
        handle, #handle, value, index, WEFT_NUMBER_##number \
    }

static const pair_row pair_rows[] = {
    PAIR(MPI_SHORT_INT, MPI_SHORT, MPI_INT, INT16_INT32),
    PAIR(MPI_2INT, MPI_INT, MPI_INT, INT32_INT32),
    PAIR(MPI_LONG_INT, MPI_LONG, MPI_INT, INT64_INT32),
    PAIR(MPI_FLOAT_INT, MPI_FLOAT, MPI_INT, FLOAT_INT32),
    PAIR(MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT, DOUBLE_INT32),
    PAIR(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT, LONG_DOUBLE_INT32),
    PAIR(MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER, INT32_INT32),
    PAIR(MPI_2REAL, MPI_REAL, MPI_REAL, FLOAT_FLOAT),
    PAIR(MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, DOUBLE_DOUBLE),
};

/* MPI 1's markers of bounds, which have no data. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static const scalar_row lb_row = {.handle = MPI_LB, .name = "MPI_LB", .alignment = 1};
static const scalar_row ub_row = {.handle = MPI_UB, .name = "MPI_UB", .alignment = 1};

typedef struct {
    weft_datatype type;
    weft_datatype *members[2];
    int64_t displacements[2];
    padded_layout padded;
} pair_type;

static weft_datatype scalars[weft_length_of(scalar_rows)];
static pair_type pairs[weft_length_of(pair_rows)];
static weft_datatype lb_marker;
static weft_datatype ub_marker;
weft_datatype *weft_predefined_datatypes[WEFT_DATATYPE_SLOTS];

/* Only these three have a size in external32 that is not their own here. */
static size_t external_size_of(const scalar_row *row)
{
    if (row->handle == MPI_LONG || row->handle == MPI_UNSIGNED_LONG) {
        return 4;
    }
    return row->handle == MPI_WCHAR ? 2 : row->size;
}

static void start_scalar(const scalar_row *row, weft_datatype *type)
{
    *type = (weft_datatype){
        .size = row->size,
        .extent = row->size,
        .true_extent = row->size,
        .committed = true,
        .dense = true,
        .predefined = true,
        .references = 1,
        .handle = row->handle,
        .name = row->name,
        .layout = &dense_layout,
        .single_run = true,
        .family = row->family,
        .number = row->number,
        .uniform = row->size > 0 ? type : NULL,
        .elements = row->size > 0 ? 1 : 0,
        .external_size = external_size_of(row),
        .alignment = row->alignment,
        .arguments.combiner = MPI_COMBINER_NAMED,
    };
    weft_predefined_datatypes[weft_datatype_slot(row->handle)] = type;
}

/* A pair is laid out as a C struct of its value and its index. */
static void start_pair(const pair_row *row, pair_type *pair)
{
    weft_datatype *value = weft_datatype_predefined(row->value);
    weft_datatype *index = weft_datatype_predefined(row->index);
    const size_t size = value->size + index->size;
    const size_t alignment = weft_max(value->alignment, index->alignment);
    const size_t index_offset = weft_round_up(value->size, index->alignment);
    *pair = (pair_type){.members = {value, index}, .displacements = {0, (int64_t)index_offset}};

    weft_datatype *type = &pair->type;
    start_scalar(
        &(scalar_row){row->handle, row->name, size, alignment, WEFT_FAMILY_PAIR, row->number},
        type);
    type->elements = 2;
    type->external_size = value->external_size + index->external_size;
    type->true_extent = (ptrdiff_t)(index_offset + index->size);
    type->extent = (ptrdiff_t)weft_round_up(index_offset + index->size, alignment);
    type->single_run = index_offset == value->size;
    type->dense = (size_t)type->extent == size;
    type->blocks = (weft_type_blocks){.count = 2,
                                      .length = 1,
                                      .displacements = pair->displacements,
                                      .unit = 1,
                                      .types = pair->members};
    if (!type->single_run) {
        type->layout = &short_int_layout.header;
    } else if (!type->dense) {
        pair->padded = (padded_layout){
            .header = {sizeof(padded_layout), 0, offsetof(padded_layout, run), type->extent},
            .run = {.kind = WEFT_NODE_RUN, .size = size, .runs = 1},
        };
        type->layout = &pair->padded.header;
    }
}

void weft_datatypes_start(void)
{
    if (weft_datatype_predefined(MPI_INT)) {
        return;
    }
    for (size_t i = 0; i < weft_length_of(scalar_rows); i++) {
        start_scalar(&scalar_rows[i], &scalars[i]);
    }
    for (size_t i = 0; i < weft_length_of(pair_rows); i++) {
        start_pair(&pair_rows[i], &pairs[i]);
    }
    start_scalar(&lb_row, &lb_marker);
    lb_marker.lb_marked = true;
    start_scalar(&ub_row, &ub_marker);
    ub_marker.ub_marked = true;
}
