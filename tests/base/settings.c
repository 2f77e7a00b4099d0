#include "base/settings.h"

#include "base/error.h"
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

START_TEST(topics_are_joined_with_commas)
{
    setenv("WEFT_TRACE", "CUDA,pack ", true);
    ck_assert_int_eq(weft_settings_load(), MPI_SUCCESS);
    ck_assert_uint_eq(weft_settings.trace, 1 << WEFT_TRACE_PACK | 1 << WEFT_TRACE_CUDA);

    const weft_setting *row = weft_setting_at(0);
    while (!row->several) {
        row++;
    }
    char text[16];
    weft_setting_text(row, text, sizeof text);
    ck_assert_str_eq(text, "pack,cuda");
}

static const char *const wrong[][2] = {
    {"WEFT_SEGMENT", "0"},       {"WEFT_SEGMENT", "-1"},
    {"WEFT_SEGMENT", "2G"},      {"WEFT_SEGMENT", "1.5K"},
    {"WEFT_SEGMENT", "K"},       {"WEFT_SEGMENT", "99999999999999999999999"},
    {"WEFT_COLLECTIVES", "lon"}, {"WEFT_COLLECTIVES", "short|long"},
    {"WEFT_TRACE", "packs"},
};

START_TEST(a_wrong_value_is_refused_by_name)
{
    setenv(wrong[_i][0], wrong[_i][1], true);
    const int error = weft_settings_load();
    ck_assert_int_eq(weft_error_class(error), MPI_ERR_ARG);
    ck_assert(strstr(weft_error_message(error), wrong[_i][0]));
    ck_assert(strstr(weft_error_message(error), wrong[_i][1]));
}

static const char *const mistyped[][2] = {
    {"WEFT_TRANSPROT=ucx", "WEFT_TRANSPORT"},  {"WEFT_EAGER=1K", "WEFT_EAGER_LIMIT"},
    {"WEFT_LIMIT=", "WEFT_EAGER_LIMIT"},       {"WEFT_SEGMENTS=1", "WEFT_SEGMENT"},
    {"WEFT_SEGMENT_SIZE=1", "WEFT_SEGMENT"},   {"WEFT_COLL=long", "WEFT_COLLECTIVES"},
    {"WEFT_gpu_path=staged", "WEFT_GPU_PATH"}, {"WEFT_CX=a=b", "WEFT_CXX"},
    {"WEFT_PRTRUN=/a", "WEFT_PRTERUN"},        {"WEFT_F90=a", "WEFT_FC"},
};

START_TEST(a_mistyped_name_gets_the_nearest_real_one)
{
    ck_assert_str_eq(weft_settings_correction(mistyped[_i][0]), mistyped[_i][1]);
}

static const char *const innocent[] = {
    "WEFT_SEGMENT=1", "WEFT_FC=",   "WEFT_LOCAL_SIZE=2", "WEFT_ROOT=/opt/weft",
    "WEFT=1",         "WEFTS_CC=a", "A=WEFT_SEGMEN",     "",
};

START_TEST(real_names_and_other_programs_names_are_not_corrected)
{
    ck_assert_ptr_null(weft_settings_correction(innocent[_i]));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, values_are_read_as_people_type_them);
    tcase_add_test(tests, topics_are_joined_with_commas);
    tcase_add_loop_test(tests, a_wrong_value_is_refused_by_name, 0, weft_length_of(wrong));
    tcase_add_loop_test(tests, a_mistyped_name_gets_the_nearest_real_one, 0,
                        weft_length_of(mistyped));
    tcase_add_loop_test(tests, real_names_and_other_programs_names_are_not_corrected, 0,
                        weft_length_of(innocent));
}
