/* Datatypes of sizes near every power of two: each is refused, or is what 128 bits make of it. */
#include "datatype/constructors.h"

#include "base/error.h"
#include "support/length.h"
#include "support/random.h"
#include "support/unit.h"

typedef __int128 wide;

static uint64_t seed = 4;

static int64_t pick_count(void)
{
    const int bits = (int)random_between(&seed, 0, random_between(&seed, 0, 1) ? 3 : 63);
    const uint64_t count = ((uint64_t)1 << bits) + random_between(&seed, -1, 1);
    return (int64_t)weft_min(count, INT64_MAX);
}

static int64_t pick_place(void)
{
    return random_between(&seed, 0, 1) ? pick_count() : -pick_count() - 1;
}

/* What a new type must come to, if it is made: `copies` of the old one's data. */
typedef struct {
    wide copies;
    wide lowest; /* of the copies' displacements, in bytes */
    wide highest;
} forecast;

static wide least(wide a, wide b)
{
    return a < b ? a : b;
}

static forecast two_blocks(wide copies, wide length, wide extent, wide first, wide last)
{
    const wide reach = (length - 1) * extent;
    return (forecast){copies, least(first, last) + least(reach, 0),
                      -least(-first, -last) - least(-reach, 0)};
}

static int construct(weft_datatype *old, weft_datatype **made, forecast *expected)
{
    const int64_t count = pick_count();
    const int64_t length = pick_count();
    const int64_t lengths[] = {length, length};
    const int64_t places[] = {pick_place(), pick_place()};
    const wide extent = old->extent;
    switch (random_between(&seed, 0, 6)) {
    case 0:
        *expected = two_blocks(count, count, extent, 0, 0);
        return weft_type_contiguous(count, old, made);
    case 1:
        *expected =
            two_blocks((wide)count * length, length, extent, 0, (wide)(count - 1) * places[0]);
        return weft_type_create_hvector(count, length, places[0], old, made);
    case 2:
        *expected = two_blocks((wide)2 * length, length, extent, 0, places[0] * extent);
        return weft_type_vector(2, length, places[0], old, made);
    case 3:
        *expected =
            two_blocks((wide)2 * length, length, extent, places[0] * extent, places[1] * extent);
        return weft_type_indexed(2, lengths, places, old, made);
    case 4:
        *expected = two_blocks((wide)2 * length, length, extent, places[0], places[1]);
        return weft_type_create_struct(2, lengths, places, (weft_datatype *[]){old, old}, made);
    case 5:
        *expected = two_blocks(length, length, extent, places[0] * extent, places[0] * extent);
        return weft_type_create_subarray(1, &count, &length, places, MPI_ORDER_C, old, made);
    default:
        *expected = (forecast){1, 0, 0};
        return weft_type_create_resized(old, places[0], places[1], made);
    }
}

static void check_type(weft_datatype *type, const weft_datatype *old, forecast expected)
{
    ck_assert(old->size == 0 ? type->size == 0 : expected.copies <= INT64_MAX);
    ck_assert(old->size == 0 || type->size == expected.copies * old->size);
    ck_assert(type->size <= INT64_MAX);
    if (type->size > 0) {
        ck_assert(type->true_lb == old->true_lb + expected.lowest);
        ck_assert(type->true_extent == old->true_extent + expected.highest - expected.lowest);
    }
    ck_assert_int_eq(weft_datatype_commit(type), MPI_SUCCESS);
}

START_TEST(a_constructor_is_exact_or_refuses)
{
    weft_datatypes_start();
    int outcomes[2] = {0};
    for (int round = 0; round < quick_or_long(20000, 400000); round++) {
        weft_datatype *old = weft_datatype_predefined(round % 2 ? MPI_CHAR : MPI_DOUBLE_INT);
        weft_datatype_retain(old);
        for (int depth = 0; depth < 5; depth++) {
            weft_datatype *type;
            forecast expected;
            const int error = construct(old, &type, &expected);
            outcomes[error != MPI_SUCCESS]++;
            if (error) {
                ck_assert_int_eq(weft_error_class(error), MPI_ERR_ARG);
                continue;
            }
            check_type(type, old, expected);
            weft_datatype_release(old);
            old = type;
        }
        weft_datatype_release(old);
    }
    ck_assert(outcomes[0] > 0 && outcomes[1] > 0);
}
END_TEST

/* The shares of all ranks add up to the array. */
START_TEST(a_distributed_array_is_exact_or_refused)
{
    weft_datatypes_start();
    weft_datatype *old = weft_datatype_predefined(MPI_INT);
    for (int round = 0; round < quick_or_long(5000, 100000); round++) {
        const int64_t sizes[] = {pick_count(), pick_count()};
        const int kinds[] = {MPI_DISTRIBUTE_CYCLIC,
                             round % 2 ? MPI_DISTRIBUTE_BLOCK : MPI_DISTRIBUTE_CYCLIC};
        const int blocks[] = {(int)weft_min(pick_count(), INT32_MAX), MPI_DISTRIBUTE_DFLT_DARG};
        wide total = 0;
        int error = MPI_SUCCESS;
        for (int rank = 0; rank < 6 && !error; rank++) {
            weft_datatype *type;
            error = weft_type_create_darray(6, rank, 2, sizes, kinds, blocks, (int[]){3, 2},
                                            MPI_ORDER_C, old, &type);
            if (!error) {
                total += type->size;
                ck_assert_int_eq(weft_datatype_commit(type), MPI_SUCCESS);
                weft_datatype_release(type);
            }
        }
        ck_assert(error ? weft_error_class(error) == MPI_ERR_ARG
                        : total / 4 == (wide)sizes[0] * sizes[1]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, quick_or_long(120, 1200));
    tcase_add_test(tests, a_constructor_is_exact_or_refuses);
    tcase_add_test(tests, a_distributed_array_is_exact_or_refused);
}
