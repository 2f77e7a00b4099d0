/* Matching order, against a model that keeps two lists and searches them from the front.
 *
 * Every rank draws the same script of sends to rank 0 and of receives there. After each send, rank
 * 0 waits for a marker from the same sender, so that the order of arrival is the script's. */
#include "support/ranks.h"

enum {
    ROUNDS = 30,
    EVENTS = 120,
    COMMS = 2,
    TAGS = 3,
    LONG = 70000, /* ints, which is past the eager limits */
};

typedef struct {
    bool is_send;
    int comm;
    int source;
    int tag;
    int count;
    int partner; /* the event that the model matches it with, or -1 */
} event;

static MPI_Comm comms[COMMS];
static event script[2 * EVENTS];
static int events;

static bool takes(const event *receive, const event *send)
{
    return receive->comm == send->comm &&
           (receive->source == MPI_ANY_SOURCE || receive->source == send->source) &&
           (receive->tag == MPI_ANY_TAG || receive->tag == send->tag);
}

static void add_event(event added)
{
    added.partner = -1;
    for (int i = 0; i < events && added.partner < 0; i++) {
        event *old = &script[i];
        if (old->partner < 0 && old->is_send != added.is_send &&
            (added.is_send ? takes(old, &added) : takes(&added, old))) {
            old->partner = events;
            added.partner = i;
        }
    }
    script[events++] = added;
}

static void draw_script(uint64_t *seed)
{
    events = 0;
    const int wildcards = (int)random_between(seed, 0, 2); /* in four */
    for (int i = 0; i < EVENTS; i++) {
        event e = {.is_send = random_between(seed, 0, 1)};
        e.comm = (int)random_between(seed, 0, COMMS - 1);
        e.source = (int)random_between(seed, 0, size - 1);
        e.tag = (int)random_between(seed, 0, TAGS - 1);
        e.count = random_between(seed, 0, 9) ? 1 : LONG;
        e.source = !e.is_send && random_between(seed, 0, 3) < wildcards ? MPI_ANY_SOURCE : e.source;
        e.tag = !e.is_send && random_between(seed, 0, 3) < wildcards ? MPI_ANY_TAG : e.tag;
        add_event(e);
    }
    /* Each event that is left over is the oldest that its own mirror image matches. */
    for (int i = 0; i < EVENTS; i++) {
        event mirror = script[i];
        mirror.is_send = !mirror.is_send;
        mirror.source = mirror.source == MPI_ANY_SOURCE ? size - 1 : mirror.source;
        mirror.tag = mirror.tag == MPI_ANY_TAG ? 0 : mirror.tag;
        if (script[i].partner < 0) {
            add_event(mirror);
        }
    }
}

static void play_send(int index, MPI_Request *request)
{
    const event *e = &script[index];
    if (rank == 0) {
        MPI_Send(NULL, 0, MPI_INT, e->source, 0, MPI_COMM_WORLD);
    }
    if (rank == e->source) {
        int *data = allocate(e->count * sizeof(int));
        for (int i = 0; i < e->count; i++) {
            data[i] = index;
        }
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Isend(data, e->count, MPI_INT, 0, e->tag, comms[e->comm], request);
        MPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
    }
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, e->source, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void expect_status_of(const MPI_Status *status, const event *send)
{
    EXPECT(status->MPI_SOURCE == send->source && status->MPI_TAG == send->tag);
    EXPECT_EQUAL(count_of(status, MPI_INT), send->count);
}

static int *play_receive(int index, MPI_Request *request)
{
    const event *e = &script[index];
    int found;
    MPI_Status status;
    MPI_Iprobe(e->source, e->tag, comms[e->comm], &found, &status);
    EXPECT_EQUAL(found, e->partner < index);
    if (found) {
        expect_status_of(&status, &script[e->partner]);
    }
    int *data = allocate(LONG * sizeof(int));
    MPI_Irecv(data, LONG, MPI_INT, e->source, e->tag, comms[e->comm], request);
    return data;
}

static void play_script(void)
{
    MPI_Request requests[2 * EVENTS];
    MPI_Status statuses[2 * EVENTS];
    int *received[2 * EVENTS] = {0};
    for (int i = 0; i < events; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (script[i].is_send) {
            play_send(i, &requests[i]);
        } else if (rank == 0) {
            received[i] = play_receive(i, &requests[i]);
        }
        if (i % 40 == 0) {
            MPI_Barrier(comms[0]); /* whose messages no wildcard may take */
        }
    }
    MPI_Waitall(events, requests, statuses);
    for (int i = 0; i < events; i++) {
        if (received[i]) {
            const event *send = &script[script[i].partner];
            expect_status_of(&statuses[i], send);
            EXPECT_EQUAL(received[i][0], script[i].partner);
            EXPECT_EQUAL(received[i][send->count - 1], script[i].partner);
        }
    }
}

static void messages_match_as_in_the_model(void)
{
    uint64_t seed = 1;
    for (int i = 0; i < COMMS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        note("in round %d", round);
        draw_script(&seed);
        play_script();
        release_memory();
    }
    for (int i = 0; i < COMMS; i++) {
        MPI_Comm_free(&comms[i]);
    }
}

/* Deep enough for the tables to grow many times. The second pass has the messages come first. */
static void deep_queues_match_by_tag(void)
{
    enum {
        DEPTH = 20000
    };
    int *values = allocate(2 * DEPTH * sizeof(int));
    MPI_Request *requests = allocate(2 * DEPTH * sizeof *requests);
    for (int pass = 0; pass < 4; pass++) {
        for (int i = 0; i < DEPTH; i++) {
            if (pass == 0 || pass == 3) {
                MPI_Irecv(&values[i], 1, MPI_INT, (rank + size - 1) % size, i * 1024,
                          MPI_COMM_WORLD, &requests[i]);
            } else {
                values[DEPTH + i] = pass / 2 + DEPTH - 1 - i;
                MPI_Isend(&values[DEPTH + i], 1, MPI_INT, (rank + 1) % size, (DEPTH - 1 - i) * 1024,
                          MPI_COMM_WORLD, &requests[DEPTH + i]);
            }
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (pass % 2 == 1) {
            MPI_Waitall(2 * DEPTH, requests, MPI_STATUSES_IGNORE);
            for (int i = 0; i < DEPTH; i++) {
                EXPECT_EQUAL(values[i], pass / 2 + i);
            }
        }
    }
}

void run_cases(void)
{
    RUN(messages_match_as_in_the_model);
    RUN(deep_queues_match_by_tag);
}
