/* Buffered sends. The receives come late, so the messages have to stay in the buffer. */
#include "support/ranks.h"

enum {
    LONG = 50000, /* past the eager limit that this runs with */
};

static int to;
static int from;

static int send_pattern(int bytes, int tag, MPI_Comm comm)
{
    void *data = allocate(bytes);
    fill_pattern(data, bytes, tag);
    const int error = MPI_Bsend(data, bytes, MPI_BYTE, to, tag, comm);
    fill_pattern(data, bytes, -1);
    return class_of(error);
}

static void receive_pattern(int bytes, int tag, MPI_Comm comm)
{
    void *data = allocate(bytes);
    MPI_Status status;
    MPI_Recv(data, bytes, MPI_BYTE, from, tag, comm, &status);
    EXPECT(count_of(&status, MPI_BYTE) == bytes && has_pattern(data, bytes, tag));
}

/* Returns once the rank that this one sends to has come here too. */
static void hear_back(void)
{
    MPI_Sendrecv(NULL, 0, MPI_BYTE, from, 0, NULL, 0, MPI_BYTE, to, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void expect_detached(const void *address, int bytes)
{
    void *found;
    int size_found;
    EXPECT(MPI_Buffer_detach(&found, &size_found) == MPI_SUCCESS);
    EXPECT(found == address && size_found == bytes);
}

/* Messages leave in any order, so the free space is soon in pieces. */
static void a_buffer_takes_whatever_adds_up_to_its_size(void)
{
    enum {
        SLOTS = 6,
        ROOM = 7 * LONG + 3
    };
    char *memory = allocate(ROOM + 1);
    MPI_Buffer_attach(memory + 1, ROOM);
    uint64_t seed = 2;
    int lengths[SLOTS] = {0};
    int used = 0;
    for (int step = 0; step < 60; step++) {
        note("step %d", step);
        const int slot = (int)random_between(&seed, 0, SLOTS - 1);
        if (lengths[slot]) {
            receive_pattern(lengths[slot], 1 + slot, MPI_COMM_WORLD);
            hear_back();
            used -= lengths[slot];
        }
        const int wanted = (int)random_between(&seed, LONG, 2 * LONG);
        const bool fits = used + wanted <= ROOM;
        EXPECT_EQUAL(send_pattern(wanted, 1 + slot, MPI_COMM_WORLD),
                     fits ? MPI_SUCCESS : MPI_ERR_BUFFER);
        lengths[slot] = fits ? wanted : 0;
        used += lengths[slot];
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int slot = 0; slot < SLOTS; slot++) {
        if (lengths[slot]) {
            receive_pattern(lengths[slot], 1 + slot, MPI_COMM_WORLD);
        }
    }
    expect_detached(memory + 1, ROOM);
}

static void the_memory_is_free_once_it_is_detached(void)
{
    void *memory = allocate(LONG);
    void *data = allocate(LONG);
    MPI_Request request;
    MPI_Buffer_attach(memory, LONG);
    EXPECT_EQUAL(send_pattern(LONG, 1, MPI_COMM_WORLD), MPI_SUCCESS);
    MPI_Irecv(data, LONG, MPI_BYTE, from, 1, MPI_COMM_WORLD, &request);
    expect_detached(memory, LONG);
    fill_pattern(memory, LONG, 99);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(data, LONG, 1));
    EXPECT_EQUAL(send_pattern(1, 1, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    expect_detached(NULL, 0);
}

static void a_flush_waits_for_earlier_messages_alone(void)
{
    MPI_Request flush;
    int done;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, -1);
    EXPECT_EQUAL(send_pattern(LONG, 1, MPI_COMM_WORLD), MPI_SUCCESS);
    MPI_Buffer_iflush(&flush);
    EXPECT_EQUAL(send_pattern(9 * LONG, 2, MPI_COMM_WORLD), MPI_SUCCESS);
    MPI_Test(&flush, &done, MPI_STATUS_IGNORE);
    EXPECT(!done);
    MPI_Barrier(MPI_COMM_WORLD);
    receive_pattern(LONG, 1, MPI_COMM_WORLD);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    receive_pattern(9 * LONG, 2, MPI_COMM_WORLD);
    MPI_Buffer_flush();
    expect_detached(MPI_BUFFER_AUTOMATIC, 0);
}

static void a_communicator_uses_its_own_buffer_alone(void)
{
    MPI_Comm comm;
    MPI_Request flush;
    void *memory = allocate(LONG);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Comm_attach_buffer(comm, memory, LONG);
    EXPECT_EQUAL(send_pattern(LONG, 1, comm), MPI_SUCCESS);
    EXPECT_EQUAL(send_pattern(LONG, 2, comm), MPI_ERR_BUFFER);
    MPI_Buffer_flush();
    MPI_Comm_iflush_buffer(comm, &flush);
    MPI_Barrier(comm);
    receive_pattern(LONG, 1, comm);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Comm_flush_buffer(comm);

    void *found;
    MPI_Count bytes;
    MPI_Comm_detach_buffer_c(comm, &found, &bytes);
    EXPECT(found == memory && bytes == LONG);
    EXPECT_EQUAL(send_pattern(2 * LONG, 3, comm), MPI_SUCCESS);
    receive_pattern(2 * LONG, 3, comm);
    MPI_Comm_free(&comm);
    expect_detached(MPI_BUFFER_AUTOMATIC, 0);
}

static void freeing_a_communicator_detaches_its_buffer(void)
{
    MPI_Comm comm;
    MPI_Request request;
    void *memory = allocate(LONG);
    void *data = allocate(LONG);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_attach_buffer(comm, memory, LONG);
    EXPECT_EQUAL(send_pattern(LONG, 1, comm), MPI_SUCCESS);
    MPI_Irecv(data, LONG, MPI_BYTE, from, 1, comm, &request);
    MPI_Comm_free(&comm);
    fill_pattern(memory, LONG, 99);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(data, LONG, 1));
}

/* The buffer stays attached, and the sender goes straight to MPI_Finalize. */
static void send_last(void)
{
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 0) {
        EXPECT_EQUAL(send_pattern(LONG, 1, MPI_COMM_WORLD), MPI_SUCCESS);
    }
    if (from == 0) {
        receive_pattern(LONG, 1, MPI_COMM_WORLD);
    }
    release_memory();
}

void run_cases(void)
{
    to = (rank + 1) % size;
    from = (rank + size - 1) % size;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    RUN(a_buffer_takes_whatever_adds_up_to_its_size);
    RUN(the_memory_is_free_once_it_is_detached);
    RUN(a_flush_waits_for_earlier_messages_alone);
    RUN(a_communicator_uses_its_own_buffer_alone);
    RUN(freeing_a_communicator_detaches_its_buffer);
    send_last();
}
