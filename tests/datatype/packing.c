/* Random types, and the shapes that have loops of their own, against the naive model. */
#include "datatype/layout.h"
#include "datatype/model.h"
#include "support/random.h"
#include "support/unit.h"

#include <stdlib.h>

static const int64_t run_sizes[] = {1,  2,  3,  4,  5,  7,  8,  9,  12,  15,  16,
                                    17, 24, 31, 32, 33, 63, 64, 65, 128, 129, 300};

/* Checks a type and frees it. Returns the node that its stream repeats, or zeros if it is dense. */
static weft_node check(model map, int64_t count, uint64_t *seed)
{
    model_check_bounds(&map);
    model_check_packing(&map, count, seed);
    const weft_layout *layout = map.type->layout;
    const weft_node element =
        layout->element ? *weft_layout_node(layout, layout->element) : (weft_node){0};
    model_free(map);
    return element;
}

START_TEST(random_types_agree_with_their_type_maps)
{
    uint64_t seed = _i;
    int seen[3] = {0};
    for (int round = 0; round < 1000; round++) {
        const model map = model_random(&seed, 1 + round % 4);
        const model_bounds bounds = model_measure(&map);
        const int64_t room = 20000 / (1 + bounds.size + llabs(bounds.extent));
        seen[check(map, random_between(&seed, 1, 1 + weft_min(room, 12)), &seed).kind]++;
    }
    ck_assert_int_gt(seen[WEFT_NODE_STRIDE], 100);
    ck_assert_int_gt(seen[WEFT_NODE_LIST], 100);
}
END_TEST

START_TEST(runs_of_each_size_at_a_stride)
{
    uint64_t seed = _i;
    const int64_t size = run_sizes[_i];
    for (int64_t count = 2; count < 40; count += 3) {
        const int64_t stride = count % 2 ? size + 3 : -size - 1;
        const weft_node node =
            check(model_vector(count, 1, stride, true, model_bytes(size)), 3, &seed);
        ck_assert_int_eq(node.kind, WEFT_NODE_STRIDE);
        ck_assert_int_eq(node.runs, count);
    }
}
END_TEST

START_TEST(runs_of_each_size_in_an_index)
{
    uint64_t seed = _i;
    const int64_t size = run_sizes[_i];
    int64_t displacements[101];
    for (int64_t i = 0; i < 101; i++) {
        /* Every tenth block touches the one before, which must not cost the list its one size. */
        displacements[i] = i % 10 == 9 ? displacements[i - 1] + 1 : 3 * (i * 37 % 101);
    }
    const weft_node node =
        check(model_indexed_block(101, 1, displacements, false, model_bytes(size)), 2, &seed);
    ck_assert(node.kind == WEFT_NODE_LIST && !weft_node_is_mixed(&node));
    ck_assert_int_eq(node.count, 101);
}
END_TEST

START_TEST(runs_of_unequal_sizes_in_an_index)
{
    uint64_t seed = _i;
    const int64_t unit = 1 << _i;
    int64_t lengths[300];
    int64_t displacements[300];
    for (int64_t i = 0; i < 300; i++) {
        lengths[i] = 1 + i * 7 % 150;
        displacements[i] = 160 * (i * 11 % 300);
    }
    const weft_node node =
        check(model_indexed(300, lengths, displacements, false, model_bytes(unit)), 2, &seed);
    ck_assert(weft_node_is_mixed(&node));
    ck_assert_int_eq(node.runs, 300);
}
END_TEST

static model particle(void)
{
    model members[] = {model_predefined(MPI_INT), model_predefined(MPI_DOUBLE),
                       model_vector(2, 1, 2, false, model_predefined(MPI_SHORT)), model_bytes(3)};
    return model_struct(4, (int64_t[]){1, 3, 1, 1}, (int64_t[]){16, 24, 50, 60}, members);
}

START_TEST(arrays_of_structs_longer_than_a_batch)
{
    uint64_t seed = 1;
    ck_assert_int_eq(check(particle(), 1000, &seed).runs, 5);
    ck_assert_int_eq(check(model_contiguous(1000, particle()), 2, &seed).runs, 5);
    ck_assert_int_eq(check(model_vector(20, 1, -100, false, particle()), 1, &seed).runs, 100);
}
END_TEST

START_TEST(faces_of_a_grid)
{
    uint64_t seed = _i;
    int64_t subsizes[] = {17, 19, 21};
    subsizes[_i % 3] = 1 + _i / 3;
    const model face = model_subarray(3, (int64_t[]){21, 23, 25}, subsizes, (int64_t[]){2, 2, 2},
                                      MPI_ORDER_C, model_predefined(MPI_DOUBLE));
    ck_assert_int_eq(check(face, 2, &seed).kind, WEFT_NODE_STRIDE);
}
END_TEST

START_TEST(transposes_with_edges_that_fill_no_tile)
{
    uint64_t seed = _i;
    const int64_t size = run_sizes[_i];
    const int64_t rows = 1 + 1100 / size;
    const int64_t columns = size < 40 ? 77 : 5;
    const model column =
        model_resized(0, size, model_vector(rows, 1, columns, false, model_bytes(size)));
    ck_assert_int_eq(check(column, columns, &seed).runs, rows);
}
END_TEST

START_TEST(a_transpose_of_three_dimensions)
{
    uint64_t seed = 1;
    const model line = model_vector(13, 1, 12 * 11, false, model_predefined(MPI_DOUBLE));
    const model plane = model_resized(0, 8, model_vector(12, 1, 11 * 8, true, line));
    ck_assert_int_eq(check(plane, 11, &seed).runs, 13 * 12);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, random_types_agree_with_their_type_maps, 0, 8);
    tcase_add_loop_test(tests, runs_of_each_size_at_a_stride, 0, weft_length_of(run_sizes));
    tcase_add_loop_test(tests, runs_of_each_size_in_an_index, 0, weft_length_of(run_sizes));
    tcase_add_loop_test(tests, runs_of_unequal_sizes_in_an_index, 0, 4);
    tcase_add_test(tests, arrays_of_structs_longer_than_a_batch);
    tcase_add_loop_test(tests, faces_of_a_grid, 0, 6);
    tcase_add_loop_test(tests, transposes_with_edges_that_fill_no_tile, 0,
                        weft_length_of(run_sizes));
    tcase_add_test(tests, a_transpose_of_three_dimensions);
}
