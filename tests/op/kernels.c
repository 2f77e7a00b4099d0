/* Every operation on every type, with each instruction set that this machine has, against scalar
 * models that are written from the standard and from docs/datatypes.md. */
#include "op/kernels.h"
#include "core/error.h"
#include "datatype/constructors.h"
#include "support/random.h"
#include "support/unit.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <string.h>

/* Holds a value of any floating-point type exactly. */
#ifdef __SIZEOF_FLOAT128__
typedef __float128 widest;
#else
typedef long double widest;
#endif

typedef enum {
    SIGNED,
    UNSIGNED,
    REAL,
    EXTENDED
} form;

typedef struct {
    form kind;
    size_t size;
} scalar;

typedef struct {
    MPI_Datatype handle;
    const char *allowed; /* the first letters of the groups in `operations` */
    scalar first;
    scalar second; /* a complex number's imaginary part, or a pair's index */
} type_row;

static const struct {
    MPI_Op handle;
    const char *group;
} operations[] = {
    {MPI_SUM, "arithmetic"}, {MPI_PROD, "arithmetic"}, {MPI_MIN, "order"},    {MPI_MAX, "order"},
    {MPI_BAND, "bits"},      {MPI_BOR, "bits"},        {MPI_BXOR, "bits"},    {MPI_LAND, "logic"},
    {MPI_LOR, "logic"},      {MPI_LXOR, "logic"},      {MPI_MINLOC, "pairs"}, {MPI_MAXLOC, "pairs"},
    {MPI_REPLACE, "none"},   {MPI_NO_OP, "none"},
};

#define ONE(handle, allowed, kind, size) \
    {                                    \
        handle, allowed, {kind, size},   \
        {                                \
            kind, 0                      \
        }                                \
    }
#define TWO(handle, allowed, kind, size) \
    {                                    \
        handle, allowed, {kind, size},   \
        {                                \
            kind, size                   \
        }                                \
    }
#define WITH_INT(handle, kind, size) \
    {                                \
        handle, "p", {kind, size},   \
        {                            \
            SIGNED, 4                \
        }                            \
    }

static const type_row types[] = {
    ONE(MPI_SHORT, "aobl", SIGNED, 2),
    ONE(MPI_UNSIGNED_SHORT, "aobl", UNSIGNED, 2),
    ONE(MPI_INT, "aobl", SIGNED, 4),
    ONE(MPI_UNSIGNED, "aobl", UNSIGNED, 4),
    ONE(MPI_LONG, "aobl", SIGNED, 8),
    ONE(MPI_UNSIGNED_LONG, "aobl", UNSIGNED, 8),
    ONE(MPI_LONG_LONG, "aobl", SIGNED, 8),
    ONE(MPI_UNSIGNED_LONG_LONG, "aobl", UNSIGNED, 8),
    ONE(MPI_SIGNED_CHAR, "aobl", SIGNED, 1),
    ONE(MPI_UNSIGNED_CHAR, "aobl", UNSIGNED, 1),
    ONE(MPI_CHAR, "aobl", (char)-1 < 0 ? SIGNED : UNSIGNED, 1),
    ONE(MPI_INT8_T, "aobl", SIGNED, 1),
    ONE(MPI_UINT8_T, "aobl", UNSIGNED, 1),
    ONE(MPI_INT16_T, "aobl", SIGNED, 2),
    ONE(MPI_UINT16_T, "aobl", UNSIGNED, 2),
    ONE(MPI_INT32_T, "aobl", SIGNED, 4),
    ONE(MPI_UINT32_T, "aobl", UNSIGNED, 4),
    ONE(MPI_INT64_T, "aobl", SIGNED, 8),
    ONE(MPI_UINT64_T, "aobl", UNSIGNED, 8),
    ONE(MPI_AINT, "aob", SIGNED, 8),
    ONE(MPI_COUNT, "aob", SIGNED, 8),
    ONE(MPI_OFFSET, "aob", SIGNED, 8),
    ONE(MPI_INTEGER, "aob", SIGNED, 4),
    ONE(MPI_LOGICAL, "l", SIGNED, 4),
    ONE(MPI_INTEGER1, "aob", SIGNED, 1),
    ONE(MPI_LOGICAL1, "l", SIGNED, 1),
    ONE(MPI_INTEGER2, "aob", SIGNED, 2),
    ONE(MPI_LOGICAL2, "l", SIGNED, 2),
    ONE(MPI_INTEGER4, "aob", SIGNED, 4),
    ONE(MPI_LOGICAL4, "l", SIGNED, 4),
    ONE(MPI_INTEGER8, "aob", SIGNED, 8),
    ONE(MPI_LOGICAL8, "l", SIGNED, 8),
    ONE(MPI_INTEGER16, "aob", SIGNED, 16),
    ONE(MPI_LOGICAL16, "l", SIGNED, 16),
    ONE(MPI_C_BOOL, "l", UNSIGNED, 1),
    ONE(MPI_CXX_BOOL, "l", UNSIGNED, 1),
    ONE(MPI_BYTE, "b", UNSIGNED, 1),
    ONE(MPI_PACKED, "", UNSIGNED, 1),
    ONE(MPI_CHARACTER, "", UNSIGNED, 1),
    ONE(MPI_WCHAR, "", UNSIGNED, 4),
    ONE(MPI_FLOAT, "ao", REAL, 4),
    TWO(MPI_C_FLOAT_COMPLEX, "a", REAL, 4),
    TWO(MPI_CXX_FLOAT_COMPLEX, "a", REAL, 4),
    ONE(MPI_DOUBLE, "ao", REAL, 8),
    TWO(MPI_C_DOUBLE_COMPLEX, "a", REAL, 8),
    TWO(MPI_CXX_DOUBLE_COMPLEX, "a", REAL, 8),
    ONE(MPI_LONG_DOUBLE, "ao", EXTENDED, 16),
    TWO(MPI_C_LONG_DOUBLE_COMPLEX, "a", EXTENDED, 16),
    TWO(MPI_CXX_LONG_DOUBLE_COMPLEX, "a", EXTENDED, 16),
    ONE(MPI_REAL, "ao", REAL, 4),
    TWO(MPI_COMPLEX, "a", REAL, 4),
    ONE(MPI_DOUBLE_PRECISION, "ao", REAL, 8),
    TWO(MPI_DOUBLE_COMPLEX, "a", REAL, 8),
    ONE(MPI_REAL4, "ao", REAL, 4),
    TWO(MPI_COMPLEX8, "a", REAL, 4),
    ONE(MPI_REAL8, "ao", REAL, 8),
    TWO(MPI_COMPLEX16, "a", REAL, 8),
    ONE(MPI_REAL16, "ao", REAL, 16),
    TWO(MPI_COMPLEX32, "a", REAL, 16),
    TWO(MPI_2INT, "p", SIGNED, 4),
    TWO(MPI_2INTEGER, "p", SIGNED, 4),
    TWO(MPI_2REAL, "p", REAL, 4),
    TWO(MPI_2DOUBLE_PRECISION, "p", REAL, 8),
    WITH_INT(MPI_SHORT_INT, SIGNED, 2),
    WITH_INT(MPI_LONG_INT, SIGNED, 8),
    WITH_INT(MPI_FLOAT_INT, REAL, 4),
    WITH_INT(MPI_DOUBLE_INT, REAL, 8),
    WITH_INT(MPI_LONG_DOUBLE_INT, EXTENDED, 16),
#ifdef __FLT16_MANT_DIG__
    ONE(MPI_REAL2, "ao", REAL, 2),
    TWO(MPI_COMPLEX4, "a", REAL, 2),
#endif
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type. */
#define CONVERT(type, bytes, value)                 \
    do {                                            \
        type narrow;                                \
        if (writing) {                              \
            narrow = (type)(value);                 \
            memcpy(bytes, &narrow, sizeof(narrow)); \
        }                                           \
        memcpy(&narrow, bytes, sizeof(narrow));     \
        (value) = narrow;                           \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns the number at `bytes`, after storing `value` there if `writing`. */
static widest access_real(scalar as, unsigned char *bytes, bool writing, widest value)
{
    if (as.kind == EXTENDED) {
        CONVERT(long double, bytes, value);
        if (writing && LDBL_MANT_DIG == 64) {
            memset(bytes + 10, 0, 6);
        }
    } else if (as.size == 16) {
        CONVERT(widest, bytes, value);
    } else if (as.size == 8) {
        CONVERT(double, bytes, value);
    } else if (as.size == 4) {
        CONVERT(float, bytes, value);
    } else {
#ifdef __FLT16_MANT_DIG__
        CONVERT(_Float16, bytes, value);
#endif
    }
    return value;
}

static __int128_t read_integer(scalar as, const unsigned char *bytes)
{
    __int128_t value = as.kind == SIGNED && bytes[as.size - 1] >= 128 ? -1 : 0;
    memcpy(&value, bytes, as.size);
    return value;
}

static widest read_number(scalar as, unsigned char *bytes)
{
    return as.kind >= REAL ? access_real(as, bytes, false, 0) : (widest)read_integer(as, bytes);
}

static __uint128_t combine_integers(MPI_Op op, __int128_t a, __int128_t b)
{
    const __uint128_t results[] = {(__uint128_t)a + b,
                                   (__uint128_t)a * b,
                                   a < b ? a : b,
                                   a > b ? a : b,
                                   a & b,
                                   a | b,
                                   a ^ b,
                                   a && b,
                                   a || b,
                                   !a != !b};
    size_t index = 0;
    while (index + 1 < weft_length_of(results) && operations[index].handle != op) {
        index++;
    }
    return results[index];
}

/* One operation, rounded once to the type. Going through a type with over twice the digits gives
 * the same result, but the widest type does not have twice those of a long double. */
static widest combine_reals(MPI_Op op, scalar as, widest a, widest b)
{
    if (op == MPI_MIN || op == MPI_MAX) {
        if (a != a || b != b) {
            return NAN;
        }
        const bool a_is_less = a < b || (a == b && signbit((double)a));
        return a_is_less == (op == MPI_MIN) ? a : b;
    }
    if (as.kind == EXTENDED) {
        return op == MPI_SUM ? (long double)a + (long double)b : (long double)a * (long double)b;
    }
    unsigned char rounded[16] = {0};
    return access_real(as, rounded, true, op == MPI_SUM ? a + b : a * b);
}

static void combine_scalars(MPI_Op op, scalar as, unsigned char *out, unsigned char *left,
                            unsigned char *right)
{
    if (as.kind >= REAL) {
        access_real(as, out, true,
                    combine_reals(op, as, read_number(as, left), read_number(as, right)));
    } else {
        const __uint128_t result =
            combine_integers(op, read_integer(as, left), read_integer(as, right));
        memcpy(out, &result, as.size);
    }
}

static size_t second_offset(const type_row *row)
{
    return weft_max(row->first.size, row->second.size);
}

static void multiply_complex(scalar as, unsigned char *out, unsigned char *left,
                             unsigned char *right)
{
    widest products[2][2];
    for (size_t i = 0; i < 2; i++) {
        for (size_t j = 0; j < 2; j++) {
            products[i][j] = combine_reals(MPI_PROD, as, read_number(as, left + i * as.size),
                                           read_number(as, right + j * as.size));
        }
    }
    access_real(as, out, true, combine_reals(MPI_SUM, as, products[0][0], -products[1][1]));
    access_real(as, out + as.size, true,
                combine_reals(MPI_SUM, as, products[0][1], products[1][0]));
}

static void locate(MPI_Op op, const type_row *row, unsigned char *out, unsigned char *left,
                   unsigned char *right)
{
    const size_t index = second_offset(row);
    const widest a = read_number(row->first, left);
    const widest b = read_number(row->first, right);
    combine_scalars(op == MPI_MINLOC ? MPI_MIN : MPI_MAX, row->first, out, left, right);
    if (a == b || (a != a && b != b)) {
        combine_scalars(MPI_MIN, row->second, out + index, left + index, right + index);
    } else {
        const bool left_wins = a != a || (op == MPI_MINLOC ? a < b : a > b);
        memcpy(out + index, (left_wins ? left : right) + index, row->second.size);
    }
}

static void combine(MPI_Op op, const type_row *row, unsigned char *out, unsigned char *left,
                    unsigned char *right)
{
    if (op == MPI_MINLOC || op == MPI_MAXLOC) {
        locate(op, row, out, left, right);
    } else if (op == MPI_PROD && row->second.size > 0) {
        multiply_complex(row->first, out, left, right);
    } else {
        for (size_t at = 0; at <= row->second.size; at += row->first.size) {
            combine_scalars(op, row->first, out + at, left + at, right + at);
        }
    }
}

/* Half the values are from the edges, so that ties, overflows and NaNs meet each other. */
static void fill(scalar as, unsigned char *bytes, uint64_t *seed)
{
    static const double edges[] = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 1e-40, 1e-310, 3e38};
    const uint64_t choice = random_next(seed) % (2 * weft_length_of(edges));
    const bool at_edge = choice < weft_length_of(edges);
    if (as.size > 0 && as.kind >= REAL) {
        const widest fraction = (widest)(int64_t)random_next(seed) / 3e18;
        access_real(as, bytes, true, at_edge ? edges[choice] : fraction);
        return;
    }
    for (size_t i = 0; i < as.size; i++) {
        const unsigned char edge = (choice & 1 ? 0xff : 0) ^ (choice & 2 && i == as.size - 1) << 7;
        bytes[i] = at_edge ? edge : random_next(seed);
    }
}

/* Which NaN an operation gives is not promised. */
static void make_nan_plain(scalar as, unsigned char *bytes)
{
    if (as.size > 0 && as.kind >= REAL && isnan((double)read_number(as, bytes))) {
        access_real(as, bytes, true, NAN);
    }
}

enum {
    MOST_ELEMENTS = 331,
    ROOM = 32 * MOST_ELEMENTS + 128
};

/* `target` chooses whether the result goes to the left operand, the right, or a third buffer. */
static bool agrees(weft_kernel *kernel, MPI_Op op, const type_row *row, size_t count, int target,
                   uint64_t *seed)
{
    static unsigned char buffers[3][ROOM];
    static unsigned char expected[ROOM];
    const size_t extent = weft_datatype_predefined(row->handle)->extent;
    unsigned char *starts[3];
    for (int i = 0; i < 3; i++) {
        memset(buffers[i], 0xa0 + i, ROOM);
        starts[i] = buffers[i] + random_next(seed) % 64;
        for (size_t at = 0; i < 2 && at < count * extent; at += extent) {
            fill(row->first, starts[i] + at, seed);
            fill(row->second, starts[i] + at + second_offset(row), seed);
        }
    }
    memcpy(expected, buffers[target], ROOM);
    unsigned char *results[] = {expected + (starts[target] - buffers[target]), starts[target]};
    for (size_t at = 0; at < count * extent; at += extent) {
        combine(op, row, results[0] + at, starts[0] + at, starts[1] + at);
    }
    kernel(results[1], starts[0], starts[1], count);
    for (int i = 0; i < 2; i++) {
        for (size_t at = 0; at < count * extent; at += extent) {
            make_nan_plain(row->first, results[i] + at);
            make_nan_plain(row->second, results[i] + at + second_offset(row));
        }
    }
    return memcmp(expected, buffers[target], ROOM) == 0;
}

static void check_pairing(const type_row *row, MPI_Op handle, bool allowed, uint64_t *seed)
{
    static const size_t counts[] = {0, 1, 2, 3, 7, 16, 33, 64, 127, MOST_ELEMENTS};
    const weft_op *op = weft_op_predefined(handle);
    const weft_datatype *type = weft_datatype_predefined(row->handle);
    ck_assert(op->handle == handle);
    weft_kernel *kernel = NULL;
    const int code = weft_op_kernel(op, type, &kernel);
    ck_assert_msg(weft_error_class(code) == (allowed ? MPI_SUCCESS : MPI_ERR_OP), "%s on %s",
                  op->name, type->name);
    for (size_t i = 0; allowed && i < 3 * weft_length_of(counts); i++) {
        if (!agrees(kernel, handle, row, counts[i / 3], i % 3, seed)) {
            ck_abort_msg("%s on %zu of %s is wrong", op->name, counts[i / 3], type->name);
        }
    }
}

START_TEST(kernels_agree_with_scalar_models)
{
    uint64_t seed = _i;
    weft_datatypes_start();
    weft_ops_use(_i);
    for (size_t i = 0; i < weft_length_of(types); i++) {
        for (size_t j = 0; j < weft_length_of(operations); j++) {
            const bool allowed = strchr(types[i].allowed, operations[j].group[0]);
            check_pairing(&types[i], operations[j].handle, allowed, &seed);
        }
    }
}
END_TEST

static weft_kernel *kernel_for(MPI_Op op, MPI_Datatype type)
{
    weft_datatypes_start();
    weft_ops_start();
    weft_kernel *kernel = NULL;
    ck_assert_int_eq(
        weft_op_kernel(weft_op_predefined(op), weft_datatype_predefined(type), &kernel),
        MPI_SUCCESS);
    return kernel;
}

START_TEST(the_least_of_zero_and_the_greatest_unsigned_value_is_zero)
{
    for (size_t i = 0; i < weft_length_of(types); i++) {
        if (types[i].first.kind == UNSIGNED && strchr(types[i].allowed, 'o')) {
            const size_t size = types[i].first.size;
            unsigned char values[24] = {0};
            unsigned char least[16];
            memset(values + size, 0xff, size);
            kernel_for(MPI_MIN, types[i].handle)(least, values, values + size, 2);
            ck_assert_mem_eq(least, (unsigned char[16]){0}, 2 * size);
        }
    }
}
END_TEST

START_TEST(the_rounding_mode_is_left_alone)
{
    fesetround(FE_UPWARD);
    double sum;
    kernel_for(MPI_SUM, MPI_DOUBLE)(&sum, &(double){1}, &(double){1}, 1);
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
}
END_TEST

static void check_refusal(MPI_Op op, const weft_datatype *type, const char *words)
{
    weft_kernel *kernel;
    const int code = weft_op_kernel(weft_op_predefined(op), type, &kernel);
    ck_assert_int_eq(weft_error_class(code), MPI_ERR_OP);
    ck_assert_msg(strstr(weft_error_message(code), words), "%s", weft_error_message(code));
}

START_TEST(a_refusal_says_what_to_pass)
{
    weft_datatypes_start();
    weft_datatype *real = weft_datatype_predefined(MPI_DOUBLE);
    weft_datatype *derived;
    ck_assert_int_eq(weft_type_contiguous(2, real, &derived), MPI_SUCCESS);
    check_refusal(MPI_BAND, real, "MPI_BAND is not defined for MPI_DOUBLE. Pass an integer type");
    check_refusal(MPI_MINLOC, real, "such as MPI_DOUBLE_INT");
    check_refusal(MPI_REPLACE, real, "MPI_REPLACE is only for one-sided calls");
    check_refusal(MPI_SUM, derived, "comes from MPI_Type_contiguous");
    ck_assert_ptr_null(weft_op_predefined(MPI_OP_NULL));
    ck_assert_ptr_null(weft_op_predefined(NULL));
    weft_datatype_release(derived);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, kernels_agree_with_scalar_models, 0, weft_instructions_found() + 1);
    tcase_add_test(tests, the_least_of_zero_and_the_greatest_unsigned_value_is_zero);
    tcase_add_test(tests, the_rounding_mode_is_left_alone);
    tcase_add_test(tests, a_refusal_says_what_to_pass);
}
