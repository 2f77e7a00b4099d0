/* Making and freeing communicators. */
#include "support/ranks.h"

/* Checks that `comm` has these ranks of the world, in order, and that it carries messages. */
static void expect_members(MPI_Comm comm, const int *members, int count)
{
    int new_rank;
    int new_size;
    MPI_Comm_rank(comm, &new_rank);
    MPI_Comm_size(comm, &new_size);
    EXPECT(count > 0 && new_size == count && members[new_rank] == rank);

    int *found = allocate(count * sizeof(int));
    MPI_Allgather(&rank, 1, MPI_INT, found, 1, MPI_INT, comm);
    for (int i = 0; i < count; i++) {
        EXPECT_EQUAL(found[i], members[i]);
    }
    int from;
    MPI_Status status;
    MPI_Sendrecv(&rank, 1, MPI_INT, (new_rank + 1) % count, 0, &from, 1, MPI_INT, MPI_ANY_SOURCE, 0,
                 comm, &status);
    EXPECT_EQUAL(status.MPI_SOURCE, (new_rank + count - 1) % count);
    EXPECT_EQUAL(from, members[status.MPI_SOURCE]);
}

/* Splits `comm`, checks the part against a model, and goes on with a copy of it. */
static void split_repeatedly(MPI_Comm comm, const int *members, int count, uint64_t seed, int depth)
{
    int *colors = allocate(size * sizeof(int));
    int *keys = allocate(size * sizeof(int));
    for (int i = 0; i < size; i++) {
        colors[i] = random_between(&seed, 0, 9) ? (int)random_between(&seed, 0, 1) : MPI_UNDEFINED;
        keys[i] = (int)random_between(&seed, -1, 1);
    }
    MPI_Comm part;
    MPI_Comm_split(comm, colors[rank], keys[rank] * 2000000000, &part);
    EXPECT_EQUAL(part == MPI_COMM_NULL, colors[rank] == MPI_UNDEFINED);
    if (part == MPI_COMM_NULL) {
        return;
    }
    int *expected = allocate(count * sizeof(int));
    int found = 0;
    for (int key = -1; key <= 1; key++) {
        for (int i = 0; i < count; i++) {
            if (colors[members[i]] == colors[rank] && keys[members[i]] == key) {
                expected[found++] = members[i];
            }
        }
    }
    expect_members(part, expected, found);
    MPI_Comm copy;
    MPI_Comm_dup(part, &copy);
    MPI_Comm_free(&part);
    expect_members(copy, expected, found);
    if (depth > 0) {
        split_repeatedly(copy, expected, found, seed, depth - 1);
    }
    MPI_Comm_free(&copy);
    EXPECT(copy == MPI_COMM_NULL);
}

static void splits_order_by_key_and_then_by_rank(void)
{
    int *everyone = allocate(size * sizeof(int));
    for (int i = 0; i < size; i++) {
        everyone[i] = i;
    }
    for (int round = 0; round < 40; round++) {
        note("in round %d", round);
        split_repeatedly(MPI_COMM_WORLD, everyone, size, round, 2);
    }
    expect_members(MPI_COMM_SELF, &rank, 1);
}

static void many_copies_keep_their_messages_apart(void)
{
    enum {
        COPIES = 5000
    };
    MPI_Comm *copies = allocate(COPIES * sizeof *copies);
    MPI_Request *sends = allocate(COPIES * sizeof *sends);
    int *numbers = allocate(COPIES * sizeof *numbers);
    for (int i = 0; i < COPIES; i++) {
        numbers[i] = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &copies[i]);
        MPI_Isend(&numbers[i], 1, MPI_INT, (rank + 1) % size, 0, copies[i], &sends[i]);
    }
    for (int i = COPIES - 1; i >= 0; i--) {
        int value;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copies[i], MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, i);
        MPI_Comm_free(&copies[i]);
    }
    MPI_Waitall(COPIES, sends, MPI_STATUSES_IGNORE);
}

static void a_message_that_was_never_received_reaches_no_later_communicator(void)
{
    for (int i = 0; i < 600; i++) {
        MPI_Comm copy;
        int found;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &found, MPI_STATUS_IGNORE);
        EXPECT(!found);
        MPI_Barrier(copy);
        if (i < 4) {
            MPI_Request send;
            MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, 0, copy, &send);
            MPI_Request_free(&send);
        }
        MPI_Comm_free(&copy);
    }
}

void run_cases(void)
{
    RUN(splits_order_by_key_and_then_by_rank);
    RUN(many_copies_keep_their_messages_apart);
    RUN(a_message_that_was_never_received_reaches_no_later_communicator);
}
