#include "base/lock.h"

#include "support/unit.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 20000,
    THREADS = 3,
};

static volatile long counter;

static void *count(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        weft_lock();
        const long seen = counter;
        for (volatile int delay = 0; delay < 20; delay++) {
        }
        counter = seen + 1;
        weft_unlock();
    }
    return unused;
}

START_TEST(one_thread_keeps_the_bias)
{
    count(NULL);
    ck_assert(weft_has_bias && !weft_threaded());
}

/* Each run is a new process, whose bias is revoked at another moment. */
START_TEST(threads_that_come_late_are_excluded)
{
    weft_lock();
    weft_unlock();
    pthread_t threads[THREADS - 1];
    for (int i = 0; i < THREADS - 1; i++) {
        pthread_create(&threads[i], NULL, count, NULL);
    }
    count(NULL);
    for (int i = 0; i < THREADS - 1; i++) {
        pthread_join(threads[i], NULL);
    }
    ck_assert_int_eq(counter, (long)THREADS * ROUNDS);
}

START_TEST(a_second_thread_waits_for_the_biased_one)
{
    weft_lock();
    pthread_t thread;
    pthread_create(&thread, NULL, count, NULL);
    while (!weft_threaded()) {
        usleep(100);
    }
    usleep(50000);
    ck_assert_int_eq(counter, 0);
    weft_unlock();
    pthread_join(thread, NULL);
    ck_assert_int_eq(counter, ROUNDS);
}

static atomic_bool counted;

static void *borrow(void *turns)
{
    weft_in_background = true;
    while (!counted) {
        if (weft_lock_try()) {
            counter = counter + 1;
            ++*(long *)turns;
            weft_unlock();
        }
        usleep(20);
    }
    return NULL;
}

START_TEST(the_background_thread_is_excluded_and_gives_the_bias_back)
{
    weft_lock();
    weft_unlock();
    long turns = 0;
    long rounds = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, borrow, &turns);
    for (bool enough = false; !enough; rounds += ROUNDS) {
        count(NULL);
        usleep(100);
        weft_lock();
        enough = turns >= 100;
        weft_unlock();
    }
    counted = true;
    pthread_join(thread, NULL);
    weft_lock();
    ck_assert_int_eq(counter, rounds + turns);
    ck_assert(weft_has_bias && !weft_threaded() && !weft_bias_revoked);
}

static void *lock_for_good(void *unused)
{
    weft_lock();
    return unused;
}

START_TEST(a_forked_child_does_not_wait_for_a_thread_that_it_lacks)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lock_for_good, NULL);
    pthread_join(thread, NULL);
    const pid_t child = fork();
    if (child == 0) {
        count(NULL);
        _exit(0);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_thread_keeps_the_bias);
    tcase_add_loop_test(tests, threads_that_come_late_are_excluded, 0, 20);
    tcase_add_test(tests, a_second_thread_waits_for_the_biased_one);
    tcase_add_test(tests, the_background_thread_is_excluded_and_gives_the_bias_back);
    tcase_add_test(tests, a_forked_child_does_not_wait_for_a_thread_that_it_lacks);
}
