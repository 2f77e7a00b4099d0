#include "buffer/buffer.h"

#include "buffer/scratch.h"
#include "datatype/constructors.h"
#include "support/random.h"
#include "support/unit.h"

enum {
    ROOM = 70000
};

static _Alignas(WEFT_CACHE_LINE) unsigned char from[ROOM];
static _Alignas(WEFT_CACHE_LINE) unsigned char to[ROOM];
static unsigned char expected[ROOM];

static void set_up(void)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < ROOM; i++) {
        from[i] = (unsigned char)random_next(&seed);
    }
    weft_datatypes_start();
}

START_TEST(moves_copy_every_length_and_alignment_and_nothing_else)
{
    set_up();
    uint64_t seed = 2;
    for (size_t round = 0; round < 3000; round++) {
        const size_t length =
            round < 600 ? round / 2 : (size_t)random_between(&seed, 0, ROOM - 5000);
        const size_t source = random_between(&seed, 0, 4200);
        const size_t target = random_between(&seed, 0, 200);
        memset(to, 0, ROOM);
        memset(expected, 0, ROOM);
        memcpy(expected + target, from + source, length);
        (round % 3 == 0   ? weft_move
         : round % 3 == 1 ? weft_move_claiming
                          : weft_move_streaming)(to + target, from + source, length);
        weft_move_fence();
        ck_assert_msg(memcmp(to, expected, ROOM) == 0, "%zu bytes in round %zu", length, round);
    }
}

static weft_datatype *spaced(int64_t bytes, int64_t extent)
{
    weft_datatype *run;
    weft_datatype *type;
    ck_assert_int_eq(weft_type_contiguous(bytes, weft_datatype_predefined(MPI_BYTE), &run), 0);
    ck_assert_int_eq(weft_type_create_resized(run, 0, extent, &type), 0);
    ck_assert_int_eq(weft_datatype_commit(type), 0);
    weft_datatype_release(run);
    return type;
}

START_TEST(a_slice_is_copied_between_two_layouts)
{
    set_up();
    weft_datatype *threes = spaced(3, 4);
    weft_datatype *fives = spaced(5, 7);
    const weft_buffer source = weft_slice(weft_buffer_of(from, 45000, threes), 7, 40000);
    const weft_buffer target = weft_slice(weft_buffer_of(to, 45000, fives), 11, 40000);
    weft_buffer_copy(&target, &source);
    for (size_t i = 0; i < 40000; i++) {
        expected[(i + 11) / 5 * 7 + (i + 11) % 5] = from[(i + 7) / 3 * 4 + (i + 7) % 3];
    }
    ck_assert(memcmp(to, expected, ROOM) == 0);
    weft_datatype_release(threes);
    weft_datatype_release(fives);
}

START_TEST(scratch_holds_a_layout_that_runs_backwards)
{
    set_up();
    weft_datatype *backwards = spaced(3, -8);
    weft_scratch *chain = NULL;
    weft_buffer scratch[2];
    for (size_t i = 0; i < 2; i++) {
        ck_assert_int_eq(
            weft_scratch_new(&chain, &(weft_buffer){.type = backwards, .bytes = 3000}, &scratch[i]),
            0);
        weft_buffer_write(&scratch[i], 0, 3000, from + i * 3000);
    }
    weft_buffer_stream(&scratch[0], 0, 3000, to);
    weft_move_fence();
    weft_buffer_read(&scratch[1], 0, 3000, to + 3000);
    ck_assert(memcmp(to, from, 6000) == 0);
    weft_scratch_free(chain);
    weft_datatype_release(backwards);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, moves_copy_every_length_and_alignment_and_nothing_else);
    tcase_add_test(tests, a_slice_is_copied_between_two_layouts);
    tcase_add_test(tests, scratch_holds_a_layout_that_runs_backwards);
}
