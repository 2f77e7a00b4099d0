/* Locks and atomics that need nothing of their target. The tests say in WEFT_RMA_OFFLOAD what the
 * network is to do, and set TEST_ON_RDMA where it does that without the target's processor. */
#include "rma/windows.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BYTES = 1024,      /* the most for which the network's atomics are used without a hint */
    MOST_NAPS = 60000, /* of a millisecond */
};

static window win;
static int target;

static bool offloads(const char *what)
{
    const char *setting = getenv("WEFT_RMA_OFFLOAD");
    return setting && strcmp(setting, what) == 0;
}

static bool uses_network(void)
{
    MPI_Comm host;
    int local_size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &local_size);
    MPI_Comm_free(&host);
    return local_size < size || getenv("WEFT_TRANSPORT");
}

static void for_both_flavors(void (*test)(void))
{
    for (int i = 0; i < 2; i++) {
        win = open_window(i ? MPI_WIN_FLAVOR_ALLOCATE : MPI_WIN_FLAVOR_CREATE, BYTES);
        note("flavor %d", win.flavor);
        target = win.size - 1;
        test();
        close_window(&win);
        release_memory();
    }
}

/* Locks */

static void lock_in_every_way(void)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win.win);
    MPI_Win_unlock(target, win.win);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win.win);
    MPI_Win_unlock(target, win.win);
}

/* The others ask while the target has the lock, which must not keep them from it later. */
static void contend_once(void)
{
    if (rank == target) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win.win);
    }
    MPI_Barrier(win.comm);
    if (rank == target) {
        usleep(20000);
        MPI_Win_unlock(target, win.win);
    } else {
        lock_in_every_way();
    }
    MPI_Barrier(win.comm);
}

static void put_while_target_is_away(void)
{
    const int one = 1;
    contend_once();
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, target, 0, win.comm, MPI_STATUS_IGNORE);
        lock_in_every_way();
        MPI_Win_lock_all(0, win.win);
        MPI_Put(&one, 1, MPI_INT, target, 0, 1, MPI_INT, win.win);
        MPI_Win_unlock_all(win.win);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win.win);
        MPI_Put(&one, 1, MPI_INT, target, sizeof one, 1, MPI_INT, win.win);
        MPI_Win_unlock(target, win.win);
    } else if (rank == target) {
        const _Atomic int *words = win.base;
        MPI_Send(NULL, 0, MPI_INT, 0, 0, win.comm);
        for (int naps = 0; !words[1] && naps < MOST_NAPS; naps++) {
            usleep(1000);
        }
        EXPECT(words[0] && words[1]);
    }
}

static void put_under_everyones_lock_all(void)
{
    const int one = 1;
    contend_once();
    MPI_Win_lock_all(0, win.win);
    MPI_Barrier(win.comm);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, target, 0, win.comm, MPI_STATUS_IGNORE);
        MPI_Put(&one, 1, MPI_INT, target, 0, 1, MPI_INT, win.win);
        MPI_Win_flush(target, win.win);
    } else if (rank == target) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, win.comm);
        for (int naps = 0; !atomic_load((_Atomic int *)win.base) && naps < MOST_NAPS; naps++) {
            usleep(1000);
        }
        EXPECT(atomic_load((_Atomic int *)win.base));
    }
    MPI_Win_unlock_all(win.win);
}

static void locks_and_puts_do_not_wait_for_a_target_outside_mpi(void)
{
    if (getenv("TEST_ON_RDMA")) {
        for_both_flavors(put_while_target_is_away);
        for_both_flavors(put_under_everyones_lock_all);
    }
}

/* The nap only makes it likely that all are waiting at once. */
static void queue_up(void)
{
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win.win);
    }
    MPI_Barrier(win.comm);
    if (rank == 0) {
        usleep(50000);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win.win);
    }
    int count;
    MPI_Get(&count, 1, MPI_INT, target, 0, 1, MPI_INT, win.win);
    MPI_Win_flush(target, win.win);
    EXPECT_EQUAL(count == 0, rank == 0);
    count++;
    MPI_Put(&count, 1, MPI_INT, target, 0, 1, MPI_INT, win.win);
    MPI_Win_unlock(target, win.win);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MAX, win.comm);
    EXPECT_EQUAL(count, size);
}

static void every_rank_may_wait_for_one_that_found_the_lock_free(void)
{
    for_both_flavors(queue_up);
}

static void lock_without_messages(void)
{
    const int one = 1;
    contend_once();
    const unsigned long long before = messages_sent();
    if (rank == 0) {
        lock_in_every_way();
        MPI_Win_lock_all(0, win.win);
        MPI_Put(&one, 0, MPI_INT, target, 0, 0, MPI_INT, win.win); /* which takes the lock */
        MPI_Win_unlock_all(win.win);
    }
    EXPECT_EQUAL(messages_sent(), before);
}

static void a_free_lock_takes_no_message(void)
{
    if (offloads("puts") || offloads("atomics") || getenv("TEST_ON_RDMA") || !uses_network()) {
        for_both_flavors(lock_without_messages);
    }
}

/* Atomics */

static void fetch_without_messages(void)
{
    const long pair[] = {1, 2};
    long found[2];
    MPI_Win_lock_all(0, win.win);
    const unsigned long long before = messages_sent();
    for (int owner = 0; owner < win.size; owner++) {
        MPI_Fetch_and_op(pair, found, MPI_LONG, owner, 0, MPI_SUM, win.win);
        MPI_Compare_and_swap(pair, pair + 1, found + 1, MPI_INT, owner, 64, win.win);
        MPI_Accumulate(pair, 2, MPI_LONG, owner, 0, 2, MPI_LONG, MPI_MAX, win.win);
    }
    MPI_Win_unlock_all(win.win);
    EXPECT_EQUAL(messages_sent(), before);
}

static void short_integer_atomics_take_no_message(void)
{
    if (offloads("atomics")) {
        for_both_flavors(fetch_without_messages);
    }
}

static void a_long_part_has_the_networks_atomics_only_with_the_hint(void)
{
    for (int hinted = 0; hinted < 2 && offloads("atomics"); hinted++) {
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_set(info, "mpi_accumulate_granularity", hinted ? "8" : "0");
        long *base;
        MPI_Win big;
        MPI_Win_allocate(BYTES + 1, 1, info, MPI_COMM_WORLD, &base, &big);
        MPI_Info_free(&info);
        const long one = 1;
        const unsigned long long before = messages_sent();
        MPI_Win_lock_all(0, big);
        MPI_Accumulate(&one, 1, MPI_LONG, (rank + 1) % size, 0, 1, MPI_LONG, MPI_SUM, big);
        MPI_Win_unlock_all(big);
        int silent = messages_sent() == before;
        MPI_Allreduce(MPI_IN_PLACE, &silent, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
        EXPECT_EQUAL(silent, hinted);
        EXPECT_EQUAL(*base, 1);
        MPI_Win_free(&big);
    }
}

/* Where the elements lie: side by side, with gaps, or with every other one out of line. */
typedef struct {
    MPI_Datatype element;
    int bytes;
    int stride;
    int count;
} layout;

static void draw(char *data, layout shape, int origin)
{
    fill_pattern(data, (size_t)shape.count * shape.bytes, origin + 1);
    memset(data, 0, shape.bytes); /* A first guess of zero is right there. */
}

/* Even ranks make one access, and odd ranks one for each element. */
static void accumulate(layout shape, const char *data, char *result, MPI_Op op)
{
    MPI_Datatype spread;
    MPI_Type_create_hvector(shape.count, 1, shape.stride, shape.element, &spread);
    MPI_Type_commit(&spread);
    if (rank % 2 == 0) {
        MPI_Get_accumulate(data, shape.count, shape.element, result, shape.count, shape.element,
                           target, 0, 1, spread, op, win.win);
    }
    for (ptrdiff_t i = 0; i < shape.count && rank % 2; i++) {
        MPI_Fetch_and_op(data + i * shape.bytes, result + i * shape.bytes, shape.element, target,
                         i * shape.stride, op, win.win);
    }
    MPI_Win_flush(target, win.win);
    MPI_Type_free(&spread);
}

static void combine_all(layout shape, MPI_Op op)
{
    const size_t bytes = (size_t)shape.count * shape.bytes;
    char *expected = allocate(bytes);
    char *data = allocate(bytes);
    char *result = allocate(bytes);
    draw(expected, shape, size);
    if (rank == 0) {
        accumulate(shape, expected, result, MPI_REPLACE);
    }
    for (int origin = 0; origin < size; origin++) {
        draw(data, shape, origin);
        MPI_Reduce_local(data, expected, shape.count, shape.element, op);
    }
    draw(data, shape, rank);
    MPI_Barrier(win.comm);
    accumulate(shape, data, result, op);
    MPI_Barrier(win.comm);
    accumulate(shape, data, result, MPI_NO_OP);
    EXPECT(memcmp(result, expected, bytes) == 0);
    MPI_Barrier(win.comm);
}

static void combine_in_every_way(void)
{
    const layout shapes[] = {
        {MPI_INT32_T, 4, 4, 5},   {MPI_UINT32_T, 4, 6, 4}, {MPI_INT64_T, 8, 16, 3},
        {MPI_UINT64_T, 8, 12, 4}, {MPI_INT16_T, 2, 2, 3},
    };
    MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_LOR};
    MPI_Win_lock_all(0, win.win);
    for (size_t shape = 0; shape < sizeof shapes / sizeof *shapes; shape++) {
        for (size_t op = 0; op < sizeof ops / sizeof(MPI_Op); op++) {
            note("flavor %d, shape %zu, operation %zu", win.flavor, shape, op);
            combine_all(shapes[shape], ops[op]);
        }
    }
    combine_all((layout){MPI_INT32_T, 4, 4, BYTES / 4}, MPI_PROD);
    MPI_Win_unlock_all(win.win);
}

static void accumulates_of_any_length_and_alignment_meet_at_each_element(void)
{
    for_both_flavors(combine_in_every_way);
}

void run_cases(void)
{
    start_counting_messages(uses_network() ? "ucx_messages_sent" : "shm_messages_sent");
    RUN(locks_and_puts_do_not_wait_for_a_target_outside_mpi);
    RUN(every_rank_may_wait_for_one_that_found_the_lock_free);
    RUN(a_free_lock_takes_no_message);
    RUN(short_integer_atomics_take_no_message);
    RUN(a_long_part_has_the_networks_atomics_only_with_the_hint);
    RUN(accumulates_of_any_length_and_alignment_meet_at_each_element);
    stop_counting_messages();
}
