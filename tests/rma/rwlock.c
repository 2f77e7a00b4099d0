/* The lock's rules, on a clock that the tests move. */
#include "rma/rwlock.h"

#include "support/random.h"
#include "support/unit.h"

#include <mpi.h>
#include <stdlib.h>

enum {
    ORIGINS = 7,
    WRITER = ORIGINS - 1, /* in the tests that have only one */
};

static weft_rwlock *lock;
static int64_t now;
static bool holds[ORIGINS];

static void note_grant(void *context, int origin)
{
    (void)context;
    ck_assert(!holds[origin] && !weft_rwlock_waits(lock, origin));
    holds[origin] = true;
}

static weft_rwlock_caller caller(void)
{
    return (weft_rwlock_caller){now, note_grant, NULL};
}

/* Returns whether the origin has the lock at once. */
static bool request(int origin, bool exclusive)
{
    holds[origin] = weft_rwlock_try(lock, exclusive);
    if (!holds[origin]) {
        ck_assert_int_eq(weft_rwlock_request(lock, origin, exclusive, caller()), MPI_SUCCESS);
    }
    ck_assert(weft_rwlock_waits(lock, origin) != holds[origin]);
    return holds[origin];
}

static void release(int origin)
{
    ck_assert(holds[origin]);
    holds[origin] = false;
    if (!weft_rwlock_try_release(lock)) {
        ck_assert_int_eq(weft_rwlock_release(lock, origin, caller()), MPI_SUCCESS);
    }
}

static void pass_time(int64_t nanoseconds)
{
    now += nanoseconds;
    ck_assert_int_eq(weft_rwlock_expire(lock, caller()), MPI_SUCCESS);
}

static void make_lock(void)
{
    lock = calloc(1, weft_rwlock_bytes(ORIGINS));
    now = WEFT_SECOND;
    for (int origin = 0; origin < ORIGINS; origin++) {
        holds[origin] = false;
    }
}

static void free_lock(void)
{
    free(lock);
}

typedef struct {
    int asked_at; /* or 0 if it neither waits nor holds */
    bool exclusive;
    bool holds;
} modelled;

static void grant_in_model(modelled *all, bool writer_left)
{
    modelled *first_writer = NULL;
    for (modelled *one = all; one < all + ORIGINS; one++) {
        if (one->holds && one->exclusive) {
            return;
        }
        if (one->asked_at && one->exclusive &&
            (!first_writer || one->asked_at < first_writer->asked_at)) {
            first_writer = one;
        }
    }
    bool read = false;
    for (modelled *one = all; one < all + ORIGINS; one++) {
        one->holds |= one->asked_at && !one->exclusive && (writer_left || !first_writer);
        read |= one->holds;
    }
    if (first_writer && !read) {
        first_writer->holds = true;
    }
}

START_TEST(writers_go_in_order_and_readers_go_between_them)
{
    uint64_t state = 5;
    modelled all[ORIGINS] = {0};
    for (int step = 1; step < 4000; step++) {
        const int origin = (int)random_between(&state, 0, ORIGINS - 1);
        modelled *one = &all[origin];
        const bool writer_leaves = one->holds && one->exclusive;
        if (one->holds) {
            *one = (modelled){0};
            release(origin);
        } else if (!one->asked_at) {
            *one = (modelled){step, random_between(&state, 0, 2) == 0, false};
            request(origin, one->exclusive);
        }
        grant_in_model(all, writer_leaves);
        for (int each = 0; each < ORIGINS; each++) {
            ck_assert_int_eq(holds[each], all[each].holds);
        }
    }
}

START_TEST(readers_pass_a_writer_while_an_older_reader_stays_and_no_longer)
{
    ck_assert(request(0, false));
    ck_assert(!request(WRITER, true));
    ck_assert(!request(1, false));
    pass_time(WEFT_RWLOCK_PATIENCE - 1);
    ck_assert(!holds[1]);
    pass_time(1);
    for (int round = 0; round < 10; round++) {
        release(1);
        ck_assert(request(1, false));
    }
    ck_assert(!lock->deadline);

    release(0);
    ck_assert(!request(0, false));
    release(1);
    ck_assert(holds[WRITER] && !holds[0]);
    pass_time((int64_t)100 * WEFT_SECOND);
    ck_assert(!holds[0] && !lock->deadline);
    release(WRITER);
    ck_assert(holds[0]);
}

/* Left alone, they would never all be out at once. */
START_TEST(readers_that_overlap_let_the_writer_in_however_long_they_stay)
{
    enum {
        READERS = 3,
        TICKS_A_STAY = 30
    };
    const int64_t tick = (int64_t)WEFT_RWLOCK_PATIENCE / 100 << (2 * _i);
    int stayed[READERS];
    for (int reader = 0; reader < READERS; reader++) {
        ck_assert(request(reader, false));
        stayed[reader] = reader * TICKS_A_STAY / READERS;
    }
    request(WRITER, true);
    for (int stays = 0; !holds[WRITER];) {
        pass_time(tick);
        for (int reader = 0; reader < READERS; reader++) {
            if (holds[reader] && ++stayed[reader] == TICKS_A_STAY) {
                ck_assert_int_le(++stays, (3 + 2 * _i) * READERS);
                stayed[reader] = 0;
                release(reader);
                request(reader, false);
            }
        }
    }
}

START_TEST(readers_that_hand_the_lock_on_are_not_held_up_exponentially)
{
    ck_assert(request(0, false));
    request(WRITER, true);
    for (int round = 0; round < 100; round++) {
        ck_assert(!request(1 - round % 2, false));
        pass_time((int64_t)(round + 1) * WEFT_RWLOCK_PATIENCE);
        ck_assert(holds[1 - round % 2]);
        release(round % 2);
    }
    release(0);
    ck_assert(holds[WRITER]);
}

START_TEST(one_long_stay_does_not_hold_up_the_next_readers_for_as_long)
{
    ck_assert(request(0, false));
    request(WRITER, true);
    request(1, false);
    pass_time(WEFT_RWLOCK_PATIENCE);
    pass_time((int64_t)3600 * WEFT_SECOND);
    release(0);
    ck_assert(!request(2, false));
    pass_time((int64_t)2 * WEFT_RWLOCK_PATIENCE);
    ck_assert(holds[2]);
}

START_TEST(a_writer_that_becomes_a_reader_lets_in_the_readers_and_no_writer)
{
    ck_assert(request(0, true));
    request(WRITER, true);
    request(1, false);
    ck_assert_int_eq(weft_rwlock_downgrade(lock, caller()), MPI_SUCCESS);
    ck_assert(holds[1]);
    release(1);
    ck_assert(!holds[WRITER]);
    release(0);
    ck_assert(holds[WRITER]);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, make_lock, free_lock);
    tcase_add_test(tests, writers_go_in_order_and_readers_go_between_them);
    tcase_add_test(tests, readers_pass_a_writer_while_an_older_reader_stays_and_no_longer);
    tcase_add_loop_test(tests, readers_that_overlap_let_the_writer_in_however_long_they_stay, 0,
                        10);
    tcase_add_test(tests, a_writer_that_becomes_a_reader_lets_in_the_readers_and_no_writer);
    tcase_add_test(tests, one_long_stay_does_not_hold_up_the_next_readers_for_as_long);
    tcase_add_test(tests, readers_that_hand_the_lock_on_are_not_held_up_exponentially);
}
