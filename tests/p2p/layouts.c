/* Messages whose data is not contiguous. Runs under valgrind too. */
#include "support/ranks.h"

#include <string.h>

static void exchange(const void *out, int out_count, MPI_Datatype out_type, void *in, int in_count,
                     MPI_Datatype in_type, MPI_Status *status)
{
    MPI_Sendrecv(out, out_count, out_type, (rank + 1) % size, 0, in, in_count, in_type,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, status);
}

static MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

/* Both describe an int, a double and three chars: 15 bytes, which divides no fragment's length. */
typedef struct {
    char before[16];
    int number;
    double weight;
    char name[3];
} sent_record;

typedef struct {
    char name[3];
    char between[9];
    int number;
    double weight;
} received_record;

static MPI_Datatype record_type(size_t number, size_t weight, size_t name, MPI_Aint lb,
                                MPI_Aint extent)
{
    MPI_Datatype fields;
    MPI_Datatype record;
    MPI_Type_create_struct(3, (int[]){1, 1, 3}, (MPI_Aint[]){number, weight, name},
                           (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_CHAR}, &fields);
    MPI_Type_create_resized(fields, lb, extent, &record);
    MPI_Type_free(&fields);
    return committed(record);
}

static void structs_split_across_fragments(void)
{
    MPI_Datatype sent = record_type(offsetof(sent_record, number), offsetof(sent_record, weight),
                                    offsetof(sent_record, name), 16, sizeof(sent_record));
    MPI_Datatype received =
        record_type(offsetof(received_record, number), offsetof(received_record, weight),
                    offsetof(received_record, name), 0, sizeof(received_record));
    const int counts[] = {1, 3, 273, 274, 547, 2185, 4369, 4370, 20011};
    for (size_t c = 0; c < sizeof counts / sizeof *counts; c++) {
        const int count = counts[c];
        note("with %d records", count);
        sent_record *out = allocate(count * sizeof *out);
        received_record *in = allocate(count * sizeof *in);
        memset(in, '-', count * sizeof *in);
        for (int i = 0; i < count; i++) {
            out[i].number = i + rank;
            out[i].weight = i * 0.5;
            fill_pattern(out[i].name, 3, i);
        }
        exchange(out, count, sent, in, count, received, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++) {
            EXPECT_EQUAL(in[i].number, i + (rank + size - 1) % size);
            EXPECT(in[i].weight == i * 0.5 && has_pattern(in[i].name, 3, i));
            EXPECT(memcmp(in[i].between, "---------", 9) == 0);
        }
    }
    MPI_Type_free(&sent);
    MPI_Type_free(&received);
}

static void expect_sent(const int *from, MPI_Datatype type, const int expected[8])
{
    int in[8];
    exchange(from, 1, type, in, 8, MPI_INT, MPI_STATUS_IGNORE);
    EXPECT(memcmp(in, expected, sizeof in) == 0);
    MPI_Type_free(&type);
}

static void shrunk_extents_overlap(void)
{
    MPI_Datatype four;
    MPI_Datatype shrunk;
    MPI_Datatype two;
    MPI_Type_contiguous(4, MPI_INT, &four);
    MPI_Type_create_resized(four, 0, 4, &shrunk);
    MPI_Type_contiguous(2, shrunk, &two);
    MPI_Type_free(&four);
    MPI_Type_free(&shrunk);
    expect_sent((int[]){0, 1, 2, 3, 4, 5, 6, 7}, committed(two), (int[]){0, 1, 2, 3, 1, 2, 3, 4});
}

static void negative_strides_run_backwards(void)
{
    const int values[] = {0, 1, 2, 3, 4, 5, 6, 7};
    MPI_Datatype backwards;
    MPI_Aint lb;
    MPI_Aint extent;
    MPI_Type_vector(8, 1, -1, MPI_INT, &backwards);
    MPI_Type_get_extent(backwards, &lb, &extent);
    EXPECT(lb == -28 && extent == 32);
    expect_sent(&values[7], committed(backwards), (int[]){7, 6, 5, 4, 3, 2, 1, 0});
}

static void absolute_addresses_start_at_the_bottom(void)
{
    int *high = allocate(5 * sizeof(int));
    const int low[] = {1, 2, 3};
    memcpy(high, (int[]){4, 5, 6, 7, 8}, 5 * sizeof(int));
    MPI_Aint addresses[2];
    MPI_Get_address(low, &addresses[0]);
    MPI_Get_address(high, &addresses[1]);
    EXPECT(MPI_Aint_add(addresses[0], MPI_Aint_diff(addresses[1], addresses[0])) == (MPI_Aint)high);
    MPI_Datatype both;
    MPI_Type_create_hindexed(2, (int[]){3, 5}, addresses, MPI_INT, &both);
    expect_sent(MPI_BOTTOM, committed(both), (int[]){1, 2, 3, 4, 5, 6, 7, 8});
}

static void an_empty_type_moves_nothing(void)
{
    MPI_Datatype empty;
    MPI_Aint lb;
    MPI_Aint extent;
    MPI_Type_indexed(1, (int[]){0}, (int[]){3}, MPI_DOUBLE, &empty);
    MPI_Type_commit(&empty);
    MPI_Type_get_extent(empty, &lb, &extent);
    double out = 1;
    double in = 2;
    MPI_Status status;
    exchange(&out, 5, empty, &in, 5, empty, &status);
    EXPECT(lb == 0 && extent == 0 && count_of(&status, empty) == 0 && in == 2);
    MPI_Type_free(&empty);
}

static void packed_data_is_a_message_like_any_other(void)
{
    const short out[] = {1, 2, 3, 4, 5, 6};
    MPI_Datatype odds;
    MPI_Type_vector(3, 1, 2, MPI_SHORT, &odds);
    MPI_Type_commit(&odds);
    int room;
    MPI_Pack_size(2, odds, MPI_COMM_WORLD, &room);
    char *packed = allocate(room);
    int position = 0;
    MPI_Pack(out, 1, odds, packed, room, &position, MPI_COMM_WORLD);
    MPI_Pack(out + 1, 1, odds, packed, room, &position, MPI_COMM_WORLD);
    EXPECT_EQUAL(position, room);

    short in[6];
    exchange(packed, position, MPI_PACKED, in, 6, MPI_SHORT, MPI_STATUS_IGNORE);
    EXPECT(memcmp(in, (short[]){1, 3, 5, 2, 4, 6}, sizeof in) == 0);
    position = 3 * sizeof(short);
    MPI_Unpack(packed, room, &position, in, 1, odds, MPI_COMM_WORLD);
    EXPECT(memcmp(in, (short[]){2, 3, 4, 2, 6, 6}, sizeof in) == 0 && position == room);
    MPI_Type_free(&odds);
}

void run_cases(void)
{
    RUN(structs_split_across_fragments);
    RUN(shrunk_extents_overlap);
    RUN(negative_strides_run_backwards);
    RUN(absolute_addresses_start_at_the_bottom);
    RUN(an_empty_type_moves_nothing);
    RUN(packed_data_is_a_message_like_any_other);
}
