#include "base/rank_table.h"

#include "support/random.h"
#include "support/unit.h"

#include <limits.h>
#include <string.h>

enum {
    RANKS = 3001
};

/* Consecutive ranks, the first ranks of hosts, and ranks that differ only in their high bits. */
static const int strides[] = {1, 125, 1 << 19};

START_TEST(records_start_as_zeros_and_stay_where_they_are)
{
    static int64_t *model[RANKS];
    weft_rank_table table;
    weft_rank_table_start(&table, sizeof(int64_t));
    uint64_t seed = 1;
    size_t made = 0;
    for (int step = 0; step < 2 * RANKS; step++) {
        const int index = (int)random_between(&seed, 0, RANKS - 1);
        const int rank = index * strides[_i];
        ck_assert_ptr_eq(weft_rank_table_find(&table, rank), model[index]);
        int64_t *record = weft_rank_table_get(&table, rank);
        ck_assert_ptr_eq(record, model[index] ? model[index] : record);
        ck_assert_int_eq(*record, model[index] ? rank + 1 : 0);
        made += !model[index];
        model[index] = record;
        *record = rank + 1;
    }
    size_t visited = 0;
    WEFT_FOR_EACH_RANK(entry, &table) {
        ck_assert_ptr_eq(entry->record, model[entry->rank / strides[_i]]);
        visited++;
    }
    ck_assert_uint_eq(visited, made);
    weft_rank_table_stop(&table);
    memset(model, 0, sizeof model);
}

START_TEST(an_empty_table_has_no_rank)
{
    weft_rank_table table;
    weft_rank_table_start(&table, 1);
    ck_assert_ptr_null(weft_rank_table_find(&table, 0));
    ck_assert_ptr_null(weft_rank_table_find(&table, INT_MAX));
    ck_assert_int_eq(weft_rank_table_guess(&table, 0)->rank, -1);
    weft_rank_table_stop(&table);
}

START_TEST(consecutive_ranks_are_guessed)
{
    weft_rank_table table;
    weft_rank_table_start(&table, 1);
    for (int rank = 0; rank < RANKS; rank++) {
        weft_rank_table_get(&table, rank);
        ck_assert_int_eq(weft_rank_table_guess(&table, rank)->rank, rank);
    }
    weft_rank_table_stop(&table);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, records_start_as_zeros_and_stay_where_they_are, 0,
                        weft_length_of(strides));
    tcase_add_test(tests, an_empty_table_has_no_rank);
    tcase_add_test(tests, consecutive_ranks_are_guessed);
}
