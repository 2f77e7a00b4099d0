/* Random scripts of every way to send, to receive and to cancel, against a naive model of matching.
 * All ranks follow one script, each sending to one neighbour and receiving from another. */
#include "support/ranks.h"

enum {
    MESSAGES = 24,
    TAGS = 3,
    LONGEST = 300000,
    ROUNDS = 12,
};

typedef struct {
    int tag;
    int bytes;
    bool gone; /* received, or cancelled by the rank that sends here */
    MPI_Request request;
} message;

static MPI_Comm comm;
static int to;
static int from;
static uint64_t seed = 11;
static message messages[MESSAGES];

static int pick(int choices)
{
    return (int)random_between(&seed, 0, choices - 1);
}

static void write_script(void)
{
    static const int lengths[] = {0, 1, 100, 129, 3000, 14000, 70000, LONGEST};
    for (int i = 0; i < MESSAGES; i++) {
        messages[i] = (message){.tag = pick(TAGS), .bytes = lengths[pick(8)]};
    }
}

static void *data_of(int index)
{
    void *data = allocate(messages[index].bytes);
    fill_pattern(data, messages[index].bytes, index);
    return data;
}

static void expect_message(int index, const void *data, const MPI_Status *status)
{
    int cancelled;
    MPI_Test_cancelled(status, &cancelled);
    EXPECT(!cancelled && status->MPI_SOURCE == from && status->MPI_TAG == messages[index].tag);
    EXPECT_EQUAL(count_of(status, MPI_BYTE), messages[index].bytes);
    EXPECT(!data || has_pattern(data, messages[index].bytes, index));
}

/* Completes a request, and frees it if it is persistent. Returns whether it was cancelled. */
static bool finish(MPI_Request *request, MPI_Status *status)
{
    int cancelled;
    MPI_Wait(request, status);
    MPI_Test_cancelled(status, &cancelled);
    if (*request != MPI_REQUEST_NULL) {
        MPI_Request_free(request);
    }
    return cancelled;
}

typedef int send_call(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

/* The ready modes are last. Returns whether the send is synchronous. */
static bool start_send(int index, int modes)
{
    static send_call *const calls[][2] = {{MPI_Issend, MPI_Ssend_init},
                                          {MPI_Isend, MPI_Send_init},
                                          {MPI_Ibsend, MPI_Bsend_init},
                                          {MPI_Irsend, MPI_Rsend_init}};
    message *sent = &messages[index];
    const int mode = pick(modes);
    const bool persistent = pick(2);
    calls[mode][persistent](data_of(index), sent->bytes, MPI_BYTE, to, sent->tag, comm,
                            &sent->request);
    if (persistent) {
        MPI_Start(&sent->request);
    }
    return mode == 0;
}

static void start_receive(void *data, int source, int tag, MPI_Request *request)
{
    if (pick(2)) {
        MPI_Irecv(data, LONGEST, MPI_BYTE, source, tag, comm, request);
    } else {
        MPI_Recv_init(data, LONGEST, MPI_BYTE, source, tag, comm, request);
        MPI_Start(request);
    }
}

/* Nothing has been matched yet, so a synchronous send can always be taken back. */
static void send_all_and_cancel_some(void)
{
    bool synchronous[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        synchronous[i] = start_send(i, 3);
    }
    bool cancelled[MESSAGES] = {0};
    for (int i = 0; i < MESSAGES; i++) {
        if (pick(3) == 0) {
            MPI_Cancel(&messages[i].request);
            cancelled[i] = finish(&messages[i].request, &(MPI_Status){0});
            EXPECT(cancelled[i] || !synchronous[i]);
        }
    }
    MPI_Sendrecv_replace(cancelled, MESSAGES, MPI_C_BOOL, to, TAGS, from, TAGS, comm,
                         MPI_STATUS_IGNORE);
    for (int i = 0; i < MESSAGES; i++) {
        messages[i].gone = cancelled[i];
    }
}

static int oldest_with(int tag)
{
    for (int i = 0; i < MESSAGES; i++) {
        if (!messages[i].gone && (tag == MPI_ANY_TAG || tag == messages[i].tag)) {
            return i;
        }
    }
    return -1;
}

static void receive_claimed(int index, MPI_Message *claimed, bool blocking)
{
    void *data = allocate(messages[index].bytes);
    MPI_Status status;
    MPI_Request request;
    if (blocking) {
        MPI_Mrecv(data, messages[index].bytes, MPI_BYTE, claimed, &status);
    } else {
        MPI_Imrecv(data, messages[index].bytes, MPI_BYTE, claimed, &request);
        MPI_Cancel(&request); /* It is matched, so this must do nothing. */
        MPI_Wait(&request, &status);
    }
    EXPECT(*claimed == MPI_MESSAGE_NULL);
    expect_message(index, data, &status);
}

/* Receives or claims the message that the model gives for a random pattern, if there is one. */
static void take_one(MPI_Message *claimed)
{
    const int source = pick(2) ? from : MPI_ANY_SOURCE;
    const int tag = pick(3) ? pick(TAGS) : MPI_ANY_TAG;
    const int index = oldest_with(tag);
    MPI_Status status;
    int found;
    MPI_Iprobe(source, tag, comm, &found, &status);
    EXPECT_EQUAL(found, index >= 0);
    if (!found) {
        return;
    }
    expect_message(index, NULL, &status);
    messages[index].gone = true;
    const int way = pick(4);
    void *data = way < 2 ? NULL : allocate(LONGEST);
    MPI_Request request;
    if (way == 0) {
        MPI_Mprobe(source, tag, comm, &claimed[index], &status);
    } else if (way == 1) {
        MPI_Improbe(source, tag, comm, &found, &claimed[index], &status);
        EXPECT(found);
    } else if (way == 2) {
        MPI_Recv(data, LONGEST, MPI_BYTE, source, tag, comm, &status);
    } else {
        start_receive(data, source, tag, &request);
        finish(&request, &status);
    }
    expect_message(index, data, &status);
}

static void finish_sends(void)
{
    for (int i = 0; i < MESSAGES; i++) {
        EXPECT(!finish(&messages[i].request, &(MPI_Status){0}));
    }
    MPI_Barrier(comm);
    release_memory();
}

static void messages_come_first(void)
{
    const uint64_t start = random_next(&seed);
    for (int round = 0; round < ROUNDS; round++) {
        note("round %d", round);
        seed = start + round; /* Ranks draw unequally once their cancels have fared differently. */
        write_script();
        send_all_and_cancel_some();
        MPI_Barrier(comm);
        MPI_Message claimed[MESSAGES];
        for (int i = 0; i < MESSAGES; i++) {
            claimed[i] = MPI_MESSAGE_NULL;
        }
        while (oldest_with(MPI_ANY_TAG) >= 0) {
            take_one(claimed);
        }
        for (int i = MESSAGES - 1; i >= 0; i--) {
            if (claimed[i] != MPI_MESSAGE_NULL) {
                receive_claimed(i, &claimed[i], pick(2));
            }
        }
        finish_sends();
    }
    seed = start;
}

typedef struct {
    int tag;
    int takes; /* a message's index, or -1 */
    void *data;
    MPI_Request request;
} receive;

static void cancel_receive(receive *posted)
{
    MPI_Cancel(&posted->request);
    EXPECT(finish(&posted->request, &(MPI_Status){0}));
}

/* Gives a message to the oldest receive that takes it. Returns whether there is one. */
static bool assign(int index, receive *receives)
{
    for (receive *posted = receives; posted < receives + MESSAGES; posted++) {
        if (posted->request != MPI_REQUEST_NULL && posted->takes < 0 &&
            (posted->tag == MPI_ANY_TAG || posted->tag == messages[index].tag)) {
            posted->takes = index;
            return true;
        }
    }
    return false;
}

static void receives_come_first(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        note("round %d", round);
        write_script();
        receive receives[MESSAGES];
        for (receive *posted = receives; posted < receives + MESSAGES; posted++) {
            *posted = (receive){pick(4) ? pick(TAGS) : MPI_ANY_TAG, -1, allocate(LONGEST), NULL};
            start_receive(posted->data, pick(2) ? from : MPI_ANY_SOURCE, posted->tag,
                          &posted->request);
        }
        for (int i = 0; i < MESSAGES / 3; i++) {
            receive *victim = &receives[pick(MESSAGES)];
            if (victim->request != MPI_REQUEST_NULL) {
                cancel_receive(victim);
            }
        }
        MPI_Barrier(comm);
        for (int i = 0; i < MESSAGES; i++) {
            messages[i].request = MPI_REQUEST_NULL;
            if (assign(i, receives)) {
                start_send(i, 4);
            }
        }
        for (receive *posted = receives; posted < receives + MESSAGES; posted++) {
            MPI_Status status;
            if (posted->takes >= 0) {
                finish(&posted->request, &status);
                expect_message(posted->takes, posted->data, &status);
            } else if (posted->request != MPI_REQUEST_NULL) {
                cancel_receive(posted);
            }
        }
        finish_sends();
    }
}

/* The receive is posted at once, so each cancel races with a match. Exactly one must win. */
static void a_send_is_cancelled_or_received(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        write_script();
        for (int i = 0; i < MESSAGES; i++) {
            start_send(i, 2);
            if (pick(2)) {
                MPI_Iprobe(from, TAGS, comm, &(int){0}, MPI_STATUS_IGNORE);
            }
            MPI_Cancel(&messages[i].request);
            void *data = allocate(LONGEST);
            MPI_Request request;
            MPI_Status status;
            start_receive(data, from, messages[i].tag, &request);
            bool cancelled = finish(&messages[i].request, &status);
            MPI_Sendrecv_replace(&cancelled, 1, MPI_C_BOOL, to, TAGS, from, TAGS, comm, &status);
            MPI_Cancel(&request);
            EXPECT_EQUAL(finish(&request, &status), cancelled);
            if (!cancelled) {
                expect_message(i, data, &status);
            }
            MPI_Barrier(comm);
            release_memory();
        }
    }
}

static void run_scripts(void)
{
    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    RUN(messages_come_first);
    RUN(receives_come_first);
    RUN(a_send_is_cancelled_or_received);
    MPI_Comm_free(&comm);
}

void run_cases(void)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    to = (rank + 1) % size;
    from = (rank + size - 1) % size;
    run_scripts();
    if (size % 2 == 0) {
        MPI_Comm half;
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
        MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &comm);
        MPI_Comm_free(&half);
        to = from = size / 2 - 1 - rank / 2;
        run_scripts();
    }
}
