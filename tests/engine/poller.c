#include "engine/poller.h"
#include "support/unit.h"

enum {
    COUNT = 1000,
    MOST_A_TURN = 24,
};

static weft_request request;
static weft_poller pollers[COUNT];
static int asked[COUNT];
static bool stops[COUNT];

static bool poll_one(weft_poller *poller)
{
    asked[poller - pollers]++;
    if (stops[poller - pollers]) {
        weft_poller_stop(poller);
    }
    return stops[poller - pollers];
}

static void start(int count)
{
    request.pending = 1;
    for (int i = 0; i < count; i++) {
        weft_poller_start(&pollers[i], &request, poll_one);
    }
}

static int times_asked(void)
{
    int sum = 0;
    for (int i = 0; i < COUNT; i++) {
        sum += asked[i];
    }
    return sum;
}

START_TEST(a_turn_asks_few_but_always_the_oldest_and_the_newest)
{
    start(COUNT);
    for (int turn = 1; turn <= 10; turn++) {
        ck_assert(!weft_pollers_run(false));
        ck_assert_int_eq(asked[0], turn);
        ck_assert_int_eq(asked[COUNT - 1], turn);
        ck_assert_int_le(times_asked(), turn * MOST_A_TURN);
    }
}
END_TEST

START_TEST(before_a_sleep_every_one_is_asked_once)
{
    start(COUNT);
    ck_assert(!weft_pollers_run(true));
    for (int i = 0; i < COUNT; i++) {
        ck_assert_int_eq(asked[i], 1);
    }
}
END_TEST

START_TEST(turns_reach_every_one_and_none_after_it_has_stopped)
{
    const int count = _i < 30 ? _i : COUNT;
    start(count);
    int left = count;
    for (int i = 0; i < count; i++) {
        stops[i] = i % 3 != 0;
        left -= stops[i];
    }
    for (int turn = 0; turn <= count / 8; turn++) {
        weft_pollers_run(false);
    }
    ck_assert_uint_eq(request.pending, 1 + left);
    for (int i = 0; i < count; i++) {
        ck_assert(stops[i] ? asked[i] == 1 : asked[i] > 0);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_turn_asks_few_but_always_the_oldest_and_the_newest);
    tcase_add_test(tests, before_a_sleep_every_one_is_asked_once);
    tcase_add_loop_test(tests, turns_reach_every_one_and_none_after_it_has_stopped, 1, 31);
}
