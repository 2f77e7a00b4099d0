/* Null peers, objects that are freed in use, and messages that are caught half way. */
#include "support/ranks.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONG = 500000
};

static int to;
static int from;

static void expect_from_nobody(const MPI_Status *status)
{
    EXPECT(status->MPI_SOURCE == MPI_PROC_NULL && status->MPI_TAG == MPI_ANY_TAG);
    EXPECT_EQUAL(count_of(status, MPI_INT), 0);
}

static void every_call_takes_a_null_peer(void)
{
    enum {
        RECEIVES = 4,
        ALL = 7
    };
    const int nobody = MPI_PROC_NULL;
    MPI_Comm comm = MPI_COMM_WORLD;
    void *data = allocate(8);
    fill_pattern(data, 8, 1);
    MPI_Status statuses[ALL];
    MPI_Message messages[2];
    int found;
    MPI_Mprobe(nobody, 3, comm, &messages[0], &statuses[0]);
    MPI_Improbe(nobody, 3, comm, &found, &messages[1], &statuses[1]);
    EXPECT(found && messages[0] == MPI_MESSAGE_NO_PROC && messages[1] == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(data, 2, MPI_INT, &messages[0], &statuses[2]);
    MPI_Sendrecv_replace(data, 2, MPI_INT, nobody, 3, nobody, 3, comm, &statuses[3]);
    for (int i = 0; i < RECEIVES; i++) {
        expect_from_nobody(&statuses[i]);
    }

    MPI_Request requests[ALL];
    MPI_Imrecv(data, 2, MPI_INT, &messages[1], &requests[0]);
    MPI_Isendrecv(NULL, 0, MPI_INT, nobody, 3, data, 2, MPI_INT, nobody, 3, comm, &requests[1]);
    MPI_Isendrecv_replace(data, 2, MPI_INT, nobody, 3, nobody, 3, comm, &requests[2]);
    MPI_Recv_init(data, 2, MPI_INT, nobody, 3, comm, &requests[3]);
    MPI_Ssend_init(data, 2, MPI_INT, nobody, 3, comm, &requests[4]);
    MPI_Bsend_init(data, 2, MPI_INT, nobody, 3, comm, &requests[5]);
    MPI_Irsend(data, 2, MPI_INT, nobody, 3, comm, &requests[6]);
    MPI_Startall(3, &requests[3]);
    MPI_Waitall(ALL, requests, statuses);
    for (int i = 0; i < RECEIVES; i++) {
        expect_from_nobody(&statuses[i]);
    }
    for (int i = 3; i < 6; i++) {
        MPI_Request_free(&requests[i]);
    }
    EXPECT(messages[0] == MPI_MESSAGE_NULL && messages[1] == MPI_MESSAGE_NULL &&
           has_pattern(data, 8, 1));
}

static void freed_objects_last_as_long_as_their_use(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_vector(2, LONG / 2, -LONG / 2, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    char *data[4];
    for (int i = 0; i < 4; i++) {
        data[i] = allocate(LONG);
        fill_pattern(data[i], LONG, i < 2 ? rank : -1);
        data[i] += LONG / 2;
    }
    MPI_Request requests[5];
    MPI_Message message;
    MPI_Send_init(data[0], 1, type, to, 0, comm, &requests[0]);
    MPI_Recv_init(data[2], 1, type, from, 0, comm, &requests[1]);
    MPI_Isendrecv_replace(data[1], 1, type, to, 1, from, 1, comm, &requests[2]);
    MPI_Issend(data[0], 1, type, to, 2, comm, &requests[3]);
    MPI_Mprobe(from, 2, comm, &message, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Imrecv(data[3], 1, type, &message, &requests[4]);
    MPI_Type_free(&type);
    MPI_Startall(2, requests);
    MPI_Request_free(&requests[0]);
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);
    for (int i = 1; i < 4; i++) {
        EXPECT(has_pattern(data[i] - LONG / 2, LONG, from));
    }
    MPI_Barrier(MPI_COMM_WORLD); /* The freed send is over only now. */
}

static void replacing_sends_what_was_there(void)
{
    for (int bytes = 0; bytes < 3 * LONG; bytes = 5 * bytes + 1) {
        void *data = allocate(bytes);
        fill_pattern(data, bytes, rank);
        MPI_Sendrecv_replace(data, bytes, MPI_BYTE, to, 0, from, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        EXPECT(has_pattern(data, bytes, from));
    }
}

/* With a high eager limit, these are claimed while most of their data is still to come. */
static void messages_are_claimed_as_they_arrive(void)
{
    enum {
        COUNT = 3,
        BYTES = 6 * LONG
    };
    void *out = allocate(BYTES);
    void *in = allocate(BYTES);
    fill_pattern(out, BYTES, rank);
    MPI_Request requests[COUNT];
    MPI_Message messages[COUNT];
    for (int i = 0; i < COUNT; i++) {
        MPI_Isend(out, BYTES - i, MPI_BYTE, to, i, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Mprobe(from, MPI_ANY_TAG, MPI_COMM_WORLD, &messages[0], MPI_STATUS_IGNORE);
    for (int i = 1; i <= COUNT; i++) {
        const int next = i % COUNT; /* The first is received last. */
        if (next > 0) {
            MPI_Mprobe(from, MPI_ANY_TAG, MPI_COMM_WORLD, &messages[next], MPI_STATUS_IGNORE);
        }
        fill_pattern(in, BYTES, -1);
        MPI_Mrecv(in, BYTES - next, MPI_BYTE, &messages[next], MPI_STATUS_IGNORE);
        EXPECT(has_pattern(in, BYTES - next, from));
    }
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
}

static void a_send_to_oneself_is_cancelled_at_once(void)
{
    for (int bytes = 1; bytes < 1000000; bytes *= 3) {
        MPI_Request request;
        MPI_Status status;
        int done;
        int cancelled;
        MPI_Issend(memset(allocate(bytes), 1, bytes), bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD,
                   &request);
        MPI_Cancel(&request);
        MPI_Test(&request, &done, &status);
        EXPECT(done);
        MPI_Test_cancelled(&status, &cancelled);
        EXPECT(cancelled);
    }
}

/* So many that most are still queued, whether eager or not. The youngest go first. */
static void queued_sends_are_cancelled(void)
{
    enum {
        COUNT = 6000
    };
    static MPI_Request requests[COUNT];
    static int values[COUNT];
    int sent = 0;
    for (int i = 0; i < COUNT; i++) {
        (i % 2 ? MPI_Isend : MPI_Issend)(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
    }
    for (int i = COUNT - 1; i >= 0; i--) {
        MPI_Cancel(&requests[i]);
    }
    for (int i = 0; i < COUNT; i++) {
        MPI_Status status;
        int cancelled;
        MPI_Wait(&requests[i], &status);
        MPI_Test_cancelled(&status, &cancelled);
        EXPECT(cancelled || i % 2);
        sent += !cancelled;
    }
    /* The progress thread may empty the queue while this one waits for a core. */
    const char *progress = getenv("WEFT_PROGRESS");
    if (progress && strcmp(progress, "off") == 0) {
        EXPECT(sent < COUNT / 2);
    }
    MPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_SELF);
    for (int i = 0; i <= sent; i++) {
        MPI_Status status;
        MPI_Recv(values, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_SELF, &status);
        EXPECT_EQUAL(status.MPI_TAG, i == sent);
    }
}

static void a_send_is_recalled_from_a_freed_communicator(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (rank > 0) {
        MPI_Comm_free(&comm);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        void *data = allocate(LONG);
        fill_pattern(data, LONG, 0);
        MPI_Issend(data, LONG, MPI_BYTE, to, 0, comm, &request);
        MPI_Comm_free(&comm);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        EXPECT(cancelled);
    }
}

void run_cases(void)
{
    to = (rank + 1) % size;
    from = (rank + size - 1) % size;
    RUN(every_call_takes_a_null_peer);
    RUN(freed_objects_last_as_long_as_their_use);
    RUN(replacing_sends_what_was_there);
    RUN(messages_are_claimed_as_they_arrive);
    RUN(a_send_to_oneself_is_cancelled_at_once);
    RUN(queued_sends_are_cancelled);
    RUN(a_send_is_recalled_from_a_freed_communicator);
}
