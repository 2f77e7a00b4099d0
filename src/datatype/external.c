#include "datatype/external.h"

#include "base/error.h"

#include <endian.h>
#include <float.h>
#include <inttypes.h>
#include <string.h>

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "the conversions below reverse every number's bytes");

#if LDBL_MANT_DIG == 113
typedef long double binary128;
#define LONG_DOUBLE_USED_BYTES 16
#else
typedef __float128 binary128;
#define LONG_DOUBLE_USED_BYTES 10
#endif

/* Inlined for each width, which makes it a loop of single instructions. */
static inline void reverse_each(size_t width, size_t count, const char *in, char *out)
{
    for (size_t i = 0; i < count; i++, in += width, out += width) {
        uint64_t word = 0;
        memcpy(&word, in, width);
        word = htobe64(word) >> (64 - 8 * width);
        memcpy(out, &word, width);
    }
}

static void reverse(size_t width, size_t count, const char *in, char *out)
{
    switch (width) {
    case 1:
        memcpy(out, in, count);
        break;
    case 2:
        reverse_each(2, count, in, out);
        break;
    case 4:
        reverse_each(4, count, in, out);
        break;
    case 8:
        reverse_each(8, count, in, out);
        break;
    default:
        for (size_t i = 0; i < count; i++, in += 16, out += 16) {
            reverse_each(8, 1, in, out + 8);
            reverse_each(8, 1, in + 8, out);
        }
    }
}

/* How many real numbers or integers make one element. */
static size_t parts_of(const weft_datatype *basic)
{
    return basic->family == WEFT_FAMILY_COMPLEX ? 2 : 1;
}

static bool is_long_double(const weft_datatype *basic)
{
    return basic->number == WEFT_NUMBER_LONG_DOUBLE ||
           basic->number == WEFT_NUMBER_LONG_DOUBLE_COMPLEX;
}

static void widen_long_doubles(size_t count, const char *in, char *out)
{
    for (size_t i = 0; i < count; i++, in += sizeof(long double), out += sizeof(binary128)) {
        long double value;
        memcpy(&value, in, sizeof value);
        const binary128 wide = value;
        reverse(sizeof wide, 1, (const char *)&wide, out);
    }
}

static void round_to_long_doubles(size_t count, const char *in, char *out)
{
    memset(out, 0, count * sizeof(long double));
    for (size_t i = 0; i < count; i++, in += sizeof(binary128), out += sizeof(long double)) {
        binary128 wide;
        reverse(sizeof wide, 1, in, (char *)&wide);
        const long double value = (long double)wide;
        memcpy(out, &value, LONG_DOUBLE_USED_BYTES);
    }
}

/* Any bit makes a logical true, and true is written as a 1 in the byte `lowest`. */
static void copy_logicals(size_t width, size_t lowest, size_t count, const char *in, char *out)
{
    memset(out, 0, count * width);
    for (size_t i = 0; i < count * width; i++) {
        if (in[i]) {
            out[i / width * width + lowest] = 1;
        }
    }
}

/* The value of a short external integer. Of the types that have one, only long is signed. */
static uint64_t read_short(const weft_datatype *basic, const char *in)
{
    uint32_t value = 0;
    reverse(basic->external_size, 1, in, (char *)&value);
    return basic->number == WEFT_NUMBER_INT64 ? (uint64_t)(int32_t)value : value;
}

static int shorten(const weft_datatype *basic, size_t count, const char *in, char *out)
{
    for (size_t i = 0; i < count; i++, in += basic->size, out += basic->external_size) {
        uint64_t value = 0;
        memcpy(&value, in, basic->size);
        reverse(basic->external_size, 1, in, out);
        if (read_short(basic, out) != value) {
            return weft_fail(MPI_ERR_CONVERSION,
                             "external32 has %zu bytes for %s, too few for the value %#" PRIx64
                             ". Describe the data with a type such as MPI_INT%zu_T.",
                             basic->external_size, basic->name, value, 8 * basic->size);
        }
    }
    return MPI_SUCCESS;
}

static void lengthen(const weft_datatype *basic, size_t count, const char *in, char *out)
{
    for (size_t i = 0; i < count; i++, in += basic->external_size, out += basic->size) {
        const uint64_t value = read_short(basic, in);
        memcpy(out, &value, basic->size);
    }
}

int weft_to_external(const weft_datatype *basic, size_t count, const void *in, void *out)
{
    if (basic->external_size < basic->size) {
        return shorten(basic, count, in, out);
    }
    if (basic->family == WEFT_FAMILY_LOGICAL) {
        copy_logicals(basic->size, basic->size - 1, count, in, out);
    } else if (is_long_double(basic)) {
        widen_long_doubles(count * parts_of(basic), in, out);
    } else {
        reverse(basic->size / parts_of(basic), count * parts_of(basic), in, out);
    }
    return MPI_SUCCESS;
}

int weft_from_external(const weft_datatype *basic, size_t count, const void *in, void *out)
{
    if (basic->external_size < basic->size) {
        lengthen(basic, count, in, out);
    } else if (basic->family == WEFT_FAMILY_LOGICAL) {
        copy_logicals(basic->size, 0, count, in, out);
    } else if (is_long_double(basic)) {
        round_to_long_doubles(count * parts_of(basic), in, out);
    } else {
        reverse(basic->size / parts_of(basic), count * parts_of(basic), in, out);
    }
    return MPI_SUCCESS;
}
