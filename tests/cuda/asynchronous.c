/* Weft does not wait for the device in nonblocking calls, and sleeps beside one that is busy. */
#include "cuda/driver/stand_in.h"
#include "cuda/gpu.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_NAPS = 20000 /* of a millisecond */
};

static size_t waits_for_device(void)
{
    return stand_in_calls("cuEventSynchronize") + stand_in_calls("cuStreamSynchronize");
}

/* Weft waits once for the copies that the program may have made to a new allocation. */
static block known_block(size_t bytes, uint64_t seed)
{
    const block made = patterned_block(DEVICE_MEMORY, bytes, seed);
    MPI_Sendrecv(made.data, 1, MPI_BYTE, 0, 0, allocate(1), 1, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    return made;
}

static void start_passing_on(const void *out, void *in, int count, MPI_Datatype type,
                             MPI_Request both[2])
{
    MPI_Irecv(in, count, type, previous_rank(), 0, WORLD, &both[0]);
    MPI_Isend(out, count, type, (rank + 1) % size, 0, WORLD, &both[1]);
}

static void messages_never_wait_for_the_device(void)
{
    for (int count = 1; count <= 50000; count *= 223) {
        for (int stride = 1; stride <= 2; stride++) {
            note("with %d doubles by %d", count, stride);
            const block out = known_block(count * stride * sizeof(double), rank);
            const block in = known_block(out.bytes, 99);
            MPI_Datatype type = strided_doubles(count, stride);
            const size_t before = waits_for_device();
            MPI_Request both[2];
            start_passing_on(out.data, in.data, 1, type, both);
            MPI_Type_free(&type);
            MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
            EXPECT_EQUAL(waits_for_device(), before);

            uint64_t *expected = allocate(out.bytes);
            const uint64_t *arrived = contents(in);
            fill_pattern(expected, out.bytes, previous_rank());
            for (int i = 0; i < count; i++) {
                EXPECT(arrived[i * stride] == expected[i * stride]);
            }
        }
    }
}

static void the_steps_of_a_collective_never_wait_for_the_device(void)
{
    for (int count = 10; count <= 100000; count *= 100) {
        note("with %d", count);
        const block out = known_block(count * sizeof(int), rank);
        const block in = known_block(out.bytes, 99);
        unsigned *expected = allocate(out.bytes);
        MPI_Allreduce(contents(out), expected, count, MPI_UNSIGNED, MPI_SUM, WORLD);
        const size_t before = waits_for_device();
        MPI_Request request;
        MPI_Iallreduce(out.data, in.data, count, MPI_UNSIGNED, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(waits_for_device(), before);
        EXPECT(memcmp(contents(in), expected, in.bytes) == 0);
    }
}

static void a_send_that_is_being_copied_keeps_its_place_and_can_be_cancelled(void)
{
    const block first = known_block(64, 1);
    const block cancelled = known_block(64, 2);
    char *last = allocate(64);
    fill_pattern(last, 64, 3);
    const int next = (rank + 1) % size;
    MPI_Request sends[3];
    stand_in_set_busy(true);
    MPI_Isend(first.data, 64, MPI_BYTE, next, 0, WORLD, &sends[0]);
    MPI_Isend(cancelled.data, 64, MPI_BYTE, next, 0, WORLD, &sends[1]);
    MPI_Isend(last, 64, MPI_BYTE, next, 0, WORLD, &sends[2]);
    MPI_Cancel(&sends[1]);
    stand_in_set_busy(false);
    for (int seed = 1; seed <= 3; seed += 2) {
        char in[64];
        MPI_Recv(in, 64, MPI_BYTE, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(in, 64, seed));
    }
    MPI_Status statuses[3];
    int was_cancelled;
    MPI_Waitall(3, sends, statuses);
    MPI_Test_cancelled(&statuses[1], &was_cancelled);
    EXPECT(was_cancelled);
}

static void *free_the_device_for_a_sleeper(void *has_slept)
{
    for (int nap = 0; nap < MOST_NAPS && stand_in_count().host_functions_queued == 0; nap++) {
        usleep(1000);
    }
    *(bool *)has_slept = stand_in_count().host_functions_queued > 0;
    stand_in_set_busy(false);
    return NULL;
}

static void a_sleeper_asks_the_device_to_wake_it(void)
{
    const block out = known_block(100, rank);
    char in[100];
    MPI_Request both[2];
    bool has_slept;
    pthread_t thread;
    stand_in_set_busy(true);
    start_passing_on(out.data, in, 100, MPI_BYTE, both);
    pthread_create(&thread, NULL, free_the_device_for_a_sleeper, &has_slept);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    pthread_join(thread, NULL);
    EXPECT(has_slept);
    EXPECT(has_pattern(in, 100, previous_rank()));
}

/* A program may not read a buffer that is in use. This one does, so that it need not call MPI. */
__attribute__((no_sanitize("thread"))) static void await_byte(const volatile char *byte, char value)
{
    for (int nap = 0; *byte != value; nap++) {
        EXPECT(nap < MOST_NAPS);
        usleep(1000);
    }
}

/* The data is long enough to need pinned memory that Weft has yet to allocate. */
static void data_moves_in_the_background_and_breaks_no_capture(void)
{
    const block out = known_block(3 << 20, rank);
    char *in = allocate(out.bytes);
    char *expected = allocate(out.bytes);
    fill_pattern(expected, out.bytes, previous_rank());
    const size_t last = out.bytes - 1;
    in[last] = (char)~expected[last];
    MPI_Request both[2];
    stand_in_set_capturing(true);
    start_passing_on(out.data, in, (int)out.bytes, MPI_BYTE, both);
    await_byte(&in[last], expected[last]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    stand_in_set_capturing(false);
    EXPECT_EQUAL(stand_in_count().broken_captures, 0);
    EXPECT(has_pattern(in, out.bytes, previous_rank()));

    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT_EQUAL(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

void run_cases(void)
{
    use_device(0);
    RUN(messages_never_wait_for_the_device);
    RUN(the_steps_of_a_collective_never_wait_for_the_device);
    RUN(a_send_that_is_being_copied_keeps_its_place_and_can_be_cancelled);
    RUN(a_sleeper_asks_the_device_to_wake_it);
    RUN(data_moves_in_the_background_and_breaks_no_capture);
}
