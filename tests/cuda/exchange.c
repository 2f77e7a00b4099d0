/* Messages between every two kinds of memory, round a ring of any number of ranks. */
#include "cuda/gpu.h"

#include <string.h>

static void every_allocator_reaches_every_other(void)
{
    const size_t lengths[] = {16, 1, 16385, 300007};
    for (int pair = 0; pair < MEMORY_KINDS * MEMORY_KINDS; pair++) {
        for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
            note("with %zu bytes, in pair %d", lengths[i], pair);
            expect_passed_on(pair / MEMORY_KINDS, pair % MEMORY_KINDS, lengths[i]);
        }
        release_memory();
    }
}

static void every_allocator_sends_and_receives_many_segments(void)
{
    for (memory_kind kind = HOST_MEMORY; kind < MEMORY_KINDS; kind++) {
        note("with kind %d", kind);
        expect_passed_on(kind, DEVICE_MEMORY, 4 << 20);
        expect_passed_on(DEVICE_MEMORY, kind, (3 << 20) + 1);
        release_memory();
    }
}

static void expect_strided(memory_kind from, int from_stride, memory_kind to, int to_stride,
                           int count)
{
    note("from kind %d by %d to kind %d by %d, %d doubles", from, from_stride, to, to_stride,
         count);
    const block out = patterned_block(from, count * from_stride * sizeof(double), rank);
    const block in = patterned_block(to, count * to_stride * sizeof(double), size);
    MPI_Datatype sent = strided_doubles(count, from_stride);
    MPI_Datatype received = strided_doubles(count, to_stride);
    MPI_Sendrecv(out.data, 1, sent, (rank + 1) % size, 0, in.data, 1, received, previous_rank(), 0,
                 WORLD, MPI_STATUS_IGNORE);

    uint64_t *source = allocate(out.bytes);
    uint64_t *expected = allocate(in.bytes);
    fill_pattern(source, out.bytes, previous_rank());
    fill_pattern(expected, in.bytes, size);
    for (int i = 0; i < count; i++) {
        expected[i * to_stride] = source[i * from_stride];
    }
    EXPECT(memcmp(contents(in), expected, in.bytes) == 0);
    MPI_Type_free(&sent);
    MPI_Type_free(&received);
    free_block(out);
    free_block(in);
    release_memory();
}

static void strided_data_leaves_its_gaps_alone(void)
{
    for (int pair = 0; pair < MEMORY_KINDS * MEMORY_KINDS; pair++) {
        for (int shape = 0; shape < 6; shape++) {
            const int strides[] = {2, 1, 3, 2};
            expect_strided(pair / MEMORY_KINDS, strides[shape % 3], pair % MEMORY_KINDS,
                           strides[shape % 3 + 1], shape < 3 ? 5 : 9001);
        }
    }
    expect_strided(DEVICE_MEMORY, 8, DEVICE_MEMORY, 8, 65536);
    expect_strided(MAPPED_MEMORY, 2, POOL_MEMORY, 3, 300001);
}

static void truncation_fills_the_buffer_and_no_more(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 2 * MEMORY_KINDS; i++) {
        const int length = i % 2 ? 200000 : 100;
        const int room = length / 2 + 1;
        const block out = patterned_block(DEVICE_MEMORY, length, 1);
        const block in = patterned_block(i / 2, length, 2);
        const char *before = contents(in);
        EXPECT_ERROR(MPI_Sendrecv(out.data, length, MPI_BYTE, (rank + 1) % size, 0, in.data, room,
                                  MPI_BYTE, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE),
                     MPI_ERR_TRUNCATE, "");
        const char *after = contents(in);
        EXPECT(has_pattern(after, room, 1) &&
               memcmp(after + room, before + room, length - room) == 0);
        free_block(out);
        free_block(in);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* The same blocks serve again, so that it is not enough to wait when they are first seen. */
static void a_blocking_copy_may_still_be_in_flight(void)
{
    for (int i = 2 * MANAGED_MEMORY; i < 2 * MEMORY_KINDS; i++) {
        const int length = i % 2 ? 100000 : 64;
        const block out = new_block(i / 2, length);
        const block in = new_block(i / 2, length);
        for (int round = 0; round < 4; round++) {
            note("with kind %d and %d bytes, in round %d", i / 2, length, round);
            const block source =
                patterned_block(round % 2 ? DEVICE_MEMORY : HOST_MEMORY, length, round);
            copy_bytes(in.data, contents(out), length); /* which must not land on the message */
            copy_bytes(out.data, source.data, length);
            pass_on(out.data, in.data, length, MPI_BYTE);
            EXPECT(has_pattern(contents(in), length, round));
            free_block(source);
        }
        free_block(out);
        free_block(in);
    }
}

static void a_persistent_send_reads_what_was_copied_before_its_start(void)
{
    for (int i = 2 * MANAGED_MEMORY; i < 2 * MEMORY_KINDS; i++) {
        const int length = i % 2 ? 100000 : 64;
        const block out = new_block(i / 2, length);
        const block in = new_block(i / 2, length);
        char *pattern = allocate(length);
        MPI_Request requests[2];
        MPI_Send_init(out.data, length, MPI_BYTE, (rank + 1) % size, 0, WORLD, &requests[0]);
        MPI_Recv_init(in.data, length, MPI_BYTE, previous_rank(), 0, WORLD, &requests[1]);
        for (int round = 0; round < 3; round++) {
            note("with kind %d and %d bytes, in round %d", i / 2, length, round);
            fill_pattern(pattern, length, round);
            copy_bytes(out.data, pattern, length);
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            EXPECT(has_pattern(contents(in), length, round));
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
        free_block(out);
        free_block(in);
    }
}

static void packing_works_between_all_kinds(void)
{
    for (int i = 0; i < 2 * MEMORY_KINDS * MEMORY_KINDS; i++) {
        const int count = i % 2 ? 9001 : 3;
        const int room = 1 + count * (int)sizeof(double);
        note("in trial %d", i);
        const block spread = patterned_block(i / 2 / MEMORY_KINDS, 2 * count * sizeof(double), i);
        const block packed = new_block(i / 2 % MEMORY_KINDS, room);
        const uint64_t *before = contents(spread);
        MPI_Datatype evens = strided_doubles(count, 2);
        int position = 1;
        MPI_Pack(spread.data, 1, evens, packed.data, room, &position, WORLD);
        position = 1;
        MPI_Unpack(packed.data, room, &position, spread.data + sizeof(double), 1, evens, WORLD);
        const uint64_t *after = contents(spread);
        for (int j = 0; j < 2 * count; j++) {
            EXPECT(after[j] == before[j / 2 * 2]);
        }
        MPI_Type_free(&evens);
        free_block(spread);
        free_block(packed);
    }
}

void run_cases(void)
{
    use_device(rank / 2);
    RUN(every_allocator_reaches_every_other);
    RUN(every_allocator_sends_and_receives_many_segments);
    RUN(strided_data_leaves_its_gaps_alone);
    RUN(truncation_fills_the_buffer_and_no_more);
    RUN(a_blocking_copy_may_still_be_in_flight);
    RUN(a_persistent_send_reads_what_was_copied_before_its_start);
    RUN(packing_works_between_all_kinds);
}
