/* Several threads of each rank in MPI at once. */
#include "support/ranks.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    THREADS = 4,
    ROUNDS = 60,
    LONGEST = 30000,
    UNTIL_ASLEEP = 20000, /* microseconds */
};

int thread_level = MPI_THREAD_MULTIPLE;

static int next;
static int previous;
static MPI_Comm comms[THREADS];

typedef struct {
    void (*work)(int index);
    int index;
    pthread_t thread;
} worker;

static void *run_worker(void *argument)
{
    const worker *self = argument;
    self->work(self->index);
    return NULL;
}

static void start_worker(worker *made, void (*work)(int), int index)
{
    *made = (worker){.work = work, .index = index};
    EXPECT(pthread_create(&made->thread, NULL, run_worker, made) == 0);
}

/* Runs `work` in every thread, and `meanwhile` in this one, if there is any. */
static void in_threads(void (*work)(int), void (*meanwhile)(void))
{
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        start_worker(&workers[i], work, i);
    }
    if (meanwhile) {
        meanwhile();
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
    }
}

static int count_in(int round)
{
    return round % 5 ? 1 + round : LONGEST;
}

/* Calls MPI, as an operation may. */
static void keep_larger(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int bytes;
    MPI_Type_size(*type, &bytes);
    EXPECT(bytes == sizeof(int));
    for (int i = 0; i < *count; i++) {
        int *kept = (int *)inout + i;
        *kept = ((int *)in)[i] > *kept ? ((int *)in)[i] : *kept;
    }
}

static void exchange_and_reduce(int index)
{
    int is_main;
    MPI_Is_thread_main(&is_main);
    EXPECT(!is_main);
    MPI_Op own;
    MPI_Op_create(keep_larger, 1, &own);
    int out[LONGEST] = {0};
    int in[LONGEST];
    for (int round = 0; round < ROUNDS; round++) {
        const int count = count_in(round);
        out[count - 1] = round + rank;
        MPI_Sendrecv(out, count, MPI_INT, next, 0, in, count, MPI_INT, previous, 0, comms[index],
                     MPI_STATUS_IGNORE);
        EXPECT(in[count - 1] == round + previous);
        MPI_Op op = round % 3 ? MPI_MAX : own;
        MPI_Request request = MPI_REQUEST_NULL;
        if (round % 2) {
            MPI_Iallreduce(out, in, count, MPI_INT, op, comms[index], &request);
        } else {
            MPI_Allreduce(out, in, count, MPI_INT, op, comms[index]);
        }
        MPI_Waitany(1, &request, &(int){0}, MPI_STATUS_IGNORE);
        EXPECT(in[count - 1] == round + size - 1);
    }
    MPI_Op_free(&own);
}

static void make_objects(int index)
{
    for (int round = 0; round < ROUNDS / 4; round++) {
        MPI_Comm comm;
        MPI_Datatype kind;
        MPI_Datatype type;
        MPI_Comm_dup(comms[index], &comm);
        MPI_Type_create_f90_integer(5 + round % 5, &kind);
        MPI_Type_vector(2, 1, 2 + index, kind, &type);
        MPI_Type_commit(&type);
        int values[3 + THREADS] = {0};
        values[2 + index] = rank + round;
        MPI_Sendrecv_replace(values, 1, type, next, 0, previous, 0, comm, MPI_STATUS_IGNORE);
        EXPECT(values[2 + index] == previous + round);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
}

static atomic_int times_received[THREADS * ROUNDS];

/* Every thread competes for every message. */
static void claim_messages(int index)
{
    int in[LONGEST];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Message message;
        MPI_Status status;
        int count;
        for (int found = 0; index % 2 && !found;) {
            MPI_Improbe(previous, MPI_ANY_TAG, comms[0], &found, &message, &status);
        }
        if (index % 2 == 0) {
            MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comms[0], &message, &status);
        }
        MPI_Get_count(&status, MPI_INT, &count);
        MPI_Mrecv(in, count, MPI_INT, &message, MPI_STATUS_IGNORE);
        EXPECT(count == count_in(status.MPI_TAG) && in[count - 1] == status.MPI_TAG);
        EXPECT(++times_received[status.MPI_TAG] == 1);
    }
}

static void send_to_claimants(void)
{
    static int out[LONGEST];
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int tag = 0; tag < THREADS * ROUNDS; tag++) {
        out[count_in(tag) - 1] = tag;
        (tag % 2 ? MPI_Send : MPI_Bsend)(out, count_in(tag), MPI_INT, next, tag, comms[0]);
    }
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

/* A receive, a persistent receive, a synchronous send and a generalised request. */
static MPI_Request stuck[THREADS];

static int say_cancelled(void *state, MPI_Status *status)
{
    (void)state;
    return MPI_Status_set_cancelled(status, 1);
}

static int complete_on_cancel(void *request, int complete)
{
    return complete ? MPI_SUCCESS : MPI_Grequest_complete(*(MPI_Request *)request);
}

static void start_stuck_requests(void)
{
    static int values[2];
    MPI_Irecv(&values[0], 1, MPI_INT, previous, 1, MPI_COMM_WORLD, &stuck[0]);
    MPI_Recv_init(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &stuck[1]);
    MPI_Start(&stuck[1]);
    MPI_Issend(NULL, 0, MPI_INT, next, 2, MPI_COMM_WORLD, &stuck[2]);
    MPI_Grequest_start(say_cancelled, NULL, complete_on_cancel, &stuck[3], &stuck[3]);
}

static void wait_to_be_cancelled(int index)
{
    MPI_Request request = stuck[index];
    MPI_Status status;
    int cancelled;
    if (index % 2) {
        MPI_Wait(&request, &status);
    } else {
        MPI_Waitsome(1, &request, &(int){0}, &(int){0}, &status);
    }
    MPI_Test_cancelled(&status, &cancelled);
    EXPECT(cancelled);
}

static void cancel_each(void)
{
    for (int i = 0; i < THREADS; i++) {
        usleep(UNTIL_ASLEEP);
        MPI_Cancel(&stuck[i]);
    }
}

static sem_t inside;
static sem_t may_leave;

/* Blocks as one that needs an interpreter's lock does. */
static void wait_for_leave(void *in, void *inout, int *count, MPI_Datatype *type)
{
    sem_post(&inside);
    sem_wait(&may_leave);
    keep_larger(in, inout, count, type);
}

static void block_in_an_operation(int index)
{
    MPI_Op op;
    int value = -1;
    MPI_Op_create(wait_for_leave, 1, &op);
    MPI_Reduce_local(&index, &value, 1, MPI_INT, op);
    MPI_Op_free(&op);
    EXPECT(value == index);
}

static void go_on_beside_operations(void)
{
    for (int i = 0; i < THREADS; i++) {
        sem_wait(&inside);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < THREADS; i++) {
        sem_post(&may_leave);
    }
}

static void listen_throughout(int expected)
{
    int value;
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EXPECT(value == expected);
}

static void each_thread_has_its_collectives(void)
{
    in_threads(exchange_and_reduce, NULL);
}

static void objects_are_made_at_once(void)
{
    in_threads(make_objects, NULL);
}

static void each_message_is_claimed_once(void)
{
    in_threads(claim_messages, send_to_claimants);
}

static void another_thread_cancels_a_wait(void)
{
    start_stuck_requests();
    in_threads(wait_to_be_cancelled, cancel_each);
    MPI_Request_free(&stuck[1]);
}

static void a_blocked_operation_stops_nobody(void)
{
    in_threads(block_in_an_operation, go_on_beside_operations);
}

static void a_blocked_receive_stops_nobody(void)
{
    worker listener;
    start_worker(&listener, listen_throughout, 7);
    usleep(UNTIL_ASLEEP);
    each_thread_has_its_collectives();
    another_thread_cancels_a_wait();
    usleep(UNTIL_ASLEEP);
    MPI_Send((int[]){7}, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    pthread_join(listener.thread, NULL);
}

void run_cases(void)
{
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    sem_init(&inside, 0, 0);
    sem_init(&may_leave, 0, 0);
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    }
    RUN(each_thread_has_its_collectives);
    RUN(objects_are_made_at_once);
    RUN(each_message_is_claimed_once);
    RUN(another_thread_cancels_a_wait);
    RUN(a_blocked_operation_stops_nobody);
    RUN(a_blocked_receive_stops_nobody);
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_free(&comms[i]);
    }
}
