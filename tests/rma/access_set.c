#include "rma/access_set.h"

#include "support/random.h"
#include "support/unit.h"

enum {
    BYTES = 200
};

static weft_footprint footprint(int64_t low, int64_t high, bool writes)
{
    return (weft_footprint){{low, high}, writes};
}

START_TEST(conflicts_are_those_of_a_flag_for_each_byte)
{
    uint64_t state = 1;
    weft_access_set accesses = {0};
    for (int round = 0; round < 100; round++) {
        bool read[BYTES] = {false};
        bool written[BYTES] = {false};
        weft_access_set_clear(&accesses, true);
        for (int access = 0; access < 40; access++) {
            const int64_t length = random_between(&state, 1, access % 8 ? 4 : 30);
            const int64_t low = random_between(&state, 0, BYTES - length);
            const weft_footprint next = footprint(low, low + length, random_between(&state, 0, 1));
            bool conflicts = false;
            for (int64_t byte = low; byte < low + length; byte++) {
                conflicts |= written[byte] || (next.writes && read[byte]);
                (next.writes ? written : read)[byte] = true;
            }
            ck_assert_int_eq(weft_access_set_conflicts(&accesses, next), conflicts);
            ck_assert_int_eq(weft_access_set_add(&accesses, next), MPI_SUCCESS);
        }
    }
    weft_access_set_free(&accesses);
}

START_TEST(a_full_set_still_covers_every_access_and_nothing_beyond_them)
{
    const int64_t end = (int64_t)5 * WEFT_MOST_SPANS;
    weft_access_set accesses = {0};
    for (int64_t low = 0; low < end; low += 2) {
        ck_assert(!weft_access_set_conflicts(&accesses, footprint(low, low + 1, true)));
        ck_assert_int_eq(weft_access_set_add(&accesses, footprint(low, low + 1, true)),
                         MPI_SUCCESS);
    }
    ck_assert_uint_le(accesses.written.capacity, WEFT_MOST_SPANS);
    for (int64_t low = 0; low < end; low += 2) {
        ck_assert(weft_access_set_conflicts(&accesses, footprint(low, low + 1, false)));
    }
    weft_access_set_free(&accesses);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, conflicts_are_those_of_a_flag_for_each_byte);
    tcase_add_test(tests, a_full_set_still_covers_every_access_and_nothing_beyond_them);
}
