/* Sending and receiving, round a ring of any number of ranks. */
#include "support/ranks.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int next;
static int previous;

/* Each side of every length at which the transport or the protocol changes. */
static const int lengths[] = {0,    1,     3,     8,     31,     32,     33,
                              64,   128,   129,   1000,  4096,   4097,   8191,
                              8193, 32769, 65536, 65537, 262144, 500000, 3000001};
enum {
    LENGTHS = sizeof lengths / sizeof *lengths
};

static void every_length_arrives_whole(void)
{
    for (int i = 0; i < LENGTHS; i++) {
        const int length = lengths[i];
        note("with %d bytes", length);
        char *out = allocate(length);
        char *in = allocate(length + 1);
        fill_pattern(out, length, rank + i);
        in[length] = 'x';
        MPI_Status status;
        MPI_Sendrecv(out, length, MPI_BYTE, next, i, in, length + 1, MPI_BYTE, previous, i, WORLD,
                     &status);
        EXPECT(has_pattern(in, length, previous + i) && in[length] == 'x');
        EXPECT(status.MPI_SOURCE == previous && status.MPI_TAG == i);
        EXPECT_EQUAL(count_of(&status, MPI_BYTE), length);
    }
}

static void probe_sizes_a_message_that_came_first(void)
{
    MPI_Request sends[LENGTHS];
    for (int i = 0; i < LENGTHS; i++) {
        char *out = allocate(lengths[i]);
        fill_pattern(out, lengths[i], i);
        MPI_Isend(out, lengths[i], MPI_BYTE, next, i, WORLD, &sends[i]);
    }
    for (int i = LENGTHS - 1; i >= 0; i--) {
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, i, WORLD, &status);
        EXPECT_EQUAL(count_of(&status, MPI_BYTE), lengths[i]);
        EXPECT_EQUAL(count_of(&status, MPI_INT), lengths[i] % 4 ? MPI_UNDEFINED : lengths[i] / 4);
        char *in = allocate(lengths[i]);
        MPI_Recv(in, lengths[i], MPI_BYTE, status.MPI_SOURCE, i, WORLD, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(in, lengths[i], i));
    }
    MPI_Waitall(LENGTHS, sends, MPI_STATUSES_IGNORE);
    int flag;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
    EXPECT(!flag);
}

static void truncation_fills_the_buffer_and_no_more(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int i = 2; i < 2 * LENGTHS; i++) {
        const int length = lengths[i / 2];
        const int room = i % 3 ? length / 2 : 0;
        note("with %d bytes", length);
        char *out = allocate(length);
        char *in = allocate(room + 1);
        fill_pattern(out, length, i);
        in[room] = 'x';
        MPI_Request send;
        MPI_Isend(out, length, MPI_BYTE, next, 0, comm, &send);
        if (i % 2) {
            MPI_Probe(previous, 0, comm, MPI_STATUS_IGNORE);
        }
        MPI_Status status;
        EXPECT_EQUAL(class_of(MPI_Recv(in, room, MPI_BYTE, previous, 0, comm, &status)),
                     MPI_ERR_TRUNCATE);
        EXPECT(has_pattern(in, room, i) && in[room] == 'x' && status.MPI_SOURCE == previous);
        EXPECT_EQUAL(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
    MPI_Comm_free(&comm);
}

static void expect_null_status(const MPI_Status *status)
{
    EXPECT(status->MPI_SOURCE == MPI_PROC_NULL && status->MPI_TAG == MPI_ANY_TAG);
    EXPECT_EQUAL(count_of(status, MPI_INT), 0);
}

static void null_peers_complete_at_once(void)
{
    int value = 5;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &requests[0]);
    MPI_Isendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 3, &value, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD,
                  &requests[1]);
    MPI_Isend(&rank, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &requests[2]);
    MPI_Issend(&rank, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
    MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &statuses[2]);
    MPI_Probe(MPI_PROC_NULL, 3, WORLD, &statuses[3]);
    for (int i = 0; i < 4; i++) {
        expect_null_status(&statuses[i]);
    }
    EXPECT_EQUAL(value, 5);
}

static void synchronous_send_waits_for_its_receive(void)
{
    MPI_Request send;
    int flag;
    int value;
    MPI_Issend(&rank, 1, MPI_INT, next, INT_MAX, WORLD, &send);
    MPI_Probe(previous, INT_MAX, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Test(&send, &flag, MPI_STATUS_IGNORE);
    EXPECT(!flag);
    MPI_Barrier(WORLD);
    MPI_Recv(&value, 1, MPI_INT, previous, INT_MAX, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(value, previous);

    MPI_Request receive;
    MPI_Irecv(NULL, 0, MPI_INT, previous, 0, WORLD, &receive);
    MPI_Ssend(NULL, 0, MPI_INT, next, 0, WORLD);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
}

static void objects_freed_in_use_live_on(void)
{
    enum {
        COUNT = 125000
    };
    int *out = allocate(2 * COUNT * sizeof(int));
    int *in = allocate(2 * COUNT * sizeof(int));
    for (int i = 0; i < 2 * COUNT; i++) {
        out[i] = i + rank;
        in[i] = -1;
    }
    MPI_Comm comm;
    MPI_Datatype evens;
    MPI_Request send;
    MPI_Request receive;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &evens);
    MPI_Type_commit(&evens);
    MPI_Isend(out, 1, evens, next, 0, comm, &send);
    MPI_Irecv(in, 1, evens, previous, 0, comm, &receive);
    MPI_Comm_free(&comm);
    MPI_Type_free(&evens);
    MPI_Request_free(&send);
    EXPECT(send == MPI_REQUEST_NULL);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * COUNT; i++) {
        EXPECT_EQUAL(in[i], i % 2 ? -1 : i + previous);
    }
    MPI_Barrier(WORLD); /* which shows that the freed send is over */
}

/* More than the credit, so that the last message has to overtake data that cannot be sent yet. */
static void a_flood_does_not_hold_up_a_later_message(void)
{
    enum {
        MESSAGES = 12000,
        LENGTH = 1024
    };
    MPI_Request *sends = allocate((MESSAGES + 1) * sizeof *sends);
    char *out = allocate(MESSAGES * LENGTH);
    for (int i = 0; i < MESSAGES; i++) {
        fill_pattern(out + i * LENGTH, LENGTH, i);
        MPI_Isend(out + i * LENGTH, LENGTH, MPI_BYTE, next, 1, WORLD, &sends[i]);
    }
    MPI_Isend(NULL, 0, MPI_BYTE, next, 2, WORLD, &sends[MESSAGES]);
    MPI_Recv(NULL, 0, MPI_BYTE, previous, 2, WORLD, MPI_STATUS_IGNORE);

    int complete;
    MPI_Request_get_status(sends[MESSAGES - 1], &complete, MPI_STATUS_IGNORE);
    EXPECT(!complete);
    MPI_Barrier(WORLD);
    for (int i = 0; i < MESSAGES; i++) {
        char in[LENGTH];
        MPI_Recv(in, LENGTH, MPI_BYTE, previous, 1, WORLD, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(in, LENGTH, i));
    }
    MPI_Waitall(MESSAGES + 1, sends, MPI_STATUSES_IGNORE);
}

static void a_sleeping_rank_is_woken(void)
{
    for (int i = 0; size > 1 && i < LENGTHS; i += 6) {
        char *data = allocate(lengths[i]);
        fill_pattern(data, lengths[i], rank);
        if (rank == i / 6 % 2) {
            usleep(30000);
        }
        if (rank == 0) {
            MPI_Send(data, lengths[i], MPI_BYTE, 1, 0, WORLD);
        } else if (rank == 1) {
            MPI_Recv(data, lengths[i], MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
            EXPECT(has_pattern(data, lengths[i], 0));
        }
    }
}

static void everybody_writes_to_everybody(void)
{
    MPI_Request *requests = allocate(2 * size * sizeof *requests);
    for (int round = 0; round < 24; round++) {
        const int length = lengths[round % (LENGTHS - 3)];
        char *out = allocate(length);
        char *in = allocate((size_t)size * length);
        fill_pattern(out, length, rank + round);
        for (int peer = 0; peer < size; peer++) {
            MPI_Isend(out, length, MPI_BYTE, peer, 0, WORLD, &requests[peer]);
            MPI_Irecv(in + peer * length, length, MPI_BYTE, peer, 0, WORLD, &requests[size + peer]);
        }
        MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
        for (int peer = 0; peer < size; peer++) {
            EXPECT(has_pattern(in + peer * length, length, peer + round));
        }
    }
}

void run_cases(void)
{
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    RUN(every_length_arrives_whole);
    RUN(probe_sizes_a_message_that_came_first);
    RUN(truncation_fills_the_buffer_and_no_more);
    RUN(null_peers_complete_at_once);
    RUN(synchronous_send_waits_for_its_receive);
    RUN(objects_freed_in_use_live_on);
    RUN(a_flood_does_not_hold_up_a_later_message);
    RUN(a_sleeping_rank_is_woken);
    RUN(everybody_writes_to_everybody);
}
