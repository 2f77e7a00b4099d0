#include "base/error.h"

#include "support/unit.h"

#include <limits.h>
#include <stdio.h>

START_TEST(a_code_keeps_its_class_after_its_message_is_gone)
{
    const int code = weft_fail(MPI_ERR_RANK, "dest is %d.", 9);
    ck_assert_str_eq(weft_error_message(code), "dest is 9.");
    for (int i = 0; i < 1000; i++) {
        ck_assert_int_le(weft_fail(MPI_ERR_ABI, "another"), MPI_ERR_LASTCODE);
    }
    ck_assert_int_eq(weft_error_class(code), MPI_ERR_RANK);
    ck_assert_str_eq(weft_error_name(code), "MPI_ERR_RANK");
    ck_assert_str_eq(weft_error_message(code), weft_error_message(MPI_ERR_RANK));
}

/* The errors are all of one class, and outnumber the codes up to MPI_ERR_LASTCODE. No code would
 * be 0 as an exit status. */
START_TEST(a_kept_code_never_gives_another_errors_message)
{
    int kept = 0;
    char own[32] = "";
    for (int i = 0; i < 3 * MPI_ERR_LASTCODE; i++) {
        const int code = weft_fail(MPI_ERR_RANK, "dest is %d.", i);
        if (i % 20000 == 0) {
            kept = code;
            snprintf(own, sizeof own, "dest is %d.", i);
        }
        const char *text = weft_error_message(kept);
        const bool is_general = i % 20000 > 200 && text == weft_error_message(MPI_ERR_RANK);
        if ((strcmp(text, own) != 0 && !is_general) || code % 256 == 0 ||
            weft_error_class(kept) != MPI_ERR_RANK || weft_error_class(code) != MPI_ERR_RANK) {
            ck_abort_msg("after %d errors: %s", i, weft_error_message(kept));
        }
    }
}

START_TEST(a_message_is_introduced_once_and_stays_within_the_limit)
{
    const int code = weft_fail(MPI_ERR_TAG, "%2000d", 1);
    weft_error_introduce(code, "first: ");
    weft_error_introduce(code, "second: ");
    ck_assert(strncmp(weft_error_message(code), "first:  ", 8) == 0);
    ck_assert_uint_eq(strlen(weft_error_message(code)), MPI_MAX_ERROR_STRING - 1);
}

START_TEST(other_numbers_have_no_class)
{
    const int numbers[] = {-1, MPI_ERR_ABI + 1, 1024, 5001, MPI_ERR_LASTCODE + 1, INT_MAX - 9};
    for (size_t i = 0; i < weft_length_of(numbers); i++) {
        ck_assert_int_eq(weft_error_class(numbers[i]), -1);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_code_keeps_its_class_after_its_message_is_gone);
    tcase_add_test(tests, a_kept_code_never_gives_another_errors_message);
    tcase_add_test(tests, a_message_is_introduced_once_and_stays_within_the_limit);
    tcase_add_test(tests, other_numbers_have_no_class);
}
