#include "base/plain.h"

#include "support/unit.h"

START_TEST(printable_text_is_kept)
{
    ck_assert_str_eq(weft_plain("").text, "");
    ck_assert_str_eq(weft_plain("rows %s %n").text, "rows %s %n");
    ck_assert_str_eq(weft_plain("Größe 行 🧵").text, "Größe 行 🧵");
}

START_TEST(controls_and_broken_characters_are_escaped)
{
    ck_assert_str_eq(weft_plain("\033[2J\n\177").text, "\\x1b[2J\\x0a\\x7f");
    ck_assert_str_eq(weft_plain("\xc2\x9b").text, "\\xc2\\x9b");
    ck_assert_str_eq(weft_plain("\xe2\x80\xa8").text, "\\xe2\\x80\\xa8");
    ck_assert_str_eq(weft_plain("\xe0\x80\x9b").text, "\\xe0\\x80\\x9b");
    ck_assert_str_eq(weft_plain("\xff\xe8\xa1").text, "\\xff\\xe8\\xa1");
}

START_TEST(long_text_is_cut_between_characters)
{
    char text[1000] = "";
    memset(text, '\n', sizeof text - 1);
    const weft_phrase phrase = weft_plain(text);
    ck_assert_str_eq(phrase.text + strlen(phrase.text) - 7, "\\x0a...");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, printable_text_is_kept);
    tcase_add_test(tests, controls_and_broken_characters_are_escaped);
    tcase_add_test(tests, long_text_is_cut_between_characters);
}
