/* The modes of sending and receiving that keep or copy a buffer, in every kind of memory. */
#include "cuda/gpu.h"

#include <string.h>

static int to;
static int from;
static memory_kind kind;
static int bytes;

static void for_each_buffer(void (*check)(block out, block in))
{
    static const int lengths[] = {64, 40000, 600000};
    for (kind = HOST_MEMORY; kind < MEMORY_KINDS; kind++) {
        for (int i = 0; i < 3; i++) {
            bytes = lengths[i];
            note("kind %d, %d bytes", kind, bytes);
            const block out = patterned_block(kind, bytes, rank);
            const block in = patterned_block(kind, bytes, -1);
            check(out, in);
            free_block(out);
            free_block(in);
            release_memory();
        }
    }
}

static void refill(block target, uint64_t seed)
{
    void *pattern = allocate(target.bytes);
    fill_pattern(pattern, target.bytes, seed);
    copy_bytes(target.data, pattern, target.bytes);
}

static void buffer_and_claim(block out, block in)
{
    const block attached[] = {new_block(DEVICE_MEMORY, bytes),
                              new_block(HOST_MEMORY, bytes),
                              {.data = MPI_BUFFER_AUTOMATIC}};
    for (int i = 0; i < 3; i++) {
        MPI_Message message;
        MPI_Buffer_attach(attached[i].data, bytes);
        refill(out, 10 * i + rank);
        MPI_Bsend(out.data, bytes, MPI_BYTE, to, 0, WORLD);
        refill(out, -2);
        MPI_Mprobe(from, 0, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in.data, bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(contents(in), bytes, 10 * i + from));
        MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    }
    free_block(attached[0]);
    free_block(attached[1]);
}

static void replace_every_other_double(block out, block in)
{
    (void)in;
    MPI_Datatype type = strided_doubles(bytes / 16, 2);
    MPI_Sendrecv_replace(out.data, 1, type, to, 0, from, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    char *expected = allocate(bytes);
    char *theirs = allocate(bytes);
    fill_pattern(expected, bytes, rank);
    fill_pattern(theirs, bytes, from);
    for (int i = 0; i < bytes; i += 16) {
        memcpy(expected + i, theirs + i, 8);
    }
    EXPECT(memcmp(contents(out), expected, bytes) == 0);
}

/* Each start follows a copy that may still be on its way. */
static void cancel_and_restart(block out, block in)
{
    MPI_Request requests[2];
    MPI_Ssend_init(out.data, bytes, MPI_BYTE, to, 0, WORLD, &requests[0]);
    MPI_Recv_init(in.data, bytes, MPI_BYTE, from, 0, WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Status status;
        int cancelled;
        MPI_Start(&requests[i]);
        MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], &status);
        MPI_Test_cancelled(&status, &cancelled);
        EXPECT(cancelled);
        MPI_Barrier(WORLD);
    }
    for (int round = 1; round < 3; round++) {
        refill(out, 10 * round + rank);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT(has_pattern(contents(in), bytes, 10 * round + from));
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* The copy comes after the start, and may still be on its way when its partitions are marked. */
static void fill_and_mark(block out, block in)
{
    MPI_Request requests[2];
    MPI_Psend_init(out.data, 2, bytes / 2, MPI_BYTE, to, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in.data, 4, bytes / 4, MPI_BYTE, from, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 1; round < 3; round++) {
        MPI_Startall(2, requests);
        refill(out, 10 * round + rank);
        MPI_Pready(0, requests[0]);
        for (int arrived = false; !arrived;) {
            MPI_Parrived(requests[1], 1, &arrived);
        }
        block first_half = in;
        first_half.bytes = bytes / 2;
        EXPECT(has_pattern(contents(first_half), bytes / 2, 10 * round + from));
        MPI_Pready(1, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT(has_pattern(contents(in), bytes, 10 * round + from));
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void convert_there_and_back(block out, block in)
{
    const char *original = contents(out);
    MPI_Pack_external("external32", out.data, bytes / 8, MPI_INT64_T, in.data, bytes,
                      &(MPI_Aint){0});
    const char *packed = contents(in);
    for (int i = 0; i < bytes; i++) {
        EXPECT(packed[i] == original[i ^ 7]);
    }
    refill(out, -2);
    MPI_Unpack_external("external32", in.data, bytes, &(MPI_Aint){0}, out.data, bytes / 8,
                        MPI_INT64_T);
    EXPECT(has_pattern(contents(out), bytes, rank));
}

static void buffered_messages_are_claimed(void)
{
    for_each_buffer(buffer_and_claim);
}

static void replacing_leaves_the_gaps(void)
{
    for_each_buffer(replace_every_other_double);
}

static void persistent_requests_outlast_a_cancel(void)
{
    for_each_buffer(cancel_and_restart);
}

static void partitions_arrive_one_by_one(void)
{
    for_each_buffer(fill_and_mark);
}

static void external32_is_the_same_everywhere(void)
{
    for_each_buffer(convert_there_and_back);
}

void run_cases(void)
{
    to = (rank + 1) % size;
    from = previous_rank();
    use_device(rank);
    RUN(buffered_messages_are_claimed);
    RUN(replacing_leaves_the_gaps);
    RUN(persistent_requests_outlast_a_cancel);
    RUN(partitions_arrive_one_by_one);
    RUN(external32_is_the_same_everywhere);
}
