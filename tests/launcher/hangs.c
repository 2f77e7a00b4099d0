/* hangs NAME [right]: small programs that deadlock, and with "right" their twins, which only keep
 * the other ranks waiting for longer than a report would take. test_deadlocks.py finds the lines
 * that a report must name by the words in their comments. */
#include <mpi.h>

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum {
    PATIENCE = 3, /* seconds */
    LONG = 1 << 20,
};

static int rank;
static int size;
static bool right;
static int word;
static char outgoing[LONG];
static char incoming[LONG];

static void dawdle(void)
{
    if (right && rank == 0) {
        sleep(PATIENCE);
    }
}

static void send_word(int to, int tag, MPI_Comm comm)
{
    MPI_Send(&rank, 1, MPI_INT, to, tag, comm);
}

static void receive_word(int from, int tag, MPI_Comm comm)
{
    MPI_Recv(&word, 1, MPI_INT, from, tag, comm, IGNORE); /* receive */
}

/* Messages */

static void ring(void)
{
    dawdle();
    if (right) {
        send_word((rank + 1) % size, 7, WORLD);
    }
    receive_word((rank + size - 1) % size, 7, WORLD);
}

static void scattered(void)
{
    dawdle();
    if (right) {
        send_word(size - 1 - rank, size - 1 - rank, WORLD);
    }
    receive_word(size - 1 - rank, rank, WORLD);
}

static void tag(void)
{
    dawdle();
    if (rank == 0) {
        send_word(1, right ? 7 : 8, WORLD);
    } else if (rank == 1) {
        receive_word(0, 7, WORLD);
    }
}

static void source(void)
{
    dawdle();
    if (rank == 0) {
        send_word(1, 7, WORLD);
    } else if (rank == 1) {
        receive_word(right ? 0 : 2, 7, WORLD);
    }
}

static void communicator(void)
{
    MPI_Comm backwards;
    MPI_Comm_split(WORLD, 0, -rank, &backwards);
    MPI_Comm_set_name(backwards, "back\033[2J\n%s");
    dawdle();
    if (rank == 0) {
        send_word(1, 7, right ? backwards : WORLD);
    } else if (rank == 1) {
        receive_word(2, 7, backwards);
    }
    MPI_Comm_free(&backwards);
}

static void sends(void)
{
    dawdle();
    if (right && rank == 0) {
        MPI_Recv(incoming, LONG, MPI_BYTE, size - 1, 3, WORLD, IGNORE);
    }
    MPI_Send(outgoing, LONG, MPI_BYTE, (rank + 1) % size, 3, WORLD); /* send */
    if (!right || rank != 0) {
        MPI_Recv(incoming, LONG, MPI_BYTE, (rank + size - 1) % size, 3, WORLD, IGNORE);
    }
}

static void sendrecv(void)
{
    dawdle();
    if (rank == 1) {
        MPI_Sendrecv(outgoing, LONG, MPI_BYTE, 0, 3, &word, 1, MPI_INT, 0, 4, WORLD, IGNORE);
    } else if (rank == 0) {
        send_word(1, 4, WORLD);
        if (right) {
            MPI_Recv(incoming, LONG, MPI_BYTE, 1, 3, WORLD, IGNORE);
        }
    }
}

static void probe(void)
{
    dawdle();
    if (rank == 1) {
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE); /* probe */
        receive_word(0, 0, WORLD);
    } else if (rank == 0 && right) {
        send_word(1, 0, WORLD);
    }
}

static void any(void)
{
    dawdle();
    if (rank == 1) {
        int words[2];
        MPI_Request requests[2];
        MPI_Irecv(&words[0], 1, MPI_INT, 0, 5, WORLD, &requests[0]);
        MPI_Irecv(&words[1], 1, MPI_INT, 2, 6, WORLD, &requests[1]);
        MPI_Waitany(2, requests, &word, IGNORE); /* any */
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else if (right) {
        send_word(1, rank == 0 ? 5 : 6, WORLD);
    }
}

static void buffered(void)
{
    static char room[LONG + MPI_BSEND_OVERHEAD];
    dawdle();
    if (rank == 1) {
        MPI_Buffer_attach(room, sizeof room);
        MPI_Bsend(outgoing, LONG, MPI_BYTE, 0, 2, WORLD);
        MPI_Buffer_detach(&(void *){NULL}, &word);
    } else if (rank == 0 && right) {
        MPI_Recv(incoming, LONG, MPI_BYTE, 1, 2, WORLD, IGNORE);
    }
}

static void partitioned(void)
{
    MPI_Request request;
    dawdle();
    if (rank == 0) {
        MPI_Psend_init(outgoing, 2, 8, MPI_BYTE, 1, 9, WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Pready_range(0, right ? 1 : 0, request);
    } else if (rank == 1) {
        MPI_Precv_init(incoming, 2, 8, MPI_BYTE, 0, 9, WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
    } else {
        return;
    }
    MPI_Wait(&request, IGNORE);
    MPI_Request_free(&request);
}

/* Collectives, windows and files, which rank 0 leaves out */

static bool takes_part(void)
{
    dawdle();
    return rank != 0 || right;
}

static void allreduce(void)
{
    if (takes_part()) {
        MPI_Allreduce(MPI_IN_PLACE, &(double){1}, 1, MPI_DOUBLE, MPI_SUM, WORLD); /* allreduce */
    }
}

static void ibarrier(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    if (takes_part()) {
        MPI_Request request;
        MPI_Ibarrier(copy, &request);
        MPI_Wait(&request, IGNORE); /* ibarrier */
    }
    MPI_Comm_free(&copy);
}

static MPI_Win new_window(void)
{
    MPI_Win window;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &(void *){NULL}, &window);
    MPI_Win_set_name(window, "halo");
    return window;
}

static void fence(void)
{
    MPI_Win window = new_window();
    if (takes_part()) {
        MPI_Win_fence(0, window); /* fence */
        MPI_Win_free(&window);
    }
}

static void start(void)
{
    MPI_Win window = new_window();
    MPI_Group all;
    MPI_Group other;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &(int){rank == 0}, &other);
    if (takes_part() && rank == 0) {
        MPI_Win_post(other, 0, window);
        MPI_Win_wait(window);
    } else if (rank == 1) {
        MPI_Win_start(other, 0, window); /* start */
        MPI_Win_complete(window);
    }
    MPI_Group_free(&other);
    MPI_Group_free(&all);
    MPI_Win_free(&window);
}

static void lock(void)
{
    MPI_Win window = new_window();
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
    }
    MPI_Barrier(WORLD);
    if (takes_part() && rank == 0) {
        MPI_Win_unlock(2, window);
    } else if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window); /* lock */
        MPI_Win_unlock(2, window);
    }
    MPI_Barrier(WORLD);
    MPI_Win_free(&window);
}

static void file(void)
{
    MPI_File opened;
    MPI_File_open(WORLD, getenv("TEST_FILE"), MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &opened);
    if (takes_part()) {
        MPI_File_write_at_all(opened, rank, outgoing, 1, MPI_BYTE, IGNORE); /* file */
        MPI_File_close(&opened);
    }
}

static MPI_Comm from_new_session(MPI_Session *opened)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, opened);
    MPI_Group_from_session_pset(*opened, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "hangs", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

/* Rank 0 returns from main, and then waits in exit. */
static void session(void)
{
    MPI_Session opened;
    MPI_Comm comm = from_new_session(&opened);
    MPI_Finalize();
    if (takes_part()) {
        MPI_Barrier(comm);
    }
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&opened);
    exit(0);
}

/* Threads. Every rank's main thread waits in MPI, or for a thread that does. */

static void run_beside(void *(*work)(void *), void (*own_work)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    own_work();
    pthread_join(thread, NULL);
}

static void nothing(void)
{
}

static void *receive_in_thread(void *unused)
{
    MPI_Recv(&(int){0}, 1, MPI_INT, 0, 2, WORLD, IGNORE); /* thread */
    return unused;
}

static void receive_first(void)
{
    if (right && rank == 0) {
        dawdle();
        for (int other = 0; other < 2 * size; other++) {
            send_word(other / 2, 1 + other % 2, WORLD);
        }
    }
    receive_word(0, 1, WORLD);
}

static void two_threads(void)
{
    run_beside(receive_in_thread, rank == 2 && !right ? nothing : receive_first);
}

static void receive_from_self(void)
{
    receive_word(rank, 1, WORLD);
}

static sem_t bell;

static void ring_bell(int number)
{
    (void)number;
    sem_post(&bell);
}

static void *send_at_bell(void *unused)
{
    while (sem_wait(&bell) != 0) {
    }
    send_word(rank, 1, WORLD);
    return unused;
}

/* The thread that would send waits for a semaphore, which only the twin's signal posts. */
static void dormant_thread(void)
{
    sem_init(&bell, 0, 0);
    for (int number = 1; number < SIGRTMIN; number++) {
        signal(number, SIG_DFL); /* AddressSanitizer handles some. */
    }
    if (right) {
        const int numbers[] = {SIGTERM, SIGINT, SIGXCPU};
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = numbers[rank % 3]};
        timer_t timer;
        signal(event.sigev_signo, ring_bell);
        timer_create(CLOCK_MONOTONIC, &event, &timer);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = PATIENCE}, NULL);
    }
    run_beside(send_at_bell, receive_from_self);
}

/* OpenMP's idle threads are ruled out even though a signal is handled, as it is in Fortran. */
static void pool(void)
{
    signal(SIGXCPU, ring_bell);
#pragma omp parallel num_threads(3)
    {
#pragma omp atomic
        word++;
    }
    tag();
}

static MPI_Request generalized;

static void *complete_late(void *unused)
{
    if (right) {
        sleep(PATIENCE);
        MPI_Grequest_complete(generalized);
    }
    return unused;
}

static void await_generalized(void)
{
    MPI_Wait(&(MPI_Request){generalized}, IGNORE);
}

static void generalized_thread(void)
{
    MPI_Grequest_start(NULL, NULL, NULL, NULL, &generalized);
    run_beside(complete_late, await_generalized);
}

/* Correct programs that have no faulty counterpart. */

static void polls(void)
{
    for (const double end = MPI_Wtime() + PATIENCE; rank == 0 && MPI_Wtime() < end;) {
        MPI_Iprobe(1, 0, WORLD, &word, IGNORE);
        usleep(1000);
    }
}

static void *meet_in_session(void *unused)
{
    sleep(rank == 0 ? PATIENCE : 0);
    MPI_Session opened;
    MPI_Comm comm = from_new_session(&opened);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&opened);
    return unused;
}

static void barrier(void)
{
    MPI_Barrier(WORLD);
}

/* The world is at MPI_THREAD_SINGLE, and rank 0's other thread has yet to open its session. */
static void opens_late(void)
{
    if (rank == 0) {
        run_beside(meet_in_session, barrier);
    } else {
        meet_in_session(NULL);
        barrier();
    }
}

/* Rank 0 has closed its last session, and the others wait for it to open another. */
static void reopens(void)
{
    MPI_Session opened;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &opened);
    MPI_Finalize();
    MPI_Session_finalize(&opened);
    meet_in_session(NULL);
    exit(0);
}

static void slow_operation(void *in, void *inout, int *length, MPI_Datatype *type)
{
    static bool slept;
    (void)in, (void)inout, (void)length, (void)type;
    sleep(slept ? 0 : PATIENCE);
    slept = true;
}

/* The operation runs inside a wait that has been idle. */
static void operates(void)
{
    MPI_Op op;
    MPI_Request request;
    MPI_Op_create(slow_operation, true, &op);
    usleep(rank == 1 ? 500 * 1000 : 0);
    MPI_Ireduce(&rank, &word, 1, MPI_INT, op, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Op_free(&op);
}

/* Programs that wait until the test ends them. */

static void accepts(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        puts(port);
    }
    MPI_Comm other;
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other);
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
}

static void connects(void)
{
    MPI_Comm other;
    MPI_Comm_connect(getenv("TEST_PORT"), MPI_INFO_NULL, 0, WORLD, &other);
    dawdle();
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
}

static void reads(void)
{
    if (rank == 0) {
        getchar();
        send_word(1, 7, WORLD);
        receive_word(1, 8, WORLD);
    } else if (rank == 1) {
        printf("%d\n", getpid());
        receive_word(0, 7, WORLD);
        send_word(0, 8, WORLD);
    }
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        CASE(ring),        CASE(scattered),      CASE(tag),
        CASE(source),      CASE(communicator),   CASE(sends),
        CASE(sendrecv),    CASE(probe),          CASE(any),
        CASE(buffered),    CASE(partitioned),    CASE(allreduce),
        CASE(ibarrier),    CASE(fence),          CASE(start),
        CASE(lock),        CASE(file),           CASE(session),
        CASE(two_threads), CASE(dormant_thread), CASE(generalized_thread),
        CASE(polls),       CASE(operates),       CASE(accepts),
        CASE(connects),    CASE(reads),          CASE(pool),
        CASE(opens_late),  CASE(reopens),
    };
    right = argc > 2;
    setlinebuf(stdout);
    const int level = strstr(argv[1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &word);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        if (strcmp(argv[1], cases[index].name) == 0) {
            cases[index].run();
            MPI_Finalize(); /* finalize */
            return 0;
        }
    }
    return 2;
}
