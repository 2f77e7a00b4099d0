/* Transfers advance while every rank is outside MPI. A rank sees that by watching its buffer. */
#include "support/ranks.h"
#include "support/threads.h"

#include <fenv.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 60,
    LONG_COUNT = 2500001, /* 20 MB of doubles */
    MEDIUM_COUNT = 40001,
};

#define NEXT ((rank + 1) % size)
#define PREVIOUS ((rank + size - 1) % size)

static double *filled(int count, double value)
{
    double *values = allocate(count * sizeof *values);
    for (int i = 0; i < count; i++) {
        values[i] = value;
    }
    return values;
}

/* A program may not read a buffer that is in use. This one does, so that it need not call MPI. */
__attribute__((no_sanitize("thread"))) static void await_values(const volatile double *values,
                                                                int count, int stride, double value)
{
    const time_t end = time(NULL) + PATIENCE_SECONDS;
    for (int i = 0; i < count; i += stride) {
        while (values[i] != value) {
            EXPECT(time(NULL) < end);
            usleep(200);
        }
    }
}

/* Keeps a rank that has its own data outside MPI until the others have theirs. */
static void stay_outside(void)
{
    usleep(100000);
}

static void exchange(int count, MPI_Datatype type, int length, int stride)
{
    double *out = filled(length, rank);
    double *in = filled(length, -1);
    MPI_Request requests[2];
    MPI_Irecv(in, count, type, PREVIOUS, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, count, type, NEXT, 0, MPI_COMM_WORLD, &requests[1]);
    await_values(in, length, stride, PREVIOUS);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* The later rounds find that the program overlaps, and take the paths for that. */
static void long_messages_arrive(void)
{
    exchange(LONG_COUNT, MPI_DOUBLE, LONG_COUNT, 1);
    for (int round = 0; round < 9; round++) {
        exchange(MEDIUM_COUNT, MPI_DOUBLE, MEDIUM_COUNT, 1);
    }
}

static void short_messages_arrive(void)
{
    for (int round = 0; round < 20; round++) {
        exchange(1 + round * 101, MPI_DOUBLE, 1 + round * 101, 1);
    }
}

/* The receive of such a call is over before its send has begun. */
static void messages_arrive_after_a_sendrecv_at_an_edge(void)
{
    double *out = filled(MEDIUM_COUNT, rank);
    double *in = filled(MEDIUM_COUNT, -1);
    MPI_Sendrecv(out, MEDIUM_COUNT, MPI_DOUBLE, rank + 1 < size ? NEXT : MPI_PROC_NULL, 0, in,
                 MEDIUM_COUNT, MPI_DOUBLE, rank > 0 ? PREVIOUS : MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (rank == 0) {
        MPI_Request request;
        MPI_Irecv(in, 1, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD, &request);
        await_values(in, 1, 1, 1);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        stay_outside();
        MPI_Send(out, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    }
}

/* Such data cannot be read by its receiver, so the sender has to keep writing. */
static void strided_messages_arrive(void)
{
    MPI_Datatype strided;
    MPI_Type_vector(LONG_COUNT / 3, 1, 3, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    exchange(1, strided, LONG_COUNT / 3 * 3, 3);
    MPI_Type_free(&strided);
}

/* The sender stays outside until the message has come back, which takes all of it to have left. */
static void buffered_sends_leave(void)
{
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    double *data = filled(LONG_COUNT, rank == 0 ? 7 : 0);
    if (rank == 0) {
        double answer = 0;
        MPI_Request request;
        MPI_Irecv(&answer, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Bsend(data, LONG_COUNT, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        await_values(&answer, 1, 1, 7);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(data, LONG_COUNT, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&data[LONG_COUNT - 1], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
    void *address;
    int bytes;
    MPI_Buffer_detach(&address, &bytes);
}

static void allreduce(int count, double mine, double sum)
{
    double *out = filled(count, mine);
    double *in = filled(count, -1);
    MPI_Request request;
    MPI_Iallreduce(out, in, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    await_values(in, count, 1, sum);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void collectives_finish(void)
{
    const int counts[] = {1, LONG_COUNT, 3, MEDIUM_COUNT, MEDIUM_COUNT, 1001, MEDIUM_COUNT};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        allreduce(counts[i], rank + 1, size * (size + 1) / 2.0);
    }
}

static void persistent_collectives_finish(void)
{
    double *data = filled(MEDIUM_COUNT, 0);
    MPI_Request request;
    MPI_Bcast_init(data, MEDIUM_COUNT, MPI_DOUBLE, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int round = 1; round <= 3; round++) {
        for (int i = 0; rank == 0 && i < MEDIUM_COUNT; i++) {
            data[i] = round;
        }
        MPI_Start(&request);
        await_values(data, MEDIUM_COUNT, 1, round);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

/* The thread is there by now, so it cannot have inherited the mode. */
static void reductions_round_as_the_program_does(void)
{
    allreduce(MEDIUM_COUNT, rank == 0 ? 1 : rank == 1 ? 0x1p-80 : 0, 1);
    fesetround(FE_UPWARD);
    allreduce(MEDIUM_COUNT, rank == 0 ? 1 : rank == 1 ? 0x1p-80 : 0, 1 + 0x1p-52);
    fesetround(FE_TONEAREST);
}

static pthread_t main_thread;
static int callbacks;

static void add(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)type;
    EXPECT(pthread_equal(pthread_self(), main_thread));
    for (int i = 0; i < *length; i++) {
        ((double *)inout)[i] += ((double *)in)[i];
    }
}

static void user_operations_wait_for_the_program(void)
{
    main_thread = pthread_self();
    MPI_Op op;
    MPI_Op_create(add, true, &op);
    for (int round = 0; round < 4; round++) {
        const int count = round % 2 ? 3 : MEDIUM_COUNT;
        double *values = filled(count, 1);
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, op, MPI_COMM_WORLD, &request);
        stay_outside();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(values[0] + values[count - 1], 2 * size);
    }
    MPI_Op_free(&op);
}

static void on_event(MPI_T_event_instance event, MPI_T_event_registration registration,
                     MPI_T_cb_safety safety, void *unused)
{
    (void)event;
    (void)registration;
    (void)safety;
    (void)unused;
    EXPECT(pthread_equal(pthread_self(), main_thread));
    callbacks++;
}

static void tool_callbacks_wait_for_the_program(void)
{
    main_thread = pthread_self();
    int provided;
    int index;
    MPI_T_event_registration registration;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_event_get_index("message_arrived", &index);
    MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration);
    MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, NULL,
                                  on_event);
    MPI_Barrier(MPI_COMM_WORLD);
    int value = rank;
    MPI_Request request;
    MPI_Isendrecv_replace(&value, 1, MPI_INT, NEXT, 0, PREVIOUS, 0, MPI_COMM_WORLD, &request);
    stay_outside();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(callbacks >= 1); /* The barrier's own message may have come before the registration. */
    MPI_T_event_handle_free(registration, NULL, NULL);
    MPI_T_finalize();
}

static void a_forked_child_leaves_the_thread_alone(void)
{
    for (int round = 0; round < 5; round++) {
        double *out = filled(MEDIUM_COUNT, rank);
        double *in = filled(MEDIUM_COUNT, -1);
        MPI_Request request;
        MPI_Isendrecv(out, MEDIUM_COUNT, MPI_DOUBLE, NEXT, 0, in, MEDIUM_COUNT, MPI_DOUBLE,
                      PREVIOUS, 0, MPI_COMM_WORLD, &request);
        usleep(round * 300);
        const pid_t child = fork();
        if (child == 0) {
            int childs_rank = -1;
            MPI_Comm_rank(MPI_COMM_WORLD, &childs_rank);
            execl("/bin/sh", "sh", "-c", childs_rank == rank ? "exit 0" : "exit 1", NULL);
        }
        int status;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
        await_values(in, MEDIUM_COUNT, 1, PREVIOUS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* Passes once the background thread has not run for a third of a second. */
static void await_silence(void)
{
    const time_t end = time(NULL) + PATIENCE_SECONDS;
    for (long before = -1, now; (now = count_switches("weft-progress")) != before; before = now) {
        EXPECT(now > 0 && time(NULL) < end);
        usleep(330000);
    }
}

static void the_thread_sleeps_while_nothing_comes(void)
{
    exchange(MEDIUM_COUNT, MPI_DOUBLE, MEDIUM_COUNT, 1);
    await_silence();
    double in = -1;
    const double out = rank;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_DOUBLE, PREVIOUS, 0, MPI_COMM_WORLD, &request);
    await_silence();
    MPI_Send(&out, 1, MPI_DOUBLE, NEXT, 0, MPI_COMM_WORLD);
    await_values(&in, 1, 1, PREVIOUS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void no_thread_is_started_if_it_is_off(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const size_t threads = count_threads();
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Request unmatched;
    MPI_Irecv(NULL, 0, MPI_BYTE, PREVIOUS, 0, MPI_COMM_WORLD, &unmatched);
    stay_outside();
    EXPECT_EQUAL(count_threads(), threads + !getenv("WEFT_PROGRESS"));
    MPI_Cancel(&unmatched);
    MPI_Wait(&unmatched, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void run_cases(void)
{
    RUN(no_thread_is_started_if_it_is_off);
    RUN(short_messages_arrive);
    RUN(long_messages_arrive);
    RUN(messages_arrive_after_a_sendrecv_at_an_edge);
    RUN(strided_messages_arrive);
    RUN(buffered_sends_leave);
    RUN(collectives_finish);
    RUN(persistent_collectives_finish);
    RUN(reductions_round_as_the_program_does);
    RUN(user_operations_wait_for_the_program);
    RUN(tool_callbacks_wait_for_the_program);
    RUN(a_forked_child_leaves_the_thread_alone);
    RUN(the_thread_sleeps_while_nothing_comes);
}
