#include "core/settings.h"

#include "core/error.h"
#include "support/unit.h"

#include <stdlib.h>

START_TEST(values_are_read_as_people_type_them)
{
    setenv("WEFT_EAGER_LIMIT", " 3k\r\n", true);
    setenv("WEFT_SEGMENT", "1G", true);
    setenv("WEFT_COLLECTIVES", "Long ", true);
    setenv("WEFT_STORES", "", true);
    ck_assert_int_eq(weft_settings_load(), MPI_SUCCESS);
    ck_assert_uint_eq(weft_settings.eager_limit, 3072);
    ck_assert_uint_eq(weft_settings.segment, 1 << 30);
    ck_assert_uint_eq(weft_settings.collectives, WEFT_COLLECTIVES_LONG);
    ck_assert_uint_eq(weft_settings.stores, WEFT_STORES_AUTO);
}

static const char *const wrong[][2] = {
    {"WEFT_SEGMENT", "0"},       {"WEFT_SEGMENT", "-1"},
    {"WEFT_SEGMENT", "2G"},      {"WEFT_SEGMENT", "1.5K"},
    {"WEFT_SEGMENT", "K"},       {"WEFT_SEGMENT", "99999999999999999999999"},
    {"WEFT_COLLECTIVES", "lon"}, {"WEFT_COLLECTIVES", "short|long"},
};

START_TEST(a_wrong_value_is_refused_by_name)
{
    setenv(wrong[_i][0], wrong[_i][1], true);
    const int error = weft_settings_load();
    ck_assert_int_eq(weft_error_class(error), MPI_ERR_ARG);
    ck_assert(strstr(weft_error_message(error), wrong[_i][0]));
    ck_assert(strstr(weft_error_message(error), wrong[_i][1]));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, values_are_read_as_people_type_them);
    tcase_add_loop_test(tests, a_wrong_value_is_refused_by_name, 0, weft_length_of(wrong));
}
