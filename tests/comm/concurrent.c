/* Threads that make communicators at once, and others that use what needs no MPI_Init before,
 * during and after the library's life. */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

enum {
    THREADS = 3,
    ROUNDS = 15,
};

static int rank;
static int size;
static int key;
static MPI_Comm parents[THREADS];
static atomic_bool finished;
static char farewells[4];

static void fail(const char *text, int line)
{
    fprintf(stderr, "%s:%d: %s failed on rank %d\n", __FILE__, line, text, rank);
    abort();
}

static void use_lasting_objects(void)
{
    MPI_Info info;
    int code;
    int found;
    MPI_Info_dup(MPI_INFO_ENV, &info);
    MPI_Info_get_valuelen(MPI_Info_fromint(MPI_Info_toint(info)), "command", &code, &found);
    EXPECT(found);
    MPI_Info_free(&info);
    MPI_Add_error_code(MPI_ERR_IO, &code);
    MPI_Error_class(code, &found);
    EXPECT(found == MPI_ERR_IO);
    MPI_Remove_error_code(code);
}

static void *keep_using_lasting_objects(void *unused)
{
    while (!finished) {
        use_lasting_objects();
        sched_yield();
    }
    return unused;
}

/* It blocks, which must stop no other thread. */
static int copy_after_barrier(MPI_Comm comm, int number, void *state, void *value, void *copy,
                              int *keep)
{
    EXPECT(number == key && !state);
    *(void **)copy = value;
    *keep = true;
    return MPI_Barrier(comm);
}

static void expect_private(MPI_Comm comm, int thread, int peers)
{
    int sum;
    MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, comm);
    EXPECT(sum == thread * peers);
    MPI_Comm_free(&comm);
}

static void *make_communicators(void *parent)
{
    const int thread = (int)((MPI_Comm *)parent - parents);
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm;
        MPI_Comm other;
        MPI_Request request;
        MPI_Comm_create_group(MPI_COMM_WORLD, world, thread, &comm);
        expect_private(comm, thread, size);
        MPI_Comm_idup(parents[thread], &other, &request);
        MPI_Comm_dup(parents[thread], &comm);
        expect_private(comm, thread, size);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_private(other, thread, size);
        MPI_Comm_split(parents[thread], rank == 0, 0, &other);
        MPI_Intercomm_create(other, 0, MPI_COMM_WORLD, rank == 0, thread, &comm);
        MPI_Comm_free(&other);
        expect_private(comm, thread, rank == 0 ? size - 1 : 1);
    }
    MPI_Group_free(&world);
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    MPI_Comm_create_keyval(copy_after_barrier, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
        MPI_Comm_set_attr(parents[i], key, NULL);
        EXPECT(pthread_create(&threads[i], NULL, make_communicators, &parents[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&parents[i]);
    }
    MPI_Comm_free_keyval(&key);
}

static int say_farewell(MPI_Comm comm, int number, void *letter, void *state)
{
    int finalized;
    MPI_Finalized(&finalized);
    EXPECT(!finalized && comm == state);
    strncat(farewells, letter, 1);
    MPI_Comm_free_keyval(&number);
    return MPI_Barrier(MPI_COMM_WORLD);
}

static void at_finalize(MPI_Comm comm, char *letter)
{
    int number;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_farewell, &number, comm);
    MPI_Comm_set_attr(comm, number, letter);
}

int main(void)
{
    pthread_t bystander;
    EXPECT(pthread_create(&bystander, NULL, keep_using_lasting_objects, NULL) == 0);
    use_lasting_objects();
    MPI_Info early;
    MPI_Info_create(&early);
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    run_threads();
    at_finalize(MPI_COMM_SELF, "b");
    at_finalize(MPI_COMM_SELF, "a");
    at_finalize(MPI_COMM_WORLD, "c");
    MPI_Finalize();
    EXPECT(strcmp(farewells, "abc") == 0);
    MPI_Info_free(&early);
    use_lasting_objects();
    finished = true;
    pthread_join(bystander, NULL);
    return EXIT_SUCCESS;
}
