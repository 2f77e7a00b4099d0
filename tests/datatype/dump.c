#include "datatype/dump.h"

#include "datatype/model.h"
#include "support/unit.h"

#include <stdlib.h>

static char text[1 << 16];

static void dump(weft_datatype *type)
{
    FILE *out = fmemopen(text, sizeof text, "w");
    ck_assert_int_eq(weft_datatype_dump(type, out), MPI_SUCCESS);
    fclose(out);
}

static void expect(const char *phrase)
{
    ck_assert_msg(strstr(text, phrase), "%s is not in\n%.3000s", phrase, text);
}

static int count_lines(void)
{
    int lines = 0;
    for (const char *letter = text; *letter; letter++) {
        lines += *letter == '\n';
    }
    return lines;
}

static int64_t covered(const model *map, int64_t start, int64_t end)
{
    int64_t sum = 0;
    for (const model_entry *entry = map->entries; entry < map->entries + map->count; entry++) {
        for (int64_t at = entry->displacement; at < entry->displacement + entry->size; at++) {
            sum += at >= start && at < end;
        }
    }
    return sum;
}

/* Returns how many data bytes the picture's cells hold. */
static int64_t check_picture(const model *map)
{
    char *rest = strstr(text, "Its bytes, ");
    ck_assert(rest);
    const int64_t scale = strtoll(rest + strlen("Its bytes, "), &rest, 10);
    int64_t total = 0;
    for (rest = strchr(rest, '\n'); rest[1];) {
        int64_t start = strtoll(rest, &rest, 10);
        for (rest += 2; *rest != '\n'; rest++, start += scale) {
            const int64_t bytes = covered(map, start, start + scale);
            const bool may_be_short = scale > 1 && rest[1] == '\n' && !rest[2];
            const int mark = bytes == 0 ? '.' : bytes < scale ? '+' : bytes == scale ? '#' : '*';
            ck_assert_msg(*rest == mark || (may_be_short && bytes > 0), "at %ld in\n%.3000s",
                          (long)start, text);
            total += bytes;
        }
    }
    return total;
}

START_TEST(the_picture_agrees_with_the_type_map)
{
    weft_datatypes_start();
    uint64_t seed = 9;
    for (int round = 0; round < 150; round++) {
        const model map = model_random(&seed, round % 4);
        const bool committed = map.type->committed;
        dump(map.type);
        ck_assert(map.type->committed == committed);
        ck_assert_int_lt(count_lines(), 60);
        if (map.count > 0 && map.count < 500) {
            ck_assert_int_eq(check_picture(&map), model_measure(&map).size);
        }
        model_free(map);
    }
}

START_TEST(arguments_are_named_and_lists_are_shown)
{
    weft_datatypes_start();
    model members[] = {
        model_subarray(2, (int64_t[]){4, 6}, (int64_t[]){2, 3}, (int64_t[]){1, 0}, MPI_ORDER_C,
                       model_predefined(MPI_CHAR)),
        model_resized(-2, 9, model_predefined(MPI_INT)),
    };
    const model map = model_struct(2, (int64_t[]){1, 1}, (int64_t[]){0, 40}, members);
    dump(map.type);
    expect("not committed: size 10, extent 47, bounds [0, 47), true bounds [6, 44)\n");
    expect("  MPI_Type_create_struct(count 2, blocklengths {1, 1}, displacements {0, 40}) of\n"
           "    MPI_Type_create_subarray(ndims 2, sizes {4, 6}, subsizes {2, 3}, starts {1, 0}, "
           "order C) of\n"
           "      MPI_CHAR\n"
           "    MPI_Type_create_resized(lb -2, extent 9) of\n"
           "      MPI_INT\n");
    expect("  at 6: a list of ");
    expect("    at +34: a run of 4 bytes\n");
    model_free(map);
}

START_TEST(a_vast_type_and_a_deep_one_stay_short)
{
    weft_datatypes_start();
    weft_datatype *type;
    weft_type_vector((int64_t)1 << 40, 1, -3, weft_datatype_predefined(MPI_INT), &type);
    dump(type);
    expect("at 0: 1099511627776 times, -12 bytes apart\n");
    expect("Only its first ");
    for (int level = 0; level < 200; level++) {
        weft_datatype *inner = type;
        ck_assert_int_eq(weft_type_contiguous(level == 199 ? 0 : 1, inner, &type), MPI_SUCCESS);
        weft_datatype_release(inner);
    }
    dump(type);
    expect("size 0, ");
    expect("  ...\n");
    ck_assert_int_lt(count_lines(), 30);
    weft_datatype_release(type);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_picture_agrees_with_the_type_map);
    tcase_add_test(tests, arguments_are_named_and_lists_are_shown);
    tcase_add_test(tests, a_vast_type_and_a_deep_one_stay_short);
}
