/* Signatures and overlaps of random types, and conflicts of accesses, against naive models. */
#include "check/amount.h"
#include "check/conflicts.h"
#include "check/shadow.h"
#include "datatype/model.h"
#include "datatype/signature.h"
#include "support/random.h"
#include "support/unit.h"

typedef struct {
    MPI_Datatype basics[MODEL_MOST_MEMBERS];
    int64_t count;
} sequence;

static int append(void *context, const weft_datatype *basic, size_t count)
{
    sequence *made = context;
    while (count-- > 0) {
        made->basics[made->count++] = basic->handle;
    }
    return MPI_SUCCESS;
}

/* Of a struct with one member for each. */
static weft_amount amount_of_flat(const sequence *flat)
{
    model members[MODEL_MOST_MEMBERS];
    int64_t ones[MODEL_MOST_MEMBERS];
    int64_t places[MODEL_MOST_MEMBERS];
    for (int64_t i = 0; i < flat->count; i++) {
        members[i] = model_predefined(flat->basics[i]);
        ones[i] = 1;
        places[i] = 64 * i;
    }
    const model map = model_struct(flat->count, ones, places, members);
    const weft_amount amount = weft_amount_of(map.type, map.type->size);
    model_free(map);
    return amount;
}

START_TEST(a_signature_depends_on_its_basic_types_alone)
{
    uint64_t seed = 9;
    for (int round = 0; round < 1000; round++) {
        const model map = model_random(&seed, 1 + round % 4);
        if (map.count > 0) {
            sequence flat = {.count = 0};
            const size_t elements = random_between(&seed, 1, MODEL_MOST_MEMBERS);
            const size_t bytes = weft_bytes_in(map.type, elements);
            weft_signature_visit(map.type, 0, bytes, append, &flat);
            const weft_amount own = weft_amount_of(map.type, bytes);
            ck_assert_uint_eq(own.signature, amount_of_flat(&flat).signature);

            MPI_Datatype *changed = &flat.basics[random_between(&seed, 0, flat.count - 1)];
            *changed = *changed == MPI_FLOAT || *changed == MPI_REAL ? MPI_INT : MPI_FLOAT;
            ck_assert_uint_ne(own.signature, amount_of_flat(&flat).signature);
        }
        model_free(map);
    }
}
END_TEST

static bool overlaps_itself(const model *map, int64_t count)
{
    const int64_t extent = model_measure(map).extent;
    for (int64_t i = 0; i < count * map->count; i++) {
        for (int64_t j = 0; j < i; j++) {
            const model_entry a = map->entries[i % map->count];
            const model_entry b = map->entries[j % map->count];
            const int64_t apart =
                a.displacement - b.displacement + (i / map->count - j / map->count) * extent;
            if (apart < b.size && -apart < a.size) {
                return true;
            }
        }
    }
    return false;
}

/* Each buffer is flipped twice, which must leave nothing for the next to meet. */
START_TEST(the_shadow_finds_exactly_the_types_that_overlap)
{
    uint64_t seed = 3;
    int overlapping = 0;
    weft_shadow_start();
    for (int round = 0; round < 1000; round++) {
        const model map = model_random(&seed, 1 + round % 3);
        if (map.count < 200) {
            ck_assert_int_eq(weft_datatype_commit(map.type), MPI_SUCCESS);
            const uintptr_t base = ((uintptr_t)1 << 40) - random_between(&seed, 0, 200);
            const weft_buffer buffer = weft_buffer_of((void *)base, 2 * map.type->size, map.type);
            const bool found = weft_shadow_flip(&buffer);
            ck_assert_int_eq(found, overlaps_itself(&map, 2));
            weft_shadow_flip(&buffer);
            overlapping += found;
        }
        model_free(map);
    }
    weft_shadow_stop();
    ck_assert(overlapping > 50 && overlapping < 950);
}
END_TEST

/* By the standard's rules for one epoch. */
static bool may_coincide(weft_touch a, weft_touch b)
{
    const uint16_t no_op = (uintptr_t)MPI_NO_OP;
    const bool both_read = (a.kind == WEFT_TOUCH_GET || a.kind == no_op) &&
                           (b.kind == WEFT_TOUCH_GET || b.kind == no_op);
    const bool both_accumulate = a.kind > WEFT_TOUCH_GET && b.kind > WEFT_TOUCH_GET;
    const bool alike = a.kind == b.kind || a.kind == no_op || b.kind == no_op;
    return a.end <= b.start || b.end <= a.start || both_read ||
           (both_accumulate && (alike || a.origin == b.origin));
}

START_TEST(a_conflict_is_found_whenever_two_accesses_have_one)
{
    const uintptr_t kinds[] = {(uintptr_t)MPI_SUM, (uintptr_t)MPI_MAX, (uintptr_t)MPI_NO_OP,
                               WEFT_TOUCH_GET, WEFT_TOUCH_PUT};
    uint64_t seed = 4;
    int conflicts = 0;
    for (int round = 0; round < 5000; round++) {
        weft_touch touches[5];
        bool expected = false;
        for (size_t i = 0; i < weft_length_of(touches); i++) {
            touches[i].start = random_between(&seed, 0, 20);
            touches[i].end = touches[i].start + random_between(&seed, 1, 9);
            touches[i].origin = (int)random_between(&seed, 0, 2);
            touches[i].kind = kinds[random_between(&seed, 0, 1 + round % 4)];
            for (size_t j = 0; j < i; j++) {
                expected |= !may_coincide(touches[i], touches[j]);
            }
        }
        weft_touch found[2];
        ck_assert_int_eq(weft_find_conflict(touches, weft_length_of(touches), found), expected);
        ck_assert(!expected || !may_coincide(found[0], found[1]));
        conflicts += expected;
    }
    ck_assert(conflicts > 500 && conflicts < 4500);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_signature_depends_on_its_basic_types_alone);
    tcase_add_test(tests, the_shadow_finds_exactly_the_types_that_overlap);
    tcase_add_test(tests, a_conflict_is_found_whenever_two_accesses_have_one);
}
