#include "engine/timer.h"

#include "base/clock.h"
#include "support/random.h"
#include "support/unit.h"

enum {
    TIMERS = 200
};

static weft_timer timers[TIMERS];
static int64_t dues[TIMERS]; /* or 0 for one that is not pending */
static int64_t latest;

static void note_expiry(weft_timer *timer)
{
    int64_t *due = &dues[timer - timers];
    ck_assert_int_ne(*due, 0);
    ck_assert_int_ge(*due, latest);
    latest = *due;
    *due = 0;
}

START_TEST(those_that_are_due_expire_earliest_first)
{
    uint64_t state = 3;
    const int64_t now = weft_now();
    const int64_t tomorrow = now + (int64_t)24 * 3600 * WEFT_SECOND;
    for (int step = 0; step < 10 * TIMERS; step++) {
        const int index = (int)random_between(&state, 0, TIMERS - 1);
        weft_timer_stop(&timers[index]);
        dues[index] = 0;
        if (step % 5 != 0) {
            dues[index] = (step % 2 ? now : tomorrow) - (int64_t)random_between(&state, 0, 50);
            timers[index].expire = note_expiry;
            weft_timer_start(&timers[index], dues[index]);
        }
    }
    ck_assert(weft_timers_run());
    ck_assert(!weft_timers_run());
    for (int index = 0; index < TIMERS; index++) {
        ck_assert(dues[index] == 0 || dues[index] > now);
        ck_assert_int_eq(timers[index].due, dues[index]);
    }
    ck_assert_int_le(latest, now);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, those_that_are_due_expire_earliest_first);
}
