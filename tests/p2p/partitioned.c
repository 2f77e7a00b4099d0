/* Partitioned messages. Each rank sends to the next, and receives from the one before. */
#include "support/ranks.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#define WORLD MPI_COMM_WORLD
#define NO_INFO MPI_INFO_NULL

enum {
    THREADS = 4,
    LONG = 100000,
};

int thread_level = MPI_THREAD_MULTIPLE;

static int to;
static int from;

static MPI_Request new_send(const int *data, int partitions, int count, int tag)
{
    MPI_Request request;
    MPI_Psend_init(data, partitions, count, MPI_INT, to, tag, WORLD, NO_INFO, &request);
    return request;
}

static MPI_Request new_receive(int *data, int partitions, int count, int tag)
{
    MPI_Request request;
    MPI_Precv_init(data, partitions, count, MPI_INT, from, tag, WORLD, NO_INFO, &request);
    return request;
}

static void free_all(int count, MPI_Request *requests)
{
    for (int i = 0; i < count; i++) {
        EXPECT_EQUAL(MPI_Request_free(&requests[i]), MPI_SUCCESS);
    }
}

static bool has_arrived(MPI_Request receive, int partition)
{
    int flag;
    EXPECT_EQUAL(MPI_Parrived(receive, partition, &flag), MPI_SUCCESS);
    return flag;
}

static void await(MPI_Request receive, int partition)
{
    while (!has_arrived(receive, partition)) {
    }
}

static int value_of(int sender, int round, int index)
{
    return (index * size + sender) * 4 + round;
}

/* Every rank has the same shape, and marks its partitions in the same order. */
typedef struct {
    int sent_partitions;
    int received_partitions;
    int total;
    int stride; /* of the receiver's integers */
    int *out;
    int *in;
    bool *marked;
    MPI_Request requests[2];
} exchange;

/* A partition arrives exactly when all that it overlaps have been marked. */
static void compare_with_model(const exchange *both, int round)
{
    const int count = both->total / both->received_partitions;
    for (int partition = 0; partition < both->received_partitions; partition++) {
        bool due = true;
        for (int i = partition * count; i < (partition + 1) * count; i++) {
            due &= both->marked[i / (both->total / both->sent_partitions)];
        }
        if (!due) {
            EXPECT(!has_arrived(both->requests[1], partition));
            continue;
        }
        await(both->requests[1], partition);
        for (int i = partition * count; i < (partition + 1) * count; i++) {
            EXPECT_EQUAL(both->in[(size_t)i * both->stride], value_of(from, round, i));
        }
    }
}

/* Fills and marks about half of the partitions, or else all that are left. */
static void mark_some(exchange *both, int round, bool all, uint64_t *seed)
{
    const int count = both->total / both->sent_partitions;
    int *list = allocate(both->sent_partitions * sizeof *list);
    int length = 0;
    for (int partition = both->sent_partitions - 1; partition >= 0; partition--) {
        if (both->marked[partition] || (!all && random_between(seed, 0, 1))) {
            continue;
        }
        both->marked[partition] = true;
        for (int i = partition * count; i < (partition + 1) * count; i++) {
            both->out[i] = value_of(rank, round, i);
        }
        if (random_between(seed, 0, 1)) {
            MPI_Pready(partition, both->requests[0]);
        } else {
            list[length++] = partition;
        }
    }
    MPI_Pready_list(length, list, both->requests[0]);
}

static void play_round(exchange *both, int round, uint64_t *seed)
{
    MPI_Status statuses[2];
    memset(both->marked, false, both->sent_partitions);
    MPI_Startall(2, both->requests);
    mark_some(both, round, false, seed);
    compare_with_model(both, round);
    MPI_Barrier(WORLD);
    mark_some(both, round, true, seed);
    compare_with_model(both, round);
    MPI_Waitall(2, both->requests, statuses);
    EXPECT(statuses[1].MPI_SOURCE == from && statuses[1].MPI_TAG == INT_MAX);
    EXPECT_EQUAL(count_of(&statuses[1], MPI_INT), both->total);
}

static void partitions_arrive_as_they_are_marked_however_each_side_cuts(void)
{
    uint64_t seed = 11;
    for (int trial = 0; trial < 24; trial++) {
        exchange both = {.sent_partitions = (int)random_between(&seed, 1, 9)};
        both.received_partitions = (int)random_between(&seed, 1, 9);
        both.stride = (int)random_between(&seed, 1, 2);
        const int unit = trial % 4 == 0 ? LONG / both.received_partitions / 3 : 1 + trial;
        both.total = both.sent_partitions * both.received_partitions * unit;
        note("trial %d", trial);
        both.out = allocate(both.total * sizeof(int));
        both.in = allocate(both.total * sizeof(int) * both.stride);
        both.marked = allocate(both.sent_partitions);
        both.requests[0] =
            new_send(both.out, both.sent_partitions, both.received_partitions * unit, INT_MAX);
        MPI_Datatype spaced;
        MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint)sizeof(int) * both.stride, &spaced);
        MPI_Type_commit(&spaced);
        MPI_Precv_init_c(both.in, both.received_partitions, (MPI_Count)both.sent_partitions * unit,
                         spaced, from, INT_MAX, WORLD, NO_INFO, &both.requests[1]);
        MPI_Type_free(&spaced);
        for (int round = 0; round < 2; round++) {
            play_round(&both, round, &seed);
        }
        free_all(2, both.requests);
        release_memory();
    }
}

/* The first pair is freed before it is used, and still takes its turn. */
static void they_match_in_the_order_of_making_and_only_each_other(void)
{
    static const int tags[] = {5, 5, 5, 5 + (1 << 28)};
    const int out[] = {0, 1, 2, 3};
    int in[] = {-1, -1, -1, -1};
    MPI_Request sends[4];
    MPI_Request receives[4];
    for (int i = 0; i < 4; i++) {
        sends[i] = new_send(&out[i], 1, 1, tags[i]);
    }
    MPI_Request_free(&sends[0]);
    for (int i = 3; i > 0; i--) {
        MPI_Start(&sends[i]);
        MPI_Pready(0, sends[i]);
    }
    MPI_Barrier(WORLD);
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    EXPECT(!found);
    for (int made = 0; made < 4; made++) {
        const int i = (made + 3) % 4;
        receives[i] = new_receive(&in[i], 1, 1, tags[i]);
    }
    MPI_Request_free(&receives[0]);
    MPI_Startall(3, receives + 1);
    MPI_Waitall(4, receives, MPI_STATUSES_IGNORE);
    MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
    EXPECT(in[0] == -1 && in[1] == 1 && in[2] == 2 && in[3] == 3);
    free_all(3, sends + 1);
    free_all(3, receives + 1);
}

static void a_sender_may_be_rounds_ahead(void)
{
    int out[2] = {0};
    int in[2];
    MPI_Request requests[] = {new_send(out, 2, 1, 0), new_receive(in, 1, 2, 0)};
    for (int round = 0; round < 3; round++) {
        MPI_Start(&requests[0]);
        out[0] = out[1] = round;
        MPI_Pready_range(0, 1, requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    for (int round = 0; round < 3; round++) {
        MPI_Start(&requests[1]);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        EXPECT(in[0] == round && in[1] == round);
    }
    free_all(2, requests);
}

typedef struct {
    exchange *both;
    int partition;
    int round;
} share;

static void *send_and_await_a_share(void *argument)
{
    const share *own = argument;
    const int first = own->partition * LONG;
    for (int i = first; i < first + LONG; i++) {
        own->both->out[i] = value_of(rank, own->round, i);
    }
    MPI_Pready(own->partition, own->both->requests[0]);
    await(own->both->requests[1], own->partition);
    for (int i = first; i < first + LONG; i++) {
        EXPECT_EQUAL(own->both->in[i], value_of(from, own->round, i));
    }
    return NULL;
}

static void threads_mark_and_look_while_another_waits(void)
{
    exchange both = {.out = allocate(sizeof(int[THREADS][LONG])),
                     .in = allocate(sizeof(int[THREADS][LONG]))};
    both.requests[0] = new_send(both.out, THREADS, LONG, 0);
    both.requests[1] = new_receive(both.in, THREADS, LONG, 0);
    for (int round = 0; round < 3; round++) {
        pthread_t threads[THREADS];
        share shares[THREADS];
        MPI_Startall(2, both.requests);
        for (int i = 0; i < THREADS; i++) {
            shares[i] = (share){&both, i, round};
            pthread_create(&threads[i], NULL, send_and_await_a_share, &shares[i]);
        }
        MPI_Waitall(2, both.requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < THREADS; i++) {
            pthread_join(threads[i], NULL);
        }
    }
    free_all(2, both.requests);
}

/* Sends two partitions of `count` to two of `room`, and returns the receive's error. */
static int pass_two(int count, int room, int *in, MPI_Status *status)
{
    static const int out[] = {1, 2, 3, 4};
    MPI_Request requests[] = {new_send(out, 2, count, 0), new_receive(in, 2, room, 0)};
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    for (int flag = false; !flag;) {
        MPI_Parrived(requests[1], 1, &flag);
    }
    const int error = MPI_Wait(&requests[1], status);
    EXPECT_EQUAL(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_SUCCESS);
    free_all(2, requests);
    return error;
}

static void the_sizes_may_be_zero_or_differ(void)
{
    MPI_Status status;
    int in[4] = {0};
    EXPECT_EQUAL(pass_two(0, 0, NULL, &status), MPI_SUCCESS);
    EXPECT_EQUAL(count_of(&status, MPI_INT), 0);
    EXPECT_EQUAL(pass_two(1, 2, in, &status), MPI_SUCCESS);
    EXPECT(count_of(&status, MPI_INT) == 2 && in[1] == 2 && in[2] == 0);
    EXPECT_EQUAL(class_of(pass_two(2, 1, in, &status)), MPI_ERR_TRUNCATE);
    EXPECT(in[2] == 0 && in[3] == 0);
}

/* Gives the class of the receive's error. The memory is large, but little of it is touched. */
static int pass_bytes(MPI_Count sent, MPI_Count room, MPI_Status *status)
{
    const size_t bytes = sent + room;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(memory != MAP_FAILED);
    MPI_Request requests[2];
    MPI_Psend_init(memory, 1, sent, MPI_BYTE, to, 0, WORLD, NO_INFO, &requests[0]);
    MPI_Precv_init(memory + sent, 1, room, MPI_BYTE, from, 0, WORLD, NO_INFO, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    const int error = MPI_Wait(&requests[1], status);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    free_all(2, requests);
    munmap(memory, bytes);
    return class_of(error);
}

static void a_count_keeps_all_of_its_64_bits(void)
{
    const MPI_Count beyond = (1LL << 32) + 8;
    MPI_Status status;
    EXPECT_EQUAL(pass_bytes(beyond, 16, &status), MPI_ERR_TRUNCATE);
    EXPECT_EQUAL(pass_bytes(16, beyond, &status), MPI_SUCCESS);
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), 16);
}

static void nobody_is_a_peer(void)
{
    int value = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Psend_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_INFO, &requests[0]);
    MPI_Precv_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_INFO, &requests[1]);
    EXPECT(has_arrived(requests[1], 0) && has_arrived(MPI_REQUEST_NULL, 0));
    MPI_Startall(2, requests);
    EXPECT(has_arrived(requests[1], 0));
    MPI_Pready(0, requests[0]);
    MPI_Waitall(2, requests, statuses);
    EXPECT(statuses[1].MPI_SOURCE == MPI_PROC_NULL && count_of(&statuses[1], MPI_INT) == 0);
    free_all(2, requests);
}

static void wrong_arguments_change_nothing(void)
{
    const int out[] = {7, 8, 9};
    int in[3];
    MPI_Request none;
    EXPECT_ERROR(MPI_Psend_init(out, 0, 1, MPI_INT, to, 0, WORLD, NO_INFO, &none), MPI_ERR_ARG,
                 "partitions is 0");
    EXPECT_ERROR(MPI_Psend_init_c(out, INT_MAX, 1LL << 40, MPI_INT, to, 0, WORLD, NO_INFO, &none),
                 MPI_ERR_COUNT, "buf");
    EXPECT_ERROR(MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, NO_INFO, &none),
                 MPI_ERR_RANK, "source");
    EXPECT_ERROR(MPI_Precv_init(in, 1, 1, MPI_INT, from, MPI_ANY_TAG, WORLD, NO_INFO, &none),
                 MPI_ERR_TAG, "tag");
    MPI_Request send = new_send(out, 3, 1, 0);
    MPI_Request receive = new_receive(in, 3, 1, 0);
    EXPECT_ERROR(MPI_Pready(0, send), MPI_ERR_REQUEST, "MPI_Start");
    MPI_Start(&send);
    MPI_Start(&receive);
    EXPECT_ERROR(MPI_Pready(0, receive), MPI_ERR_REQUEST, "MPI_Psend_init");
    EXPECT_ERROR(MPI_Pready(0, MPI_REQUEST_NULL), MPI_ERR_REQUEST, "MPI_Psend_init");
    EXPECT_ERROR(MPI_Parrived(send, 0, &(int){0}), MPI_ERR_REQUEST, "MPI_Precv_init");
    EXPECT_ERROR(MPI_Parrived(receive, 3, &(int){0}), MPI_ERR_ARG, "no partition 3");
    EXPECT_ERROR(MPI_Pready(-1, send), MPI_ERR_ARG, "no partition -1");
    EXPECT_ERROR(MPI_Pready_range(0, INT_MAX, send), MPI_ERR_ARG, "no partition 3");
    EXPECT_ERROR(MPI_Pready_range(2, 1, send), MPI_ERR_ARG, "partition_low is 2");
    EXPECT_ERROR(MPI_Pready_list(3, (int[]){1, 2, 1}, send), MPI_ERR_ARG, "1 is ready already");
    EXPECT_ERROR(MPI_Request_free(&send), MPI_ERR_REQUEST, "active");
    EXPECT_ERROR(MPI_Cancel(&receive), MPI_ERR_REQUEST, "active");
    EXPECT_EQUAL(MPI_Pready_range(0, 2, send), MPI_SUCCESS);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    EXPECT(memcmp(in, out, sizeof out) == 0);
    free_all(2, (MPI_Request[]){send, receive});
}

void run_cases(void)
{
    to = (rank + 1) % size;
    from = (rank + size - 1) % size;
    RUN(partitions_arrive_as_they_are_marked_however_each_side_cuts);
    RUN(they_match_in_the_order_of_making_and_only_each_other);
    RUN(a_sender_may_be_rounds_ahead);
    RUN(threads_mark_and_look_while_another_waits);
    RUN(nobody_is_a_peer);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    RUN(the_sizes_may_be_zero_or_differ);
    RUN(a_count_keeps_all_of_its_64_bits);
    RUN(wrong_arguments_change_nothing);
}
