/* The order of one origin's accesses to one target, beyond what the standard promises. Rank 0 is
 * the origin, and the last rank is the target. */
#include "rma/windows.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    MOST_WORDS = 70000, /* more than one packet */
    FLAG = 2 * MOST_WORDS,
    FLAG_ROUNDS = 4,
};

/* The writes come first. */
typedef enum {
    PUT,
    STRIDED_PUT,
    ACCUMULATE,
    GET_ACCUMULATE,
    GET,
    STRIDED_GET,
    ATOMIC_GET,
    KINDS,
} kind;

static const int counts[] = {1, 300, MOST_WORDS}; /* in one packet, in several, and long */
static window win;
static int target;
static int stamp; /* the value that was written last */

static bool writes(kind how)
{
    return how < GET;
}

static int stride_of(kind how)
{
    return how == STRIDED_PUT || how == STRIDED_GET ? 2 : 1;
}

typedef struct {
    kind how;
    int count;
    int *data;
    int *result;
} transfer;

/* A write stores a new stamp in each of its words. */
static transfer start(kind how, int first, int count)
{
    const transfer made = {how, count, allocate(count * sizeof(int)),
                           allocate(count * sizeof(int))};
    stamp += writes(how);
    for (int i = 0; i < count; i++) {
        made.data[i] = stamp;
    }
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride_of(how), MPI_INT, &type);
    MPI_Type_commit(&type);
    const MPI_Aint at = win.starts[target] + first * (MPI_Aint)sizeof(int);
    if (how == PUT || how == STRIDED_PUT) {
        MPI_Put(made.data, count, MPI_INT, target, at, 1, type, win.win);
    } else if (how == GET || how == STRIDED_GET) {
        MPI_Get(made.result, count, MPI_INT, target, at, 1, type, win.win);
    } else if (how == ACCUMULATE) {
        MPI_Accumulate(made.data, count, MPI_INT, target, at, 1, type, MPI_REPLACE, win.win);
    } else {
        MPI_Get_accumulate(made.data, count, MPI_INT, made.result, count, MPI_INT, target, at, 1,
                           type, how == ATOMIC_GET ? MPI_NO_OP : MPI_REPLACE, win.win);
    }
    MPI_Type_free(&type);
    return made;
}

static void flush(void)
{
    MPI_Win_flush(target, win.win);
}

static void for_each_flavor(void (*test)(void))
{
    for (int i = 0; i < FLAVORS; i++) {
        win = open_window(flavors[i], (FLAG + 1) * sizeof(int));
        target = win.size - 1;
        stamp = 0;
        MPI_Win_lock_all(MPI_MODE_NOCHECK, win.win);
        test();
        MPI_Win_unlock_all(win.win);
        close_window(&win);
    }
}

static void expect_fetched(const transfer *done, int index, int expected)
{
    if (done->how >= GET_ACCUMULATE) {
        EXPECT_EQUAL(done->result[index], expected);
    }
}

/* The second access begins at the last word of the first, where it is likeliest to overtake. */
static void try_pair(kind first, kind second, int count, int second_count, bool flushes_locally)
{
    const int shared = (count - 1) * stride_of(first);
    start(PUT, shared, 1);
    flush();
    const int before = stamp;
    const transfer earlier = start(first, 0, count);
    const int between = stamp;
    if (flushes_locally) {
        MPI_Win_flush_local(target, win.win);
    }
    const transfer later = start(second, shared, second_count);
    flush();
    const transfer after = start(GET, shared, 1);
    flush();
    expect_fetched(&earlier, count - 1, before);
    expect_fetched(&later, 0, between);
    expect_fetched(&after, 0, stamp);
    release_memory();
}

static void try_every_pair(void)
{
    for (int pair = 0; win.rank == 0 && pair < KINDS * KINDS; pair++) {
        const kind first = pair / KINDS;
        const kind second = pair % KINDS;
        for (int way = 0; way < 6; way++) {
            const int count = counts[way / 2];
            const int second_count = count == MOST_WORDS ? 1 : counts[1 - way / 2];
            note("flavor %d, kind %d of %d words, then kind %d", win.flavor, first, count, second);
            try_pair(first, second, count, second_count, way % 2);
        }
    }
}

static void no_kind_of_access_overtakes_another_at_the_same_place(void)
{
    for_each_flavor(try_every_pair);
}

/* The progress thread may be writing the window, which the unified memory model allows. */
__attribute__((no_sanitize("thread"))) static int word_at(ptrdiff_t index)
{
    return atomic_load((const _Atomic int *)win.base + index);
}

static void try_flag(kind data, kind flag, int count)
{
    note("flavor %d, kind %d of %d words, then kind %d", win.flavor, data, count, flag);
    const int written = stamp + 1;
    if (win.rank == 0) {
        start(data, 0, count);
        start(flag, FLAG, 1);
        flush();
    }
    stamp = written + 1;
    while (win.rank == target && word_at(FLAG) != stamp) {
        MPI_Win_sync(win.win);
    }
    if (win.rank == target) {
        EXPECT_EQUAL(word_at((ptrdiff_t)(count - 1) * stride_of(data)), written);
    }
    MPI_Barrier(win.comm);
    release_memory();
}

static void try_every_flag(void)
{
    for (int round = 0; round < FLAG_ROUNDS * 3; round++) {
        const int count = counts[round % 3];
        try_flag(PUT, ACCUMULATE, count);
        try_flag(STRIDED_PUT, ACCUMULATE, count);
        try_flag(STRIDED_PUT, PUT, count > 1 ? count : 2); /* One word would be a plain put. */
        try_flag(ACCUMULATE, PUT, count);
    }
}

static void a_flag_comes_after_its_data(void)
{
    for_each_flavor(try_every_flag);
}

/* Which way an access goes */

static bool sends_messages(kind how, int first)
{
    const unsigned long long before = messages_sent();
    start(how, first, 2);
    return messages_sent() > before;
}

static void watch_ways(void)
{
    if (win.rank != 0 || win.flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        return;
    }
    note("flavor %d", win.flavor);
    start(PUT, 0, 2); /* The first access makes the endpoint. */
    EXPECT(!sends_messages(PUT, 2));
    EXPECT(!sends_messages(PUT, 2));
    EXPECT(!sends_messages(GET, 0));
    flush();

    const bool by_network = getenv("WEFT_TRANSPORT") && win.flavor != MPI_WIN_FLAVOR_SHARED;
    EXPECT(sends_messages(ACCUMULATE, 0) || !by_network);
    EXPECT(!sends_messages(GET, 2));
    flush();
    EXPECT(!sends_messages(PUT, 0));
    flush();

    start(GET_ACCUMULATE, 0, 2);
    MPI_Win_flush_local(target, win.win);
    EXPECT(!sends_messages(PUT, 0));
}

static void a_put_or_get_takes_no_message_unless_it_must_follow_one(void)
{
    start_counting_messages("ucx_messages_sent");
    for_each_flavor(watch_ways);
    stop_counting_messages();
}

void run_cases(void)
{
    RUN(no_kind_of_access_overtakes_another_at_the_same_place);
    RUN(a_flag_comes_after_its_data);
    RUN(a_put_or_get_takes_no_message_unless_it_must_follow_one);
}
