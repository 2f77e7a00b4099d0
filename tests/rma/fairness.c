/* Locks starve nobody, and deadlock no correct program.
 *
 * Rivals take a lock again and again, and count their turns. The last rank must have its own few
 * turns long before they have had many. The naps only make the lock busy: no check is of time. */
#include "rma/windows.h"

#include <unistd.h>

enum {
    TURNS = 12,
    MOST_RIVAL_TURNS = 300 * TURNS,
    STOP = 1 << 24,
    NAP = 300, /* microseconds */
    MOST_NAPS_FOR_A_READER = 8,
};

typedef enum {
    READ,      /* rank 0's part */
    READ_ALL,  /* by MPI_Win_lock_all */
    WRITE,     /* rank 0's part */
    WRITE_OWN, /* part */
    WRITE_TWO, /* the next rank's part and then its own, against the order of ranks */
} use;

static window win;
static window tally; /* the last rank has the count of the rivals' turns */

static int add_to_tally(int added)
{
    int old;
    const int owner = win.size - 1;
    MPI_Fetch_and_op(&added, &old, MPI_INT, owner, tally.starts[owner], MPI_SUM, tally.win);
    MPI_Win_flush(owner, tally.win);
    return old + added;
}

static int read_from(int owner)
{
    int value;
    MPI_Get(&value, 1, MPI_INT, owner, win.starts[owner], 1, MPI_INT, win.win);
    MPI_Win_flush(owner, win.win);
    return value;
}

static int part_for(use how)
{
    return how >= WRITE_OWN ? win.rank : 0;
}

static void lock(use how)
{
    if (how == WRITE_TWO) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, win.rank + 1, 0, win.win);
        usleep(NAP);
    }
    if (how == READ_ALL) {
        MPI_Win_lock_all(0, win.win);
    } else {
        MPI_Win_lock(how == READ ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, part_for(how), 0, win.win);
    }
    read_from(part_for(how)); /* A lock may be taken as late as this. */
}

static void unlock(use how)
{
    how == READ_ALL ? MPI_Win_unlock_all(win.win) : MPI_Win_unlock(part_for(how), win.win);
    if (how == WRITE_TWO) {
        MPI_Win_unlock(win.rank + 1, win.win);
    }
}

/* A reader stays a while for the next to come, so that they leave no gap. */
static void be_a_rival(use how)
{
    for (int turns = 0; turns < STOP;) {
        lock(how);
        turns = add_to_tally(1);
        EXPECT(turns < MOST_RIVAL_TURNS || turns >= STOP);
        usleep(NAP);
        for (int naps = 0; how < WRITE && naps < MOST_NAPS_FOR_A_READER && add_to_tally(0) == turns;
             naps++) {
            usleep(NAP);
        }
        unlock(how);
    }
}

static void take_turns(use how)
{
    for (int turn = 0; turn < TURNS; turn++) {
        for (const int seen = add_to_tally(0); add_to_tally(0) < seen + 2;) {
            usleep(NAP);
        }
        lock(how);
        unlock(how);
    }
    add_to_tally(STOP);
}

/* A host may have too few of the ranks to share a window. */
static bool open_for_three(int flavor)
{
    note("flavor %d", flavor);
    win = open_window(flavor, sizeof(int));
    int fewest;
    MPI_Allreduce(&win.size, &fewest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (fewest < 3) {
        close_window(&win);
    }
    return fewest >= 3;
}

static void compete(use rivals, use last)
{
    for (int i = 0; i < FLAVORS && open_for_three(flavors[i]); i++) {
        tally = open_window(flavors[i], sizeof(int));
        MPI_Win_lock_all(MPI_MODE_NOCHECK, tally.win);
        win.rank == win.size - 1 ? take_turns(last) : be_a_rival(rivals);
        MPI_Win_unlock_all(tally.win);
        close_window(&tally);
        close_window(&win);
    }
}

static void readers_do_not_starve_a_writer(void)
{
    compete(READ, WRITE);
}

static void readers_of_all_do_not_starve_a_writer(void)
{
    compete(READ_ALL, WRITE);
}

static void writers_do_not_starve_a_writer(void)
{
    compete(WRITE, WRITE);
}

static void writers_do_not_starve_a_reader(void)
{
    compete(WRITE, READ);
}

static void writers_on_different_ranks_do_not_starve_a_reader_of_all(void)
{
    compete(WRITE_OWN, READ_ALL);
}

/* The writers wait for the reader's locks while it waits for theirs. */
static void writers_with_two_locks_neither_starve_nor_deadlock_a_reader_of_all(void)
{
    compete(WRITE_TWO, READ_ALL);
}

static void tell(int other)
{
    MPI_Send(NULL, 0, MPI_BYTE, other, 0, win.comm);
}

static void hear(int other)
{
    MPI_Recv(NULL, 0, MPI_BYTE, other, 0, win.comm, MPI_STATUS_IGNORE);
}

/* Ranks 0 and 1 each keep the lock until the other has it. Rank 2 waits to write meanwhile. */
static void hand_on_past_a_writer(use how)
{
    const int other = 1 - win.rank;
    if (win.rank == 0) {
        lock(how);
        tell(2);
    } else if (win.rank == 1) {
        hear(2);
        usleep(10 * NAP);
        lock(how);
        tell(other);
    }
    for (int round = 0; round < 2; round++) {
        hear(other);
        EXPECT_EQUAL(read_from(0), 0);
        unlock(how);
        if (win.rank == 0 || round == 0) {
            lock(how);
            tell(other);
        }
    }
    if (win.rank == 0) {
        unlock(how);
    }
}

static void write_when_readers_let_it(void)
{
    const int one = 1;
    hear(0);
    tell(1);
    lock(WRITE);
    MPI_Put(&one, 1, MPI_INT, 0, win.starts[0], 1, MPI_INT, win.win);
    unlock(WRITE);
}

static void readers_that_wait_for_each_other_pass_a_waiting_writer(void)
{
    for (int i = 0; i < 2 * FLAVORS && open_for_three(flavors[i / 2]); i++) {
        if (win.rank < 2) {
            hand_on_past_a_writer(i % 2 ? READ_ALL : READ);
        } else if (win.rank == 2) {
            write_when_readers_let_it();
        }
        MPI_Barrier(win.comm);
        lock(READ);
        EXPECT_EQUAL(read_from(0), 1);
        unlock(READ);
        close_window(&win);
    }
}

/* Rank 0 keeps its lock until rank 1 has had its own, which the reader of all took meanwhile. */
static void writers_that_wait_for_each_other_pass_a_waiting_reader_of_all(void)
{
    for (int i = 0; i < FLAVORS && open_for_three(flavors[i]); i++) {
        if (win.rank == 0) {
            lock(WRITE_OWN);
            tell(2);
            hear(1);
            unlock(WRITE_OWN);
        } else if (win.rank == 1) {
            hear(2);
            usleep(10 * NAP);
            lock(WRITE_OWN);
            tell(0);
            unlock(WRITE_OWN);
        } else if (win.rank == 2) {
            hear(0);
            tell(1);
            lock(READ_ALL);
            unlock(READ_ALL);
        }
        close_window(&win);
    }
}

void run_cases(void)
{
    EXPECT(size >= 3);
    RUN(readers_do_not_starve_a_writer);
    RUN(readers_of_all_do_not_starve_a_writer);
    RUN(writers_do_not_starve_a_writer);
    RUN(writers_do_not_starve_a_reader);
    RUN(writers_on_different_ranks_do_not_starve_a_reader_of_all);
    RUN(writers_with_two_locks_neither_starve_nor_deadlock_a_reader_of_all);
    RUN(readers_that_wait_for_each_other_pass_a_waiting_writer);
    RUN(writers_that_wait_for_each_other_pass_a_waiting_reader_of_all);
}
