#include "transport/liveness/farewell.h"

#include "support/unit.h"

enum {
    GREETING = WEFT_SIGNAL_QUESTION,
    FAREWELL = WEFT_SIGNAL_FAREWELL | WEFT_SIGNAL_QUESTION,
};

/* The two ends of one connection. */
static weft_connection near;
static weft_connection far;

static void send_packet(weft_connection *from, weft_connection *to)
{
    from->wrote = true;
    to->heard = true;
}

/* Hears a signal and sends its answer, which is returned. */
static weft_signal answer(weft_connection *at, weft_signal signal)
{
    const weft_signal reply = weft_farewell_hear(at, signal);
    weft_farewell_tell(at, reply);
    return reply;
}

static void ask(weft_signal question)
{
    weft_farewell_tell(&near, question);
    ck_assert(!weft_farewell_is_answered());
    ck_assert_int_eq(weft_farewell_hear(&near, answer(&far, question)), WEFT_SIGNAL_NONE);
    ck_assert(weft_farewell_is_answered());
}

START_TEST(a_break_fails_both_ends_after_a_packet_or_an_answered_greeting)
{
    ck_assert(!weft_farewell_break(&near));
    if (_i) {
        ask(GREETING);
    } else {
        send_packet(&near, &far);
    }
    ck_assert(weft_farewell_break(&near));
    ck_assert(weft_farewell_break(&far));
}

START_TEST(an_answered_farewell_frees_both_ends_until_the_next_packet)
{
    send_packet(&near, &far);
    send_packet(&far, &near);
    ask(FAREWELL);
    ck_assert(!weft_farewell_break(&near));
    ck_assert(!weft_farewell_break(&far));
    send_packet(&far, &near);
    ck_assert(weft_farewell_break(&near));
}

START_TEST(a_peer_may_end_before_it_answers_a_farewell_but_not_a_greeting)
{
    send_packet(&far, &near);
    weft_farewell_tell(&near, _i ? GREETING : FAREWELL);
    ck_assert_int_eq(weft_farewell_break(&near), _i);
    ck_assert(weft_farewell_is_answered());
}

START_TEST(a_farewell_that_wants_no_answer_ends_the_wait_for_one)
{
    ask(GREETING);
    weft_farewell_tell(&near, FAREWELL);
    weft_farewell_tell(&far, WEFT_SIGNAL_FAREWELL);
    ck_assert_int_eq(answer(&near, WEFT_SIGNAL_FAREWELL), WEFT_SIGNAL_NONE);
    ck_assert(weft_farewell_is_answered());
    ck_assert(!weft_farewell_break(&near));
    ck_assert(!weft_farewell_break(&far));
}

static void disconnect(void)
{
    near = (weft_connection){0};
    far = (weft_connection){0};
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, disconnect, NULL);
    tcase_add_loop_test(tests, a_break_fails_both_ends_after_a_packet_or_an_answered_greeting, 0,
                        2);
    tcase_add_test(tests, an_answered_farewell_frees_both_ends_until_the_next_packet);
    tcase_add_loop_test(tests, a_peer_may_end_before_it_answers_a_farewell_but_not_a_greeting, 0,
                        2);
    tcase_add_test(tests, a_farewell_that_wants_no_answer_ends_the_wait_for_one);
}
