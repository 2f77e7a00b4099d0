#include "runtime/pmi/mapping.h"

#include "support/unit.h"

#include <string.h>

enum {
    MOST_RANKS = 32
};

/* Each rank's host is one digit. */
static const struct {
    const char *text;
    const char *hosts;
} mappings[] = {
    {"(vector,(0,1,3))", "000"},
    {"(vector,(0,2,2))", "0011"},
    {"(vector,(0,2,1),(0,2,1))", "0101"},
    {"(vector,(0,2,2),(2,2,4))", "001122223333"},
    {"(vector,(1,1,1),(0,1,4),(1,1,1))", "100001"},
    {"(vector,(0,2,4))", "00001"},
    {"(vector,(0,2,1))", "01010"},
    {"(vector,(0,1,2),(1,1,1))", "0010010"},
    {"(vector,[0,(1,1,2)]x2,2)", "0110112"},
    {"(vector,(0,1000000000,1000000000))", "000"},
};

static const char *const nonsense[] = {
    "",
    "(vector)",
    "(vector,(0,2",
    "(vector,(0,2,2)",
    "(vector,(0,0,0))",
    "(vector,(0,-1,4))",
    "(vector,(1,1,1))",
    "(vector,(0,99999999999999999999,1))",
    "(vector,[0,1]x0)",
    "(matrix,(0,1,4))",
};

START_TEST(each_rank_gets_its_host)
{
    int hosts[MOST_RANKS];
    const int size = (int)strlen(mappings[_i].hosts);
    hosts[size] = -1;
    ck_assert(weft_pmi_read_mapping(mappings[_i].text, size, hosts));
    for (int rank = 0; rank < size; rank++) {
        ck_assert_int_eq(hosts[rank], mappings[_i].hosts[rank] - '0');
    }
    ck_assert_int_eq(hosts[size], -1);
}

START_TEST(a_text_that_does_not_place_every_rank_is_refused)
{
    int hosts[4];
    ck_assert(!weft_pmi_read_mapping(nonsense[_i], weft_length_of(hosts), hosts));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_rank_gets_its_host, 0, weft_length_of(mappings));
    tcase_add_loop_test(tests, a_text_that_does_not_place_every_rank_is_refused, 0,
                        weft_length_of(nonsense));
}
