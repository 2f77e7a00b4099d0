/* Ordinary work, which the Python tests here run in unusual places, one case at a time. */
#include "strain/usage.h"
#include "support/length.h"
#include "support/ranks.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static void exchange(int length, int shift)
{
    char *out = allocate(length);
    char *in = allocate(length);
    const int source = (rank + size - shift % size) % size;
    fill_pattern(out, length, rank);
    MPI_Sendrecv(out, length, MPI_BYTE, (rank + shift) % size, 0, in, length, MPI_BYTE, source, 0,
                 WORLD, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(in, length, source));
    release_memory();
}

static void long_messages(void)
{
    for (int shift = 1; shift <= quick_or_long(1, size); shift++) {
        exchange(quick_or_long(5, 16) << 20, shift);
    }
}

static void short_messages(void)
{
    for (int shift = 1; shift <= size; shift++) {
        exchange(20000, shift);
    }
}

/* With 16 ranks it is larger than a container's /dev/shm. */
static void shared_window(void)
{
    enum {
        LENGTH = 5 << 20
    };
    MPI_Win win;
    char *memory;
    MPI_Win_allocate(LENGTH, 1, MPI_INFO_NULL, WORLD, &memory, &win);
    MPI_Win_fence(0, win);
    MPI_Put("x", 1, MPI_CHAR, (rank + 1) % size, LENGTH - 1, 1, MPI_CHAR, win);
    MPI_Win_fence(0, win);
    EXPECT_EQUAL(memory[LENGTH - 1], 'x');
    MPI_Win_free(&win);
}

static void shared_file_pointer(void)
{
    MPI_File file;
    MPI_Offset end;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(WORLD, "log", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_File_get_position_shared(file, &end);
    EXPECT_EQUAL(end, size * sizeof(int));
    MPI_File_close(&file);
}

/* Returns its wait status. */
static int in_child(void (*work)(void))
{
    const pid_t child = fork();
    if (child == 0) {
        work();
        exit(EXIT_SUCCESS);
    }
    int status;
    EXPECT_EQUAL(waitpid(child, &status, 0), child);
    return status;
}

static void ask_for_rank(void)
{
    int found;
    MPI_Comm_rank(WORLD, &found);
    _exit(found != rank);
}

static void just_exit(void)
{
}

/* As a program's exit handler or a static destructor does. */
static void finalize(void)
{
    MPI_Finalize();
}

/* A child leaves its parent's transfers alone, and the parent's pages stay its own. */
static void children(void)
{
    enum {
        LENGTH = 1 << 20
    };
    void (*const works[])(void) = {just_exit, ask_for_rank, finalize};
    char *out = allocate(LENGTH);
    char *in = allocate(LENGTH);
    for (int round = 0; round < 4; round++) {
        MPI_Request requests[2];
        fill_pattern(out, LENGTH, rank + round);
        MPI_Irecv(in, LENGTH, MPI_BYTE, (rank + size - 1) % size, 0, WORLD, &requests[0]);
        MPI_Isend(out, LENGTH, MPI_BYTE, (rank + 1) % size, 0, WORLD, &requests[1]);
        // NOLINTNEXTLINE(cert-env33-c)
        EXPECT_EQUAL(round < 3 ? in_child(works[round]) : system("true"), 0);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT(has_pattern(in, LENGTH, (rank + size - 1) % size + round));
    }
}

/* Runs TEST_COMMAND between two exchanges. */
static void command(void)
{
    exchange(100, 1);
    const char *text = getenv("TEST_COMMAND");
    // NOLINTNEXTLINE(cert-env33-c)
    EXPECT(text && system(text) == 0);
    exchange(100, 1);
}

/* Holds a port and a connection to another job open, until it is killed. */
static void spawn_and_stay(void)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    const bool is_parent = other == MPI_COMM_NULL;
    if (is_parent) {
        MPI_Comm_spawn(program_invocation_name, (char *[]){"spawn_and_stay", NULL}, 1,
                       MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    }
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Barrier(other);
    if (is_parent && rank == 0) {
        puts("spawned");
        fflush(stdout);
    }
    pause();
}

static void report_footprint(void)
{
    for (int round = 0; round < 20; round++) {
        MPI_Comm half;
        exchange(8192, 1 + round % 2);
        MPI_Comm_split(WORLD, rank % 2, 0, &half);
        MPI_Barrier(half);
        MPI_Comm_free(&half);
    }
    long most[] = {share_of("Pss_Anon:"), share_of("Pss_Shmem:"), open_descriptors()};
    MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_LONG, MPI_MAX, WORLD);
    if (rank == 0) {
        printf("at most %ld KiB private, %ld KiB shared and %ld descriptors\n", most[0], most[1],
               most[2]);
    }
}

/* What one MPI_Alltoallv of four bytes adds to a rank's memory. The barriers keep ranks that are
 * still in it, or already past it, from changing the others' shares of a page. */
static void report_alltoallv(bool in_place)
{
    int *counts = allocate(size * sizeof *counts);
    int *places = allocate(size * sizeof *places);
    int *out = allocate(size * sizeof *out);
    int *in = allocate(size * sizeof *in);
    for (int peer = 0; peer < size; peer++) {
        counts[peer] = 1;
        places[peer] = peer;
        in[peer] = out[peer] = rank * size + peer;
    }
    MPI_Barrier(WORLD);
    const long before[] = {share_of("Pss:"), status_of("VmPTE:")};
    MPI_Barrier(WORLD);
    MPI_Alltoallv(in_place ? MPI_IN_PLACE : out, counts, places, MPI_INT, in, counts, places,
                  MPI_INT, WORLD);
    MPI_Barrier(WORLD);
    long added[] = {share_of("Pss:") - before[0], status_of("VmPTE:") - before[1]};
    MPI_Barrier(WORLD);
    for (int peer = 0; peer < size; peer++) {
        EXPECT_EQUAL(in[peer], peer * size + rank);
    }
    long most = added[0] + added[1];
    MPI_Allreduce(MPI_IN_PLACE, added, 2, MPI_LONG, MPI_SUM, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_LONG, MPI_MAX, WORLD);
    if (rank == 0) {
        printf("on average %ld KiB of pages and %ld KiB of page tables, and at most %ld KiB\n",
               added[0] / size, added[1] / size, most);
    }
}

static void alltoallv_in_slots(void)
{
    report_alltoallv(false);
}

/* In place, every pair of ranks exchanges messages. */
static void alltoallv_in_messages(void)
{
    report_alltoallv(true);
}

void run_cases(void)
{
    RUN(long_messages);
    RUN(short_messages);
    RUN(shared_window);
    RUN(shared_file_pointer);
    RUN(children);
    RUN(command);
    RUN(spawn_and_stay);
    RUN(report_footprint);
    RUN(alltoallv_in_slots);
    RUN(alltoallv_in_messages);
}
