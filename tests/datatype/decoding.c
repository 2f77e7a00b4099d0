/* A random type decodes to the arguments that made it, and those make an equal type again. */
#include "support/ranks.h"

#include <string.h>

enum {
    MOST = 3, /* blocks or dimensions */
    ROOM = 4 * MOST + 4,
};

/* A constructor's arguments, laid out as the standard's tables for MPI_Type_get_contents say. */
typedef struct {
    int combiner;
    MPI_Count integers, addresses, counts, types;
    int i[ROOM];
    MPI_Aint a[ROOM];
    MPI_Count c[ROOM];
    MPI_Datatype d[MOST];
} recipe;

static uint64_t seed = 3;

static void build_small(const recipe *from, MPI_Datatype *made)
{
    const int *i = from->i;
    const MPI_Aint *a = from->a;
    MPI_Datatype old = from->d[0];
    const ptrdiff_t n = from->combiner == MPI_COMBINER_DARRAY ? i[2] : i[0];
    switch (from->combiner) {
    case MPI_COMBINER_CONTIGUOUS:
        MPI_Type_contiguous(i[0], old, made);
        break;
    case MPI_COMBINER_VECTOR:
        MPI_Type_vector(i[0], i[1], i[2], old, made);
        break;
    case MPI_COMBINER_HVECTOR:
        MPI_Type_create_hvector(i[0], i[1], a[0], old, made);
        break;
    case MPI_COMBINER_INDEXED:
        MPI_Type_indexed(i[0], i + 1, i + 1 + n, old, made);
        break;
    case MPI_COMBINER_HINDEXED:
        MPI_Type_create_hindexed(i[0], i + 1, a, old, made);
        break;
    case MPI_COMBINER_INDEXED_BLOCK:
        MPI_Type_create_indexed_block(i[0], i[1], i + 2, old, made);
        break;
    case MPI_COMBINER_HINDEXED_BLOCK:
        MPI_Type_create_hindexed_block(i[0], i[1], a, old, made);
        break;
    case MPI_COMBINER_STRUCT:
        MPI_Type_create_struct(i[0], i + 1, a, from->d, made);
        break;
    case MPI_COMBINER_SUBARRAY:
        MPI_Type_create_subarray(i[0], i + 1, i + 1 + n, i + 1 + 2 * n, i[1 + 3 * n], old, made);
        break;
    case MPI_COMBINER_DARRAY:
        MPI_Type_create_darray(i[0], i[1], i[2], i + 3, i + 3 + n, i + 3 + 2 * n, i + 3 + 3 * n,
                               i[3 + 4 * n], old, made);
        break;
    case MPI_COMBINER_RESIZED:
        MPI_Type_create_resized(old, a[0], a[1], made);
        break;
    default:
        MPI_Type_dup(old, made);
    }
}

static void build_large(const recipe *from, MPI_Datatype *made)
{
    const int *i = from->i;
    const MPI_Count *c = from->c;
    MPI_Datatype old = from->d[0];
    const ptrdiff_t n = from->combiner == MPI_COMBINER_DARRAY ? i[2] : i[0];
    switch (from->combiner) {
    case MPI_COMBINER_CONTIGUOUS:
        MPI_Type_contiguous_c(c[0], old, made);
        break;
    case MPI_COMBINER_VECTOR:
        MPI_Type_vector_c(c[0], c[1], c[2], old, made);
        break;
    case MPI_COMBINER_HVECTOR:
        MPI_Type_create_hvector_c(c[0], c[1], c[2], old, made);
        break;
    case MPI_COMBINER_INDEXED:
        MPI_Type_indexed_c(c[0], c + 1, c + 1 + c[0], old, made);
        break;
    case MPI_COMBINER_HINDEXED:
        MPI_Type_create_hindexed_c(c[0], c + 1, c + 1 + c[0], old, made);
        break;
    case MPI_COMBINER_INDEXED_BLOCK:
        MPI_Type_create_indexed_block_c(c[0], c[1], c + 2, old, made);
        break;
    case MPI_COMBINER_HINDEXED_BLOCK:
        MPI_Type_create_hindexed_block_c(c[0], c[1], c + 2, old, made);
        break;
    case MPI_COMBINER_STRUCT:
        MPI_Type_create_struct_c(c[0], c + 1, c + 1 + c[0], from->d, made);
        break;
    case MPI_COMBINER_SUBARRAY:
        MPI_Type_create_subarray_c(i[0], c, c + n, c + 2 * n, i[1], old, made);
        break;
    case MPI_COMBINER_DARRAY:
        MPI_Type_create_darray_c(i[0], i[1], i[2], c, i + 3, i + 3 + n, i + 3 + 2 * n, i[3 + 3 * n],
                                 old, made);
        break;
    default:
        MPI_Type_create_resized_c(old, c[0], c[1], made);
    }
}

static MPI_Datatype build(const recipe *from)
{
    MPI_Datatype made;
    (from->counts > 0 ? build_large : build_small)(from, &made);
    return made;
}

static recipe decode(MPI_Datatype type)
{
    recipe found = {0};
    MPI_Type_get_envelope_c(type, &found.integers, &found.addresses, &found.counts, &found.types,
                            &found.combiner);
    if (found.combiner == MPI_COMBINER_NAMED) {
        return found;
    }
    if (found.counts > 0 || random_between(&seed, 0, 1)) {
        MPI_Type_get_contents_c(type, ROOM, ROOM, ROOM, MOST, found.i, found.a, found.c, found.d);
        return found;
    }
    int integers;
    int addresses;
    int types;
    MPI_Type_get_envelope(type, &integers, &addresses, &types, &found.combiner);
    EXPECT(integers == found.integers && addresses == found.addresses && types == found.types);
    MPI_Type_get_contents(type, integers, addresses, types, found.i, found.a, found.d);
    return found;
}

static void free_members(recipe *owner)
{
    for (int i = 0; i < owner->types; i++) {
        if (owner->d[i] != MPI_SHORT && owner->d[i] != MPI_DOUBLE_INT) {
            MPI_Type_free(&owner->d[i]);
        }
    }
}

typedef enum {
    INTEGER,
    COUNT,
    ADDRESS
} argument;

static void add(recipe *to, bool large, argument kind, int times, int low, int high)
{
    for (int i = 0; i < times; i++) {
        const int value = (int)random_between(&seed, low, high);
        if (large && kind != INTEGER) {
            to->c[to->counts++] = value;
        } else if (kind == ADDRESS) {
            to->a[to->addresses++] = value;
        } else {
            to->i[to->integers++] = value;
        }
    }
}

static void add_array_arguments(recipe *to, bool large, int ndims)
{
    const int order = ndims % 2 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    if (to->combiner == MPI_COMBINER_SUBARRAY) {
        add(to, large, INTEGER, 1, ndims, ndims);
        add(to, large, COUNT, ndims, 3, 4);
        add(to, large, COUNT, ndims, 1, 2);
        add(to, large, COUNT, ndims, 0, 1);
    } else {
        add(to, large, INTEGER, 1, 1 << ndims, 1 << ndims);
        add(to, large, INTEGER, 1, 0, (1 << ndims) - 1);
        add(to, large, INTEGER, 1, ndims, ndims);
        add(to, large, COUNT, ndims, 3, 5);
        add(to, large, INTEGER, ndims, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC);
        add(to, large, INTEGER, ndims, 1, 2);
        add(to, large, INTEGER, ndims, 2, 2);
    }
    add(to, large, INTEGER, 1, order, order);
}

static void add_arguments(recipe *to, bool large, int count)
{
    const int is = to->combiner;
    if (is == MPI_COMBINER_SUBARRAY || is == MPI_COMBINER_DARRAY) {
        add_array_arguments(to, large, count ? 2 : 1);
    } else if (is == MPI_COMBINER_RESIZED) {
        add(to, large, ADDRESS, 2, -9, 40);
    } else if (is == MPI_COMBINER_CONTIGUOUS) {
        add(to, large, COUNT, 1, count, count);
    } else if (is != MPI_COMBINER_DUP) {
        const bool strided = is == MPI_COMBINER_VECTOR || is == MPI_COMBINER_HVECTOR;
        const bool one_length =
            strided || is == MPI_COMBINER_INDEXED_BLOCK || is == MPI_COMBINER_HINDEXED_BLOCK;
        const bool in_elements = is == MPI_COMBINER_VECTOR || is == MPI_COMBINER_INDEXED ||
                                 is == MPI_COMBINER_INDEXED_BLOCK;
        add(to, large, COUNT, 1, count, count);
        add(to, large, COUNT, one_length ? 1 : count, 0, 3);
        add(to, large, in_elements ? COUNT : ADDRESS, strided ? 1 : count, -5, 9);
    }
}

static MPI_Datatype random_type(int depth)
{
    if (depth == 0) {
        return random_between(&seed, 0, 1) ? MPI_SHORT : MPI_DOUBLE_INT;
    }
    recipe given = {.combiner =
                        (int)random_between(&seed, MPI_COMBINER_DUP, MPI_COMBINER_DARRAY + 1)};
    given.combiner = given.combiner > MPI_COMBINER_DARRAY ? MPI_COMBINER_RESIZED : given.combiner;
    const int count = (int)random_between(&seed, 0, MOST);
    add_arguments(&given, random_between(&seed, 0, 1), count);
    while (given.types < (given.combiner == MPI_COMBINER_STRUCT ? count : 1)) {
        given.d[given.types++] = random_type(depth - 1);
    }
    MPI_Datatype made = build(&given);
    free_members(&given);

    recipe found = decode(made);
    EXPECT(found.combiner == given.combiner && found.types == given.types);
    EXPECT(found.integers == given.integers && memcmp(found.i, given.i, sizeof found.i) == 0);
    EXPECT(found.addresses == given.addresses && memcmp(found.a, given.a, sizeof found.a) == 0);
    EXPECT(found.counts == given.counts && memcmp(found.c, given.c, sizeof found.c) == 0);
    free_members(&found);
    if (random_between(&seed, 0, 2) == 0) {
        MPI_Type_commit(&made);
    }
    return made;
}

/* Half of the members are rebuilt too, and the others are used just as they were decoded. */
static MPI_Datatype rebuild(MPI_Datatype type)
{
    recipe found = decode(type);
    if (found.combiner == MPI_COMBINER_NAMED) {
        return type;
    }
    recipe again = found;
    for (int i = 0; i < found.types; i++) {
        if (random_between(&seed, 0, 1)) {
            again.d[i] = rebuild(found.d[i]);
        } else {
            MPI_Type_commit(&again.d[i]);
            found.d[i] = MPI_SHORT;
        }
    }
    free_members(&found);
    MPI_Datatype made = build(&again);
    free_members(&again);
    return made;
}

/* Frees the type, having packed one element and noted its size and bounds. */
static char *use_up(MPI_Datatype type, MPI_Count measures[5])
{
    MPI_Type_commit(&type);
    MPI_Type_size_c(type, &measures[0]);
    MPI_Type_get_extent_c(type, &measures[1], &measures[2]);
    MPI_Type_get_true_extent_c(type, &measures[3], &measures[4]);
    char *memory = allocate(measures[4] + 1);
    char *packed = allocate(measures[0] + 1);
    fill_pattern(memory, measures[4], 1);
    MPI_Pack_c(memory - measures[3], 1, type, packed, measures[0], &(MPI_Count){0}, MPI_COMM_SELF);
    MPI_Type_free(&type);
    return packed;
}

static void decoding_rebuilds_an_equal_type(void)
{
    for (int round = 0; round < 3000; round++) {
        note("round %d", round);
        MPI_Datatype type = random_type(1 + round % 3);
        MPI_Count measures[2][5];
        const char *rebuilt = use_up(rebuild(type), measures[0]);
        const char *original = use_up(type, measures[1]);
        EXPECT(memcmp(measures[0], measures[1], sizeof measures[0]) == 0);
        EXPECT(memcmp(rebuilt, original, measures[0][0]) == 0);
        release_memory();
    }
}

static void counts_past_an_int_come_back_whole(void)
{
    const recipe given = {MPI_COMBINER_VECTOR, .counts = 3, .c = {5000000000, 3, -7},
                          .d = {MPI_SHORT}};
    MPI_Datatype type = build(&given);
    const recipe found = decode(type);
    EXPECT(found.counts == 3 && memcmp(found.c, given.c, sizeof found.c) == 0);
    MPI_Type_free(&type);
}

void run_cases(void)
{
    RUN(decoding_rebuilds_an_equal_type);
    RUN(counts_past_an_int_come_back_whole);
}
