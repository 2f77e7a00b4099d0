/* Senders that would run ahead for ever, if nothing held them back. */
#include "strain/usage.h"
#include "support/length.h"
#include "support/ranks.h"

#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum {
    KIB = 1024,
    MOST_KIB = 100 * KIB,
    CREDIT_KIB = 8 * KIB,
    SLACK_KIB = 10 * KIB,  /* the transport's own buffers */
    ENVELOPE_BYTES = 2048, /* at either end, with UCX's own, for a send that is left under way */
    TAG_DATA = 1,
    TAG_LAST,
};

static long kib_at_start;
static int words[16 * KIB];

static void begin(void)
{
    reset_peak();
    kib_at_start = status_of("VmRSS:");
    MPI_Barrier(WORLD);
}

static long report_growth(const char *name, int count)
{
    long kib[] = {status_of("VmHWM:"), status_of("VmHWM:") - kib_at_start};
    EXPECT(kib[0] > 0);
    MPI_Allreduce(MPI_IN_PLACE, kib, 2, MPI_LONG, MPI_MAX, WORLD);
    if (rank == 0) {
        printf("%d %s: peak %ld MiB, grown by %ld KiB\n", count, name, kib[0] / KIB, kib[1]);
    }
    return kib[1];
}

static void expect_bounded(const char *name, int count, int senders)
{
    EXPECT(report_growth(name, count) < senders * CREDIT_KIB * 3 / 2 + SLACK_KIB);
    EXPECT(status_of("VmHWM:") < MOST_KIB);
}

/* Tests a request for as long as messages pile up. It must not complete. */
static void stay_busy(MPI_Request *other)
{
    const double patience = quick_or_long(30, 1000) / 1000.0;
    for (long held = -1; held != heap_bytes();) {
        held = heap_bytes();
        for (const double end = MPI_Wtime() + patience; MPI_Wtime() < end;) {
            int complete;
            MPI_Test(other, &complete, MPI_STATUS_IGNORE);
            EXPECT(!complete);
        }
    }
}

/* Every rank calls this for each number in turn. Rank 0 receives, from ranks 1 to `senders`. */
typedef void step(int number, int length, int senders);

static void flood(const char *name, step *take, int count, int length, int senders)
{
    begin();
    if (rank == 0) {
        MPI_Request last;
        MPI_Irecv(NULL, 0, MPI_INT, senders, TAG_LAST, WORLD, &last);
        stay_busy(&last);
        for (int number = 0; number < count; number++) {
            take(number, length, senders);
        }
        MPI_Wait(&last, MPI_STATUS_IGNORE);
    } else if (rank <= senders) {
        for (int number = 0; number < count; number++) {
            take(number, length, senders);
        }
        MPI_Send(NULL, 0, MPI_INT, rank == senders ? 0 : MPI_PROC_NULL, TAG_LAST, WORLD);
    }
    expect_bounded(name, count, senders);
}

static void stamp(int number, int length)
{
    for (int i = 0; i < length; i++) {
        words[i] = number + i;
    }
}

static void expect_stamp(int number, int length, int times)
{
    bool same = true;
    for (int i = 0; i < length; i++) {
        same &= words[i] == times * (number + i);
    }
    EXPECT(same);
}

static void receive_from_each(int number, int length, int senders)
{
    for (int sender = 1; sender <= senders; sender++) {
        MPI_Status status;
        MPI_Recv(words, length, MPI_INT, sender, MPI_ANY_TAG, WORLD, &status);
        EXPECT_EQUAL(status.MPI_TAG, TAG_LAST + 1 + number);
        expect_stamp(number, length, 1);
    }
}

static void send(int number, int length, int senders)
{
    if (rank == 0) {
        receive_from_each(number, length, senders);
        return;
    }
    stamp(number, length);
    MPI_Send(words, length, MPI_INT, 0, TAG_LAST + 1 + number, WORLD);
}

static void send_in_each_mode(int number, int length, int senders)
{
    if (rank == 0) {
        receive_from_each(number, length, senders);
        return;
    }
    const int tag = TAG_LAST + 1 + number;
    MPI_Request request = MPI_REQUEST_NULL;
    stamp(number, length);
    if (number % 10000 == 9999) {
        MPI_Ssend(words, length, MPI_INT, 0, tag, WORLD);
    } else if (number % 2) {
        MPI_Isend(words, length, MPI_INT, 0, tag, WORLD, &request);
    } else {
        MPI_Sendrecv(words, length, MPI_INT, 0, tag, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                     MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void broadcast(int number, int length, int senders)
{
    stamp(rank == senders ? number : -1, length);
    MPI_Bcast(words, length, MPI_INT, senders, WORLD);
    expect_stamp(number, length, 1);
}

static void reduce(int number, int length, int senders)
{
    MPI_Request request;
    stamp(number, length);
    MPI_Ireduce(rank == 0 ? MPI_IN_PLACE : words, words, length, MPI_INT, MPI_SUM, 0, WORLD,
                &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_stamp(number, length, rank == 0 ? senders + 1 : 1);
}

static MPI_Request partitioned;

static void send_partitions(int number, int length, int senders)
{
    stamp(rank == senders ? number : -1, length);
    MPI_Start(&partitioned);
    if (rank == senders) {
        MPI_Pready_range(0, 1, partitioned);
    }
    MPI_Wait(&partitioned, MPI_STATUS_IGNORE);
    expect_stamp(number, length, 1);
}

static int messages(void)
{
    return quick_or_long(30000, 1000000);
}

static void one_sender_is_slowed(void)
{
    flood("sends of 1 KiB", send, messages(), KIB / sizeof(int), 1);
    flood("empty sends", send, quick_or_long(100000, 3000000), 0, 1);
    flood("sends of 60 KiB", send, messages() / 30, 60 * KIB / sizeof(int), 1);
    flood("sends in mixed modes", send_in_each_mode, messages(), KIB / sizeof(int), 1);
}

static void many_senders_are_slowed(void)
{
    flood("sends from each rank", send, messages(), KIB / sizeof(int), size - 1);
}

static void collectives_do_not_run_ahead(void)
{
    flood("broadcasts", broadcast, messages(), KIB / sizeof(int), size - 1);
    flood("reductions", reduce, messages(), KIB / sizeof(int), size - 1);
}

static void partitions_do_not_run_ahead(void)
{
    const int each = 4 * KIB / sizeof(int);
    if (rank == 0) {
        MPI_Precv_init(words, 2, each, MPI_INT, 1, TAG_DATA, WORLD, MPI_INFO_NULL, &partitioned);
    } else if (rank == 1) {
        MPI_Psend_init(words, 2, each, MPI_INT, 0, TAG_DATA, WORLD, MPI_INFO_NULL, &partitioned);
    }
    flood("partitioned sends", send_partitions, messages() / 8, 2 * each, 1);
    if (rank <= 1) {
        MPI_Request_free(&partitioned);
    }
}

/* Nothing may slow this sender, so it costs an envelope a message, and never the data. */
static void pile_up(const char *name, int count, int length)
{
    MPI_Request *requests = memset(allocate(count * sizeof *requests), 0, count * sizeof *requests);
    stamp(rank, length);
    begin();
    if (rank == 1) {
        for (int i = 0; i < count; i++) {
            (i % 4 ? MPI_Isend : MPI_Issend)(words, length, MPI_INT, 0, TAG_LAST + 1 + i, WORLD,
                                             &requests[i]);
        }
        MPI_Send(words, length, MPI_INT, 0, TAG_LAST, WORLD);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 0) {
        MPI_Recv(words, length, MPI_INT, 1, TAG_LAST, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++) {
            MPI_Status status;
            MPI_Recv(words, length, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
            EXPECT_EQUAL(status.MPI_TAG, TAG_LAST + 1 + i);
        }
        expect_stamp(1, length, 1);
    }
    EXPECT(report_growth(name, count) < CREDIT_KIB + SLACK_KIB + count / KIB * ENVELOPE_BYTES);
}

static void a_later_message_passes_any_number_of_sends(void)
{
    pile_up("pending sends of 4 KiB", messages() / 3, 4 * KIB / sizeof(int));
    pile_up("pending sends of 64 KiB", messages() / 10, 64 * KIB / sizeof(int));
}

/* The program makes no call that waits or tests. */
static void freed_requests_are_finished_along_the_way(void)
{
    const long before = heap_bytes();
    for (int i = 0; i < messages(); i++) {
        MPI_Request requests[2];
        MPI_Issend(NULL, 0, MPI_INT, rank, TAG_DATA, WORLD, &requests[0]);
        MPI_Irecv(NULL, 0, MPI_INT, rank, TAG_DATA, WORLD, &requests[1]);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
    EXPECT(heap_bytes() < before + KIB * KIB);
}

/* One epoch of very many accesses, whose target is at first outside MPI. */
static void access_window(const char *name, int kind)
{
    enum {
        LENGTH = 64
    };
    const int count = quick_or_long(20000, 1000000);
    int *memory = memset(allocate(LENGTH * sizeof(int)), 0, LENGTH * sizeof(int));
    MPI_Win win;
    MPI_Win_create(memory, LENGTH * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &win);
    stamp(1, LENGTH);
    begin();
    MPI_Win_fence(0, win);
    usleep(rank == 0 ? 1000 * quick_or_long(30, 1000) : 0);
    for (int i = 0; i < count && rank > 0; i++) {
        if (kind == 0) {
            MPI_Accumulate(words, LENGTH, MPI_INT, 0, 0, LENGTH, MPI_INT, MPI_SUM, win);
        } else if (kind == 1) {
            MPI_Put(words, 1, MPI_INT, 0, rank, 1, MPI_INT, win);
        } else {
            MPI_Get(words, 1, MPI_INT, 0, rank, 1, MPI_INT, win);
        }
    }
    MPI_Win_fence(0, win);
    if (rank == 0) {
        EXPECT_EQUAL(memory[1], kind == 0 ? 2 * count * (size - 1) : kind == 1);
    } else {
        EXPECT_EQUAL(words[0], kind != 2);
    }
    expect_bounded(name, count, size - 1);
    MPI_Win_free(&win);
}

static void accesses_to_a_window_are_slowed(void)
{
    access_window("accumulates", 0);
    access_window("puts", 1);
    access_window("gets", 2);
}

void run_cases(void)
{
    RUN(one_sender_is_slowed);
    RUN(many_senders_are_slowed);
    RUN(collectives_do_not_run_ahead);
    RUN(partitions_do_not_run_ahead);
    RUN(freed_requests_are_finished_along_the_way);
    RUN(accesses_to_a_window_are_slowed);
    RUN(a_later_message_passes_any_number_of_sends);
}
