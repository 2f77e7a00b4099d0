/* external32, against bytes from the standard's definitions. */
#include "support/ranks.h"

#include <float.h>
#include <string.h>
#include <wchar.h>

static void expect_form(MPI_Datatype type, const void *value, const char *form, int length)
{
    int bytes;
    MPI_Aint packed_size;
    MPI_Aint position = 1;
    char packed[40];
    char back[32];
    MPI_Type_size(type, &bytes);
    MPI_Pack_external_size("external32", 1, type, &packed_size);
    MPI_Pack_external("external32", value, 1, type, packed, 1 + length, &position);
    EXPECT(packed_size == length && position == 1 + length &&
           memcmp(packed + 1, form, length) == 0);
    position = 1;
    MPI_Unpack_external("external32", packed, 1 + length, &position, back, 1, type);
    EXPECT(position == 1 + length && memcmp(back, value, bytes) == 0);
}

#define EXPECT_FORM(type, c_type, form, ...)              \
    do {                                                  \
        static const c_type value[] = {__VA_ARGS__};      \
        note(#type);                                      \
        expect_form(type, value, form, sizeof(form) - 1); \
    } while (0)

#define ZEROS "\0\0\0\0\0\0"

static void each_kind_of_number_has_its_form(void)
{
    EXPECT_FORM(MPI_CHAR, char, "a", 'a');
    EXPECT_FORM(MPI_WCHAR, wchar_t, "\xfe\x01", 0xfe01);
    EXPECT_FORM(MPI_SHORT, short, "\xff\xfe", -2);
    EXPECT_FORM(MPI_LONG, long, "\x80\0\0\1", INT32_MIN + 1);
    EXPECT_FORM(MPI_UNSIGNED_LONG, unsigned long, "\xff\xff\xff\xfe", UINT32_MAX - 1);
    EXPECT_FORM(MPI_AINT, MPI_Aint, "\1\2\3\4\5\6\7\x08", 0x0102030405060708);
    EXPECT_FORM(MPI_INTEGER16, __int128_t, ZEROS "\0\2" ZEROS "\0\1", ((__int128_t)2 << 64) + 1);
    EXPECT_FORM(MPI_LOGICAL, int, "\0\0\0\1", 1);
    EXPECT_FORM(MPI_DOUBLE, double, "\xc0\x04" ZEROS, -2.5);
    EXPECT_FORM(MPI_COMPLEX, float, "\x3f\x80\0\0\x40\0\0\0", 1, 2);
    EXPECT_FORM(MPI_LONG_DOUBLE, long double, "\xbf\xff" ZEROS "\0\2" ZEROS, -1 - 0x1p-63L);
    EXPECT_FORM(MPI_C_LONG_DOUBLE_COMPLEX, long double,
                "\0\1\0\0" ZEROS ZEROS "\x7f\xfe\0\0" ZEROS ZEROS, LDBL_MIN, 0x1p16383L);
}

static void any_bit_makes_a_logical_true(void)
{
    int logical;
    bool truth;
    MPI_Aint position = 0;
    MPI_Unpack_external("external32", "\x80\0\0\0\6", 5, &position, &logical, 1, MPI_LOGICAL);
    MPI_Unpack_external("external32", "\x80\0\0\0\6", 5, &position, &truth, 1, MPI_C_BOOL);
    EXPECT(logical == 1 && memcmp(&truth, "\1", 1) == 0);
}

typedef struct {
    MPI_Datatype type;
    int native;
    int external;
} integer;

enum {
    FIELDS = 5,
    FIELD_ROOM = 32,
    EXTENT = FIELDS * FIELD_ROOM,
};

/* Gives one field a random value, and appends its external form. */
static unsigned char *model_value(integer field, unsigned char *memory, unsigned char *form,
                                  uint64_t *seed)
{
    for (int i = field.external - 1; i >= 0; i--) {
        *form++ = memory[i] = (unsigned char)random_next(seed);
    }
    const bool negative = field.type == MPI_LONG && memory[3] >= 0x80;
    memset(memory + field.external, negative ? 0xff : 0, field.native - field.external);
    return form;
}

static void check_records(MPI_Datatype type, int count, const unsigned char *image,
                          const unsigned char *form, MPI_Count length)
{
    const size_t span = (size_t)count * EXTENT;
    void *packed = allocate(length);
    void *back = memset(allocate(span), 0, span);
    MPI_Count found;
    MPI_Pack_external_size_c("external32", count, type, &found);
    EXPECT_EQUAL(found, length);
    MPI_Pack_external_c("external32", image, count, type, packed, length, &(MPI_Count){0});
    MPI_Unpack_external_c("external32", packed, length, &(MPI_Count){0}, back, count, type);
    EXPECT(memcmp(packed, form, length) == 0 && memcmp(back, image, span) == 0);
}

/* The long arrays cross several of the pieces that data is converted in. */
static void random_records_agree_with_a_naive_model(void)
{
    const integer kinds[] = {{MPI_BYTE, 1, 1},   {MPI_SHORT, 2, 2}, {MPI_WCHAR, 4, 2},
                             {MPI_INT, 4, 4},    {MPI_LONG, 8, 4},  {MPI_UNSIGNED_LONG, 8, 4},
                             {MPI_INT64_T, 8, 8}};
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        note("round %d", round);
        integer fields[FIELDS];
        MPI_Datatype types[FIELDS];
        int lengths[FIELDS];
        MPI_Aint places[FIELDS];
        for (int i = 0; i < FIELDS; i++) {
            fields[i] = kinds[random_between(&seed, 0, 6)];
            types[i] = fields[i].type;
            lengths[i] = (int)random_between(&seed, 0, 3);
            places[i] = (MPI_Aint)(i * 2 % FIELDS) * FIELD_ROOM + random_between(&seed, 0, 7);
        }
        MPI_Datatype record;
        MPI_Datatype type;
        MPI_Type_create_struct(FIELDS, lengths, places, types, &record);
        MPI_Type_create_resized(record, 0, EXTENT, &type);
        MPI_Type_commit(&type);

        const size_t count = random_between(&seed, 0, round % 40 ? 5 : 60000);
        unsigned char *image = memset(allocate(count * EXTENT), 0, count * EXTENT);
        unsigned char *form = allocate(count * EXTENT);
        unsigned char *end = form;
        for (size_t field = 0; field < count * FIELDS; field++) {
            const size_t i = field % FIELDS;
            for (size_t value = 0; value < (size_t)lengths[i]; value++) {
                const size_t place = field / FIELDS * EXTENT + places[i] + value * fields[i].native;
                end = model_value(fields[i], image + place, end, &seed);
            }
        }
        check_records(type, (int)count, image, form, end - form);
        MPI_Type_free(&record);
        MPI_Type_free(&type);
        release_memory();
    }
}

void run_cases(void)
{
    RUN(each_kind_of_number_has_its_form);
    RUN(any_bit_makes_a_logical_true);
    RUN(random_records_agree_with_a_naive_model);
}
