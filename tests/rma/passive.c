/* Passive-target epochs whose target, or origin, is outside MPI. Rank 0 is the origin, and the last
 * rank is the target. A rank that is outside MPI watches a word of its own window. */
#include "rma/windows.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WORDS = 150000, /* several pieces of an accumulate */
    FLAG = 2 * WORDS,
    MOST_NAPS = 30000, /* of a millisecond */
};

static window win;
static int target;

static void for_each_flavor(void (*test)(void))
{
    for (int i = 0; i < FLAVORS; i++) {
        note("flavor %d", flavors[i]);
        win = open_window(flavors[i], (FLAG + 1) * sizeof(int));
        target = win.size - 1;
        if (target > 0) {
            test();
        }
        close_window(&win);
        release_memory();
    }
}

static MPI_Aint word_at(int owner, int index)
{
    return win.starts[owner] + index * (MPI_Aint)sizeof(int);
}

static int own_word(int index)
{
    return atomic_load((_Atomic int *)win.base + index);
}

static int *words_of(int value)
{
    int *words = allocate(WORDS * sizeof *words);
    for (int i = 0; i < WORDS; i++) {
        words[i] = value;
    }
    return words;
}

static void raise_flag(int owner)
{
    static const int one = 1;
    MPI_Accumulate(&one, 1, MPI_INT, owner, word_at(owner, FLAG), 1, MPI_INT, MPI_SUM, win.win);
}

static void await_flag_outside_mpi(int value)
{
    for (int naps = 0; own_word(FLAG) < value && naps < MOST_NAPS; naps++) {
        usleep(1000);
    }
    EXPECT_EQUAL(own_word(FLAG), value);
}

static void use_every_route(int count)
{
    MPI_Datatype every_other;
    MPI_Type_vector(count, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    const MPI_Aint at = word_at(target, 0);
    int *before = words_of(0);
    int *after = words_of(0);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win.win);
    MPI_Put(words_of(3), count, MPI_INT, target, at, 1, every_other, win.win);
    MPI_Get_accumulate(words_of(4), count, MPI_INT, before, count, MPI_INT, target, at, 1,
                       every_other, MPI_SUM, win.win);
    MPI_Win_flush(target, win.win);
    MPI_Get(after, count, MPI_INT, target, at, 1, every_other, win.win);
    MPI_Put(words_of(5), count, MPI_INT, target, at, count, MPI_INT, win.win);
    MPI_Win_unlock(target, win.win);
    for (int i = 0; i < count; i++) {
        EXPECT_EQUAL(before[i], 3);
        EXPECT_EQUAL(after[i], 7);
    }
    MPI_Type_free(&every_other);
}

static void serve_outside_mpi(void)
{
    if (win.rank == 0) {
        use_every_route(2);
        use_every_route(WORDS);
        MPI_Win_lock_all(0, win.win);
        raise_flag(target);
        MPI_Win_unlock_all(win.win);
    } else if (win.rank == target) {
        await_flag_outside_mpi(1);
        EXPECT_EQUAL(own_word(WORDS - 1), 5);
        EXPECT_EQUAL(own_word(FLAG - 2), 7);
    }
}

static void a_target_outside_mpi_grants_its_lock_and_does_every_access(void)
{
    for_each_flavor(serve_outside_mpi);
}

/* After the first round the origin is known to leave its puts alone, so they are left to a task. */
static void put_and_leave(void)
{
    MPI_Win_lock_all(0, win.win);
    for (int round = 1; round <= 4; round++) {
        if (win.rank == 0) {
            MPI_Put(words_of(round), WORDS, MPI_INT, target, word_at(target, 0), WORDS, MPI_INT,
                    win.win);
            raise_flag(target);
            await_flag_outside_mpi(round);
            MPI_Win_flush(target, win.win);
        } else if (win.rank == target) {
            await_flag_outside_mpi(round);
            EXPECT_EQUAL(own_word(WORDS - 1), round);
            raise_flag(0);
            MPI_Win_flush(0, win.win);
        }
    }
    MPI_Win_unlock_all(win.win);
}

static void a_long_put_and_its_flag_arrive_while_both_sides_are_outside_mpi(void)
{
    for_each_flavor(put_and_leave);
}

/* A nap before an unlock has the next few long accesses left to a task. */
static void follow_a_task_at_once(void)
{
    const MPI_Aint at = word_at(target, 0);
    const MPI_Aint last = word_at(target, WORDS - 1);
    for (int round = 1; round <= 9 && win.rank == 0; round++) {
        int *words = words_of(round);
        int found = round;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win.win);
        MPI_Put(words, WORDS, MPI_INT, target, at, WORDS, MPI_INT, win.win);
        if (round % 3 == 1) {
            usleep(1000);
        } else if (round % 3 == 2) {
            MPI_Get(&found, 1, MPI_INT, target, last, 1, MPI_INT, win.win);
        }
        MPI_Win_unlock(target, win.win);
        EXPECT_EQUAL(found, round);
        words[WORDS - 1] = 0;
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win.win);
        MPI_Get(&found, 1, MPI_INT, target, last, 1, MPI_INT, win.win);
        MPI_Win_unlock(target, win.win);
        EXPECT_EQUAL(found, round);
    }
}

static void an_access_or_an_unlock_follows_a_put_that_is_left_to_a_task(void)
{
    for_each_flavor(follow_a_task_at_once);
}

/* The target hears the origin's message only after the packets that the origin sent before it. */
static void an_access_waits_for_a_lock_that_is_asked_for_late(void)
{
    win = open_window(MPI_WIN_FLAVOR_CREATE, (FLAG + 1) * sizeof(int));
    target = win.size - 1;
    if (win.rank == target) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win.win);
    }
    MPI_Barrier(win.comm);
    if (win.rank == 0) {
        MPI_Win_lock_all(0, win.win);
        raise_flag(target);
        MPI_Send(NULL, 0, MPI_INT, target, 0, win.comm);
        MPI_Win_unlock_all(win.win);
    } else if (win.rank == target) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, win.comm, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(own_word(FLAG), 0);
        MPI_Win_unlock(target, win.win);
        await_flag_outside_mpi(1);
    }
    close_window(&win);
}

/* The constructor of constructor.c calls this, while its thread holds the loader's lock. */
__attribute__((visibility("default"))) void while_loading(void);

void while_loading(void)
{
    MPI_Send(NULL, 0, MPI_INT, 0, 0, win.comm);
    await_flag_outside_mpi(1);
}

static void serve_while_loading(void)
{
    if (win.rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, target, 0, win.comm, MPI_STATUS_IGNORE);
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win.win);
        raise_flag(target);
        MPI_Win_unlock(target, win.win);
    } else if (win.rank == target) {
        void *library = dlopen(CONSTRUCTOR_LIBRARY, RTLD_NOW);
        EXPECT(library && dlclose(library) == 0);
    }
}

static void a_target_does_accesses_while_it_loads_a_library(void)
{
    for_each_flavor(serve_while_loading);
}

void run_cases(void)
{
    RUN(a_target_outside_mpi_grants_its_lock_and_does_every_access);
    RUN(a_long_put_and_its_flag_arrive_while_both_sides_are_outside_mpi);
    RUN(an_access_or_an_unlock_follows_a_put_that_is_left_to_a_task);
    RUN(an_access_waits_for_a_lock_that_is_asked_for_late);
    RUN(a_target_does_accesses_while_it_loads_a_library);
}
