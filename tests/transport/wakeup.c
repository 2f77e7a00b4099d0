#include "transport/shm/shm.h"

#include "support/unit.h"

#include <sys/socket.h>
#include <sys/un.h>

/* More than one socket can have datagrams on their way to. */
enum {
    SLEEPERS = 700
};

static weft_doorbell doorbells[SLEEPERS];
static weft_wait_set sets[SLEEPERS];

static void fall_asleep(int who)
{
    sets[who] = (weft_wait_set){0};
    weft_shm_say_asleep(&doorbells[who], &sets[who]);
}

static bool is_woken(int who)
{
    return poll(sets[who].descriptors, sets[who].count, 0) > 0;
}

START_TEST(a_wake_up_ends_one_sleep)
{
    ck_assert_int_eq(weft_shm_wakeup_open(doorbells), MPI_SUCCESS);
    for (int round = 0; round < 3; round++) {
        fall_asleep(0);
        ck_assert(!is_woken(0));
        weft_shm_wake(doorbells);
        ck_assert(is_woken(0));
    }
}

START_TEST(one_rank_wakes_hundreds_before_any_runs)
{
    for (int who = 0; who < SLEEPERS; who++) {
        ck_assert_int_eq(weft_shm_wakeup_open(&doorbells[who]), MPI_SUCCESS);
        fall_asleep(who);
    }
    for (int who = 0; who < SLEEPERS; who++) {
        weft_shm_wake(&doorbells[who]);
        ck_assert(is_woken(who));
    }
}

START_TEST(a_process_that_knows_only_the_name_wakes_nobody)
{
    ck_assert_int_eq(weft_shm_wakeup_open(doorbells), MPI_SUCCESS);
    fall_asleep(0);
    struct sockaddr_un name;
    socklen_t length = sizeof name;
    getsockname(sets[0].descriptors[0].fd, (struct sockaddr *)&name, &length);
    const int stranger = socket(AF_UNIX, SOCK_DGRAM, 0);
    const uint32_t guess = ~doorbells[0].password;
    for (size_t bytes = 0; bytes <= sizeof guess; bytes++) {
        ck_assert_int_eq(sendto(stranger, &guess, bytes, 0, (struct sockaddr *)&name, length),
                         bytes);
    }
    ck_assert(!is_woken(0));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_wake_up_ends_one_sleep);
    tcase_add_test(tests, one_rank_wakes_hundreds_before_any_runs);
    tcase_add_test(tests, a_process_that_knows_only_the_name_wakes_nobody);
}
