/* The basic elements of random types, against the naive model. */
#include "datatype/model.h"
#include "datatype/signature.h"
#include "support/random.h"
#include "support/unit.h"

#include <stdlib.h>

/* Check's own assertions are too slow for these loops. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

typedef struct {
    const model *map;
    int64_t seen;
} tour;

static int compare_stretch(void *context, const weft_datatype *basic, size_t count)
{
    tour *visits = context;
    for (size_t i = 0; i < count; i++) {
        const model_entry entry = visits->map->entries[visits->seen++ % visits->map->count];
        REQUIRE(entry.size == (int64_t)basic->size && entry.alignment == (int64_t)basic->alignment);
    }
    return MPI_SUCCESS;
}

static void check_every_beginning(const model *map, int64_t count)
{
    int64_t bytes = 0;
    for (int64_t elements = 0; elements < count * map->count; elements++) {
        const int64_t size = map->entries[elements % map->count].size;
        REQUIRE(weft_elements_in(map->type, bytes) == elements);
        REQUIRE(weft_bytes_in(map->type, elements) == bytes);
        REQUIRE(size == 1 || weft_elements_in(map->type, bytes + size - 1) == -1);
        bytes += size;
    }
}

START_TEST(random_types_have_the_elements_of_their_type_maps)
{
    uint64_t seed = 5;
    for (int round = 0; round < 2000; round++) {
        const model map = model_random(&seed, 1 + round % 4);
        check_every_beginning(&map, 2);
        tour visits = {&map, 0};
        REQUIRE(weft_signature_visit(map.type, 0, 3 * map.type->size, compare_stretch, &visits) ==
                MPI_SUCCESS);
        REQUIRE(visits.seen == 3 * map.count);
        model_free(map);
    }
}
END_TEST

START_TEST(an_empty_type_has_no_elements)
{
    const model map = model_bytes(0);
    ck_assert(weft_elements_in(map.type, 0) == 0 && weft_bytes_in(map.type, 0) == 0);
    ck_assert(weft_elements_in(map.type, 1) == -1 && weft_bytes_in(map.type, 1) == -1);
    model_free(map);
}
END_TEST

START_TEST(a_huge_count_costs_no_time)
{
    const int64_t count = (int64_t)1 << 50;
    const model pair = model_predefined(MPI_DOUBLE_INT);
    weft_datatype *type;
    ck_assert_int_eq(weft_type_vector(count, 1, 2, pair.type, &type), MPI_SUCCESS);
    ck_assert_int_eq(weft_elements_in(type, 3 * 12 * count - 4), 3 * 2 * count - 1);
    ck_assert_int_eq(weft_bytes_in(type, 3 * 2 * count - 1), 3 * 12 * count - 4);
    ck_assert_int_eq(weft_bytes_in(type, INT64_MAX / 5), -1);
    weft_datatype_release(type);
    model_free(pair);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, random_types_have_the_elements_of_their_type_maps);
    tcase_add_test(tests, an_empty_type_has_no_elements);
    tcase_add_test(tests, a_huge_count_costs_no_time);
}
