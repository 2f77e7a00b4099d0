#include "base/free_list.h"

#include "support/random.h"
#include "support/unit.h"

#include <string.h>

enum {
    LIVE = 30,
    LONGEST = 9,
    BYTES = 2 * LIVE * LONGEST,
};

static weft_free_list list;

static uint64_t first_fit(const bool *used, uint64_t bytes)
{
    uint64_t start = 0;
    while (memchr(used + start, true, bytes)) {
        start++;
    }
    return start;
}

START_TEST(ranges_are_where_a_flag_for_each_byte_would_put_them)
{
    list = (weft_free_list){0};
    uint64_t state = 2;
    bool used[BYTES] = {false};
    weft_gap live[LIVE] = {0};
    for (int step = 0; step < 5000; step++) {
        weft_gap *range = &live[random_between(&state, 0, LIVE - 1)];
        if (range->end) {
            weft_free_list_give(&list, range->start, range->end - range->start);
            memset(used + range->start, false, range->end - range->start);
            range->end = 0;
        } else {
            const uint64_t bytes = random_between(&state, 1, LONGEST);
            range->start = weft_free_list_take(&list, bytes);
            range->end = range->start + bytes;
            ck_assert_uint_eq(range->start, first_fit(used, bytes));
            memset(used + range->start, true, bytes);
        }
    }
}

START_TEST(one_gap_too_many_loses_only_the_shortest)
{
    const uint64_t step = 3;
    const uint64_t shortest = 7;
    list = (weft_free_list){0};
    const uint64_t end = step * (WEFT_MOST_GAPS + 1);
    weft_free_list_take(&list, end);
    for (uint64_t gap = 0; gap <= WEFT_MOST_GAPS; gap++) {
        weft_free_list_give(&list, gap * step, gap == shortest ? 1 : 2);
    }
    for (uint64_t gap = 0; gap <= WEFT_MOST_GAPS; gap++) {
        if (gap != shortest) {
            ck_assert_uint_eq(weft_free_list_take(&list, 2), gap * step);
        }
    }
    ck_assert_uint_eq(weft_free_list_take(&list, 1), end);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, ranges_are_where_a_flag_for_each_byte_would_put_them);
    tcase_add_test(tests, one_gap_too_many_loses_only_the_shortest);
}
