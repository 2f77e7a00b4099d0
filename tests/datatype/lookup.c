/* Names, and the predefined types that are found by what they hold. */
#include "support/ranks.h"

#include <string.h>

static int size_of(MPI_Datatype type)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes;
}

static bool is_named(MPI_Datatype type, const char *expected)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Type_get_name(type, name, &length);
    return strcmp(name, expected) == 0 && length == (int)strlen(expected);
}

static void a_name_belongs_to_one_handle(void)
{
    EXPECT(is_named(MPI_DOUBLE_INT, "MPI_DOUBLE_INT") &&
           is_named(MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL"));
    EXPECT(is_named(MPI_LONG_LONG, "MPI_LONG_LONG_INT") &&
           is_named(MPI_C_COMPLEX, "MPI_C_COMPLEX"));
    MPI_Type_set_name(MPI_UINT8_T, "pixel");
    EXPECT(is_named(MPI_UINT8_T, "pixel"));

    MPI_Datatype row;
    MPI_Datatype copy;
    MPI_Datatype decoded;
    MPI_Type_contiguous(3, MPI_UINT8_T, &row);
    EXPECT(is_named(row, ""));
    MPI_Type_set_name(row, " a row  ");
    MPI_Type_dup(row, &copy);
    MPI_Type_get_contents(copy, 0, 0, 1, NULL, NULL, &decoded);
    MPI_Type_set_name(decoded, "decoded");
    EXPECT(is_named(row, " a row") && is_named(copy, ""));
    MPI_Type_free(&row);
    MPI_Type_free(&copy);
    EXPECT(is_named(decoded, "decoded") && size_of(decoded) == 3);
    MPI_Type_free(&decoded);
}

static void each_size_has_its_fortran_type(void)
{
    const struct {
        int typeclass;
        MPI_Datatype type;
    } rows[] = {{MPI_TYPECLASS_INTEGER, MPI_INTEGER1}, {MPI_TYPECLASS_INTEGER, MPI_INTEGER16},
                {MPI_TYPECLASS_REAL, MPI_REAL4},       {MPI_TYPECLASS_REAL, MPI_REAL16},
                {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX8}, {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX32}};
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        MPI_Datatype found;
        MPI_Type_match_size(rows[i].typeclass, size_of(rows[i].type), &found);
        EXPECT(found == rows[i].type);
    }
}

static void expect_kind(MPI_Datatype type, int combiner, const int *arguments, int count, int bytes)
{
    int integers;
    int others[2];
    int found;
    int decoded[2];
    MPI_Type_get_envelope(type, &integers, &others[0], &others[1], &found);
    EXPECT(found == combiner && integers == count && others[0] == 0 && others[1] == 0);
    MPI_Type_get_contents(type, count, 0, 0, decoded, NULL, NULL);
    EXPECT(memcmp(decoded, arguments, count * sizeof(int)) == 0);
    MPI_Aint external;
    MPI_Pack_external_size("external32", 1, type, &external);
    EXPECT(size_of(type) == bytes && external == bytes && is_named(type, ""));
}

/* The sizes are those that the standard gives for external32. */
static void a_kind_is_the_smallest_that_will_do(void)
{
    const int integers[][2] = {{1, 1}, {2, 1},  {3, 2},  {4, 2},   {5, 4},
                               {9, 4}, {10, 8}, {18, 8}, {19, 16}, {38, 16}};
    const int reals[][3] = {{6, 37, 4},    {7, MPI_UNDEFINED, 8}, {MPI_UNDEFINED, 38, 8},
                            {15, 307, 8},  {16, 1, 16},           {1, 308, 16},
                            {33, 4931, 16}};
    MPI_Datatype type;
    MPI_Datatype again;
    for (size_t i = 0; i < sizeof integers / sizeof integers[0]; i++) {
        MPI_Type_create_f90_integer(integers[i][0], &type);
        MPI_Type_create_f90_integer(integers[i][0], &again);
        EXPECT(type == again);
        expect_kind(type, MPI_COMBINER_F90_INTEGER, integers[i], 1, integers[i][1]);
    }
    for (size_t i = 0; i < sizeof reals / sizeof reals[0]; i++) {
        MPI_Type_create_f90_real(reals[i][0], reals[i][1], &type);
        expect_kind(type, MPI_COMBINER_F90_REAL, reals[i], 2, reals[i][2]);
        MPI_Type_create_f90_complex(reals[i][0], reals[i][1], &type);
        expect_kind(type, MPI_COMBINER_F90_COMPLEX, reals[i], 2, 2 * reals[i][2]);
    }
    MPI_Datatype outer;
    MPI_Type_dup(type, &outer);
    MPI_Type_get_contents(outer, 0, 0, 1, NULL, NULL, &again);
    EXPECT(again == type);
    MPI_Type_free(&outer);
}

static void kinds_can_be_reduced(void)
{
    MPI_Datatype type;
    int64_t integer = (int64_t)1 << 40;
    MPI_Type_create_f90_integer(15, &type);
    MPI_Allreduce(MPI_IN_PLACE, &integer, 1, type, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQUAL(integer, (int64_t)size << 40);

    long double real = rank + 0.5L;
    MPI_Type_create_f90_real(18, MPI_UNDEFINED, &type);
    MPI_Allreduce(MPI_IN_PLACE, &real, 1, type, MPI_MAX, MPI_COMM_WORLD);
    EXPECT(real == size - 0.5L);

    float product[] = {1, 2};
    MPI_Type_create_f90_complex(5, 5, &type);
    MPI_Reduce_local((float[]){0, 1}, product, 1, type, MPI_PROD);
    EXPECT(product[0] == -2 && product[1] == 1);
}

static MPI_Datatype pair_of(MPI_Datatype value, MPI_Datatype index)
{
    MPI_Datatype pair;
    MPI_Type_get_value_index(value, index, &pair);
    return pair;
}

static void a_pair_is_named_or_missing(void)
{
    EXPECT(pair_of(MPI_SHORT, MPI_INT) == MPI_SHORT_INT && pair_of(MPI_INT, MPI_INT) == MPI_2INT);
    EXPECT(pair_of(MPI_INTEGER, MPI_INTEGER) == MPI_2INTEGER &&
           pair_of(MPI_REAL, MPI_REAL) == MPI_2REAL);
    EXPECT(pair_of(MPI_LOGICAL, MPI_INT) == MPI_DATATYPE_NULL &&
           pair_of(MPI_2INT, MPI_INT) == MPI_DATATYPE_NULL);
    EXPECT(pair_of(MPI_FLOAT, MPI_FLOAT) == MPI_DATATYPE_NULL &&
           pair_of(MPI_INT64_T, MPI_INT) == MPI_DATATYPE_NULL);
}

void run_cases(void)
{
    RUN(a_name_belongs_to_one_handle);
    RUN(each_size_has_its_fortran_type);
    RUN(a_kind_is_the_smallest_that_will_do);
    RUN(kinds_can_be_reduced);
    RUN(a_pair_is_named_or_missing);
}
