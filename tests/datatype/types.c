/* Particular types: the predefined ones, faults known from the field, limits, and errors. */
#include "base/error.h"
#include "datatype/layout.h"
#include "datatype/model.h"
#include "support/unit.h"

#include <string.h>

static weft_datatype *named(MPI_Datatype handle)
{
    weft_datatypes_start();
    return weft_datatype_predefined(handle);
}

static void pack(weft_datatype *type, const void *base, size_t offset, size_t length, void *out)
{
    ck_assert_int_eq(weft_datatype_commit(type), MPI_SUCCESS);
    weft_pack(type->layout, base, offset, length, out);
}

static void check_refusal(int code, int error_class, const char *words)
{
    ck_assert_int_eq(weft_error_class(code), error_class);
    ck_assert_msg(strstr(weft_error_message(code), words), "%s", weft_error_message(code));
}

START_TEST(every_handle_of_the_abi_has_a_type)
{
    int found = 0;
    for (uintptr_t value = 0; value < 5000; value++) {
        const weft_datatype *type = named((MPI_Datatype)value);
        if (type) {
            ck_assert(type->handle == (MPI_Datatype)value && type->committed && type->predefined);
            ck_assert(value > (uintptr_t)MPI_DATATYPE_NULL &&
                      value <= WEFT_LAST_PREDEFINED_DATATYPE);
            found++;
        }
    }
    ck_assert_int_eq(found, 74);
    ck_assert_str_eq(named(MPI_DOUBLE_INT)->name, "MPI_DOUBLE_INT");
}
END_TEST

START_TEST(fortran_and_pair_types_have_their_sizes)
{
    static const struct {
        MPI_Datatype handle;
        int size;
        int extent;
    } rows[] = {
        {MPI_LOGICAL, 4, 4},           {MPI_CHARACTER, 1, 1},   {MPI_REAL2, 2, 2},
        {MPI_COMPLEX4, 4, 4},          {MPI_COMPLEX32, 32, 32}, {MPI_INTEGER16, 16, 16},
        {MPI_DOUBLE_COMPLEX, 16, 16},  {MPI_SHORT_INT, 6, 8},   {MPI_LONG_INT, 12, 16},
        {MPI_LONG_DOUBLE_INT, 20, 32}, {MPI_FLOAT_INT, 8, 8},   {MPI_2DOUBLE_PRECISION, 16, 16},
    };
    for (size_t i = 0; i < weft_length_of(rows); i++) {
        ck_assert_int_eq(named(rows[i].handle)->size, rows[i].size);
        ck_assert_int_eq(named(rows[i].handle)->extent, rows[i].extent);
    }
}
END_TEST

START_TEST(a_shrunk_extent_makes_elements_overlap)
{
    const model map =
        model_contiguous(2, model_resized(0, 4, model_contiguous(4, model_predefined(MPI_INT))));
    const int expected[] = {0, 1, 2, 3, 1, 2, 3, 4};
    int packed[8];
    pack(map.type, (int[]){0, 1, 2, 3, 4, 5, 6, 7}, 0, sizeof(packed), packed);
    ck_assert_mem_eq(packed, expected, sizeof(packed));
    model_free(map);
}
END_TEST

START_TEST(outer_types_keep_a_resized_extent)
{
    const model map = model_contiguous(3, model_resized(0, 6, model_predefined(MPI_INT)));
    ck_assert_int_eq(map.type->size, 12);
    ck_assert_int_eq(map.type->extent, 18);
    ck_assert_int_eq(map.type->true_extent, 16);
    model_free(map);
}
END_TEST

/* The inner type has 66 bytes and 2 of padding, so the outer one's last element ends at 477. */
START_TEST(a_vector_holds_the_padding_of_its_last_element)
{
    const model inner = model_vector(3, 4, 25, true, model_predefined(MPI_INT));
    const model outer = model_vector(2, 3, 273, true, inner);
    ck_assert_int_eq(outer.type->true_extent, 475);
    ck_assert_int_eq(outer.type->extent, 480);
    model_free(outer);
}
END_TEST

START_TEST(an_empty_block_has_no_bounds)
{
    const model map =
        model_indexed(1, (int64_t[]){0}, (int64_t[]){7}, false, model_predefined(MPI_DOUBLE));
    ck_assert(map.type->size == 0 && map.type->lb == 0 && map.type->extent == 0);
    pack(map.type, NULL, 0, 0, NULL);
    weft_unpack(map.type->layout, NULL, 0, 0, NULL);
    model_free(map);
}
END_TEST

START_TEST(a_negative_stride_packs_backwards)
{
    const model map = model_vector(8, 1, -1, false, model_predefined(MPI_INT));
    const int values[] = {0, 1, 2, 3, 4, 5, 6, 7};
    const int expected[] = {7, 6, 5, 4, 3, 2, 1, 0};
    int packed[8];
    pack(map.type, &values[7], 0, sizeof(packed), packed);
    ck_assert_mem_eq(packed, expected, sizeof(packed));
    ck_assert_int_eq(map.type->lb, -28);
    ck_assert_int_eq(map.type->extent, 32);
    model_free(map);
}
END_TEST

START_TEST(equal_layouts_get_equal_code)
{
    const int64_t starts[] = {0, 5, 10, 15};
    const model forms[] = {
        model_vector(4, 2, 5, false, model_predefined(MPI_INT)),
        model_vector(2, 1, 40, true, model_vector(2, 8, 20, true, model_bytes(1))),
        model_indexed_block(4, 2, starts, false, model_predefined(MPI_INT)),
        model_indexed(6, (int64_t[]){1, 1, 0, 2, 2, 2}, (int64_t[]){0, 1, 99, 5, 10, 15}, false,
                      model_predefined(MPI_INT)),
        model_resized(0, 68,
                      model_subarray(2, (int64_t[]){4, 5}, (int64_t[]){4, 2}, (int64_t[]){0, 0},
                                     MPI_ORDER_C, model_predefined(MPI_INT))),
    };
    for (size_t i = 0; i < weft_length_of(forms); i++) {
        ck_assert_int_eq(weft_datatype_commit(forms[i].type), MPI_SUCCESS);
        const weft_layout *layout = forms[i].type->layout;
        ck_assert_int_eq(layout->bytes, sizeof(weft_layout) + 2 * sizeof(weft_node));
        ck_assert_mem_eq(layout, forms[0].type->layout, layout->bytes);
    }
    for (size_t i = 0; i < weft_length_of(forms); i++) {
        model_free(forms[i]);
    }
}
END_TEST

START_TEST(a_type_keeps_its_arguments)
{
    const model map = model_darray(
        1, 1, (int64_t[]){9}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2}, (int[]){3},
        MPI_ORDER_FORTRAN, model_indexed_block(2, 3, (int64_t[]){8, 1}, false, model_bytes(1)));
    const int64_t outer[] = {3, 1, 1, 9, MPI_DISTRIBUTE_CYCLIC, 2, 3, MPI_ORDER_FORTRAN};
    const int64_t inner[] = {2, 3, 8, 1};
    const weft_type_arguments *arguments = &map.type->arguments;
    ck_assert(arguments->combiner == MPI_COMBINER_DARRAY && arguments->integer_count == 8);
    ck_assert_mem_eq(arguments->integers, outer, sizeof(outer));
    arguments = &arguments->types[0]->arguments;
    ck_assert(arguments->combiner == MPI_COMBINER_INDEXED_BLOCK && arguments->integer_count == 4);
    ck_assert_mem_eq(arguments->integers, inner, sizeof(inner));
    model_free(map);
}
END_TEST

START_TEST(a_duplicate_is_committed_if_its_original_is)
{
    model map = model_dup(model_bytes(3));
    ck_assert(!map.type->committed);
    ck_assert_int_eq(weft_datatype_commit(map.type), MPI_SUCCESS);
    map = model_dup(map);
    ck_assert(map.type->committed);
    model_free(map);
}
END_TEST

START_TEST(a_huge_count_costs_no_memory_and_no_time_to_seek)
{
    const int64_t count = (int64_t)1 << 50;
    const int values[] = {11, 22};
    weft_datatype *type;
    ck_assert_int_eq(weft_type_vector(count, 1, 2, named(MPI_INT), &type), MPI_SUCCESS);
    ck_assert_int_eq(type->size, 4 * count);
    ck_assert_int_eq(type->extent, 8 * count - 4);
    int packed[2];
    /* The last int of one element touches the first of the next. */
    pack(type, (void *)((uintptr_t)values - 8 * (count - 1)), type->size - 4, 8, packed);
    ck_assert_mem_eq(packed, values, sizeof(values));
    ck_assert_int_lt(type->layout->bytes, 256);
    weft_datatype_release(type);
}
END_TEST

/* Each level holds the level below three times, so written out it would have 3^36 entries. */
START_TEST(a_type_used_many_times_over_is_compiled_once)
{
    weft_datatype *type = named(MPI_BYTE);
    weft_datatype_retain(type);
    for (int level = 0; level < 36; level++) {
        weft_datatype *inner = type;
        ck_assert_int_eq(weft_type_create_struct(3, (int64_t[]){1, 1, 1}, (int64_t[]){0, 0, 2},
                                                 (weft_datatype *[]){inner, inner, inner}, &type),
                         MPI_SUCCESS);
        weft_datatype_release(inner);
    }
    const char values[73] = {[70] = 'a', [72] = 'b'};
    char packed[3];
    pack(type, values, type->size - 3, 3, packed);
    ck_assert_mem_eq(packed, "aab", 3);
    ck_assert_int_lt(type->layout->bytes, 8192);
    weft_datatype_release(type);
}
END_TEST

START_TEST(nesting_works_up_to_the_limit_and_is_refused_past_it)
{
    uint64_t seed = 1;
    model map = model_predefined(MPI_BYTE);
    for (int64_t level = 1; level < WEFT_MAX_TYPE_DEPTH; level++) {
        map = model_struct(2, (int64_t[]){1, 1}, (int64_t[]){0, 3 * level + level % 2},
                           (model[]){map, model_predefined(MPI_BYTE)});
    }
    model_check_packing(&map, 2, &seed);
    map = model_dup(map);
    weft_datatype *deeper = NULL;
    check_refusal(weft_type_contiguous(1, map.type, &deeper), MPI_ERR_TYPE, "limit is 1024");
    ck_assert_ptr_null(deeper);
    ck_assert_int_eq(map.type->references, 1);
    model_free(map);
}
END_TEST

START_TEST(sizes_and_bounds_that_overflow_are_refused)
{
    const int64_t big = (int64_t)1 << 61;
    const int64_t ones[] = {1, 1};
    weft_datatype *old = named(MPI_DOUBLE);
    weft_datatype *type = NULL;
    const int codes[] = {
        weft_type_contiguous(big, old, &type),
        weft_type_vector(big, 8, 0, old, &type),
        weft_type_vector(2, 1, big, old, &type),
        weft_type_create_hvector(6, 1, -big, old, &type),
        weft_type_indexed(1, ones, &big, old, &type),
        weft_type_create_hindexed(2, ones, (int64_t[]){-2 * big, 2 * big}, old, &type),
        weft_type_create_hindexed_block(1, 1, (int64_t[]){INT64_MAX - 4}, old, &type),
        weft_type_create_resized(old, INT64_MAX, 1, &type),
        weft_type_create_subarray(2, (int64_t[]){big / 64, 64}, ones, ones, MPI_ORDER_C, old,
                                  &type),
    };
    for (size_t i = 0; i < weft_length_of(codes); i++) {
        check_refusal(codes[i], MPI_ERR_ARG, "9223372036854775807 bytes");
    }
    ck_assert_ptr_null(type);
    ck_assert_int_eq(old->references, 1);
}
END_TEST

START_TEST(a_negative_block_length_is_named)
{
    weft_datatype *type;
    check_refusal(
        weft_type_indexed(2, (int64_t[]){1, -4}, (int64_t[]){0, 1}, named(MPI_INT), &type),
        MPI_ERR_ARG, "array_of_blocklengths[1] is -4");
}
END_TEST

static int subarray(int ndims, int64_t size, int64_t subsize, int64_t start, int order)
{
    weft_datatype *type;
    return weft_type_create_subarray(ndims, &size, &subsize, &start, order, named(MPI_INT), &type);
}

START_TEST(a_subarray_must_lie_in_its_array)
{
    check_refusal(subarray(0, 4, 2, 1, MPI_ORDER_C), MPI_ERR_DIMS, "ndims is 0");
    check_refusal(subarray(1, 4, 2, 1, 77), MPI_ERR_ARG, "order is 77");
    check_refusal(subarray(1, 0, 0, 0, MPI_ORDER_C), MPI_ERR_ARG, "array_of_sizes[0] is 0");
    check_refusal(subarray(1, 4, 5, 0, MPI_ORDER_C), MPI_ERR_ARG, "array_of_subsizes[0] is 5");
    check_refusal(subarray(1, 4, -1, 0, MPI_ORDER_C), MPI_ERR_ARG, "array_of_subsizes[0] is -1");
    check_refusal(subarray(1, 4, 2, 3, MPI_ORDER_C), MPI_ERR_ARG, "array_of_starts[0] is 3");
    check_refusal(subarray(1, 4, 2, -1, MPI_ORDER_C), MPI_ERR_ARG, "array_of_starts[0] is -1");
}
END_TEST

static int darray(int size, int rank, int distribution, int argument, int processes)
{
    weft_datatype *type;
    return weft_type_create_darray(size, rank, 1, (int64_t[]){10}, &distribution, &argument,
                                   &processes, MPI_ORDER_C, named(MPI_INT), &type);
}

START_TEST(a_distribution_must_cover_its_array_and_its_processes)
{
    check_refusal(darray(0, 0, MPI_DISTRIBUTE_BLOCK, 5, 2), MPI_ERR_ARG, "size is 0");
    check_refusal(darray(2, 2, MPI_DISTRIBUTE_BLOCK, 5, 2), MPI_ERR_RANK, "rank is 2");
    check_refusal(darray(2, 0, MPI_DISTRIBUTE_BLOCK, 5, 0), MPI_ERR_ARG, "psizes[0] is 0");
    check_refusal(darray(2, 0, MPI_DISTRIBUTE_BLOCK, 5, 3), MPI_ERR_ARG, "grid of 3 processes");
    check_refusal(darray(2, 0, MPI_DISTRIBUTE_BLOCK, 4, 2), MPI_ERR_ARG, "Pass 5 or more");
    check_refusal(darray(2, 0, MPI_DISTRIBUTE_CYCLIC, 0, 2), MPI_ERR_ARG, "dargs[0] is 0");
    check_refusal(darray(2, 0, MPI_DISTRIBUTE_NONE, 5, 2), MPI_ERR_ARG, "Give it 1 process");
    check_refusal(darray(2, 0, 77, 5, 2), MPI_ERR_ARG, "distribs[0] is 77");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_handle_of_the_abi_has_a_type);
    tcase_add_test(tests, fortran_and_pair_types_have_their_sizes);
    tcase_add_test(tests, a_shrunk_extent_makes_elements_overlap);
    tcase_add_test(tests, outer_types_keep_a_resized_extent);
    tcase_add_test(tests, a_vector_holds_the_padding_of_its_last_element);
    tcase_add_test(tests, an_empty_block_has_no_bounds);
    tcase_add_test(tests, a_negative_stride_packs_backwards);
    tcase_add_test(tests, equal_layouts_get_equal_code);
    tcase_add_test(tests, a_type_keeps_its_arguments);
    tcase_add_test(tests, a_duplicate_is_committed_if_its_original_is);
    tcase_add_test(tests, a_huge_count_costs_no_memory_and_no_time_to_seek);
    tcase_add_test(tests, a_type_used_many_times_over_is_compiled_once);
    tcase_add_test(tests, nesting_works_up_to_the_limit_and_is_refused_past_it);
    tcase_add_test(tests, sizes_and_bounds_that_overflow_are_refused);
    tcase_add_test(tests, a_negative_block_length_is_named);
    tcase_add_test(tests, a_subarray_must_lie_in_its_array);
    tcase_add_test(tests, a_distribution_must_cover_its_array_and_its_processes);
}
