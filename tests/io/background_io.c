/* Nonblocking file calls go on while the program is outside MPI, and its later calls come after
 * them.
 */
#include "io/scratch_files.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE

enum {
    BYTES = 128 * 1024, /* of each rank */
    SEVERAL_SLICES = 17 * 1024 * 1024,
    LIMIT_SECONDS = 30,
    NAP_MICROSECONDS = 1000,
    SLOW_MICROSECONDS = 20 * 1000,
};

/* Makes no MPI call until the condition holds. */
#define AWAIT(condition)                                                   \
    for (const time_t limit = time(NULL) + LIMIT_SECONDS; !(condition);) { \
        EXPECT(time(NULL) < limit);                                        \
        usleep(NAP_MICROSECONDS);                                          \
    }

static pthread_t program;
static atomic_int calls_by_program;
static atomic_int calls_in_background;

static bool is_program(void)
{
    return pthread_equal(pthread_self(), program);
}

static ssize_t count_call(bool writing, off_t position, size_t bytes)
{
    (void)writing;
    (void)position;
    ++*(is_program() ? &calls_by_program : &calls_in_background);
    return (ssize_t)bytes;
}

static void watch_with(watcher *function)
{
    calls_by_program = 0;
    calls_in_background = 0;
    watch = function;
}

/* A file of this rank's alone has the same path as the others' would, so only rank 0 opens one. */
static MPI_File open_own(void)
{
    return open_with(MPI_COMM_SELF, SCRATCH, 0, 0);
}

static char *patterned(size_t bytes, uint64_t seed)
{
    char *data = allocate(bytes);
    fill_pattern(data, bytes, seed);
    return data;
}

static bool file_holds(const char *expected, size_t bytes)
{
    char *found = malloc(bytes);
    const bool holds = read_plainly(found, bytes) == bytes && memcmp(found, expected, bytes) == 0;
    free(found);
    return holds;
}

/* The library is still filling `found`, which a correct program would not look at. */
__attribute__((no_sanitize_thread)) static bool has_become(const volatile char *found,
                                                           const char *expected, size_t bytes)
{
    while (bytes > 0 && found[bytes - 1] == expected[bytes - 1]) {
        bytes--;
    }
    return bytes == 0;
}

static void expect_count(MPI_Request *request, int bytes)
{
    MPI_Status status;
    OK(MPI_Wait(request, &status));
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), bytes);
}

static void independent_accesses_end_outside_mpi(void)
{
    if (rank > 0) {
        return;
    }
    MPI_File file = open_own();
    const char *data = patterned(SEVERAL_SLICES, 1);
    char *back = memset(allocate(SEVERAL_SLICES), 0, SEVERAL_SLICES);
    for (int atomic = 0; atomic < 2; atomic++) {
        const int bytes = atomic ? BYTES : SEVERAL_SLICES;
        MPI_Request requests[2];
        OK(MPI_File_set_atomicity(file, atomic));
        watch_with(count_call);
        OK(MPI_File_iwrite_at(file, 0, data + atomic, bytes, MPI_BYTE, &requests[0]));
        AWAIT(file_holds(data + atomic, bytes));
        OK(MPI_File_iread_at(file, 0, back, SEVERAL_SLICES, MPI_BYTE, &requests[1]));
        AWAIT(has_become(back, data + atomic, bytes));
        EXPECT_EQUAL(calls_by_program, 0);
        expect_count(&requests[0], bytes);
        expect_count(&requests[1], SEVERAL_SLICES);
    }
    watch = NULL;
    OK(MPI_File_close(&file));
}

static void shared_pointer_accesses_end_outside_mpi(void)
{
    MPI_File file = open_scratch();
    char *all = allocate((size_t)size * BYTES);
    for (int block = 0; block < size; block++) {
        fill_pattern(all + (size_t)block * BYTES, BYTES, 2);
    }
    MPI_Request request;
    watch_with(count_call);
    OK(MPI_File_iwrite_shared(file, all, BYTES, MPI_BYTE, &request));
    AWAIT(file_holds(all, (size_t)size * BYTES));
    EXPECT_EQUAL(calls_by_program, 0);
    expect_count(&request, BYTES);
    watch = NULL;
    OK(MPI_File_close(&file));
}

/* The ranks take turns in the file, `run` bytes at a time. */
static void write_and_read_collectively(int run, bool split)
{
    note("runs of %d bytes, %s", run, split ? "split" : "nonblocking");
    MPI_File file = open_scratch();
    MPI_Datatype dealt = dealt_out(run, MPI_BYTE);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, dealt, "native", MPI_INFO_NULL));
    const size_t bytes = (size_t)4 * BYTES;
    const char *all = patterned(size * bytes, run);
    char *own = allocate(bytes);
    for (size_t done = 0; done < bytes; done += run) {
        memcpy(own + done, all + done * size + (size_t)rank * run, run);
    }
    char *back = memset(allocate(bytes), 0, bytes);
    MPI_Request request;

    watch_with(count_call);
    OK(split ? MPI_File_write_at_all_begin(file, 0, own, bytes, MPI_BYTE)
             : MPI_File_iwrite_at_all(file, 0, own, bytes, MPI_BYTE, &request));
    AWAIT(file_holds(all, size * bytes));
    EXPECT_EQUAL(calls_by_program, 0);
    OK(split ? MPI_File_write_at_all_end(file, own, IGNORE) : MPI_Wait(&request, IGNORE));

    OK(split ? MPI_File_read_all_begin(file, back, bytes, MPI_BYTE)
             : MPI_File_iread_all(file, back, bytes, MPI_BYTE, &request));
    AWAIT(has_become(back, own, bytes));
    OK(split ? MPI_File_read_all_end(file, back, IGNORE) : MPI_Wait(&request, IGNORE));
    watch = NULL;
    MPI_Type_free(&dealt);
    OK(MPI_File_close(&file));
}

/* Short runs go through aggregators, and long ones do not. */
static void collective_accesses_end_outside_mpi(void)
{
    for (int split = 0; split < 2; split++) {
        write_and_read_collectively(64, split);
        write_and_read_collectively(2 * BYTES, split);
    }
}

static ssize_t be_slow_in_background(bool writing, off_t position, size_t bytes)
{
    count_call(writing, position, bytes);
    usleep(is_program() ? 0 : SLOW_MICROSECONDS);
    return (ssize_t)bytes;
}

/* Returns when the background thread is in a write of all of `data`, and has not yet made it. */
static MPI_File begin_slow_write(const char *data, bool atomic)
{
    MPI_File file = open_own();
    MPI_Request request;
    OK(MPI_File_set_atomicity(file, atomic));
    watch_with(be_slow_in_background);
    OK(MPI_File_iwrite(file, data, BYTES, MPI_BYTE, &request));
    OK(MPI_Request_free(&request));
    AWAIT(calls_in_background > 0);
    return file;
}

static void later_accesses_come_after_a_write(void)
{
    for (int atomic = 0; rank == 0 && atomic < 2; atomic++) {
        char *data = patterned(BYTES, 3);
        char *back = allocate(BYTES);
        MPI_File file = begin_slow_write(data, atomic);
        OK(MPI_File_read_at(file, 0, memset(back, 0, BYTES), BYTES, MPI_BYTE, IGNORE));
        EXPECT(has_pattern(back, BYTES, 3));
        OK(MPI_File_close(&file));

        file = begin_slow_write(data, atomic);
        MPI_Request requests[3];
        char second[4];
        OK(MPI_File_iread_at_all(file, 0, memset(back, 0, BYTES), BYTES - 4, MPI_BYTE,
                                 &requests[0]));
        OK(MPI_File_iwrite_at(file, BYTES - 4, "last", 4, MPI_BYTE, &requests[1]));
        OK(MPI_File_iread_at_all(file, BYTES - 4, second, 4, MPI_BYTE, &requests[2]));
        OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
        EXPECT(memcmp(back, data, BYTES - 4) == 0 && memcmp(second, "last", 4) == 0);
        OK(MPI_File_close(&file));
    }
    watch = NULL;
}

static void calls_on_the_file_come_after_a_write(void)
{
    if (rank > 0) {
        return;
    }
    const char *data = patterned(BYTES, 4);
    MPI_Offset offset;
    MPI_File file = begin_slow_write(data, false);
    OK(MPI_File_get_size(file, &offset));
    EXPECT_EQUAL(offset, BYTES);
    OK(MPI_File_close(&file));

    file = begin_slow_write(data, false);
    OK(MPI_File_seek(file, -1, MPI_SEEK_END));
    OK(MPI_File_get_position(file, &offset));
    EXPECT_EQUAL(offset, BYTES - 1);
    OK(MPI_File_close(&file));

    file = begin_slow_write(data, false);
    flushes = 0;
    OK(MPI_File_sync(file));
    EXPECT(flushes == 1 && file_holds(data, BYTES));
    OK(MPI_File_close(&file));

    file = begin_slow_write(data, false);
    OK(MPI_File_set_view(file, 8, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
    EXPECT(file_holds(data, BYTES));
    OK(MPI_File_close(&file));

    file = begin_slow_write(data, false);
    OK(MPI_File_set_size(file, 5));
    OK(MPI_File_get_size(file, &offset));
    EXPECT_EQUAL(offset, 5);
    OK(MPI_File_close(&file));

    file = begin_slow_write(data, false);
    FILE *deleted = fopen(path, "r");
    OK(MPI_File_close(&file));
    EXPECT_EQUAL(fread(allocate(BYTES), 1, BYTES, deleted), BYTES);
    EXPECT_EQUAL(fclose(deleted), 0);
    watch = NULL;
}

/* Rank 0's collective access cannot end before the others have had its message. */
static void an_independent_access_waits_for_no_collective_one(void)
{
    MPI_File file = open_scratch();
    const char *data = patterned(BYTES, 5);
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Recv(NULL, 0, MPI_INT, rank > 0 ? rank - 1 : MPI_PROC_NULL, 0, WORLD, IGNORE);
    OK(MPI_File_iwrite_at_all(file, (MPI_Offset)rank * BYTES, data, BYTES, MPI_BYTE, &requests[0]));
    OK(MPI_File_iwrite_at(file, (MPI_Offset)(size + rank) * BYTES, data, BYTES, MPI_BYTE,
                          &requests[1]));
    expect_count(&requests[1], BYTES);
    MPI_Send(NULL, 0, MPI_INT, rank < size - 1 ? rank + 1 : MPI_PROC_NULL, 0, WORLD);
    expect_count(&requests[0], BYTES);
    OK(MPI_File_close(&file));
}

static ssize_t be_full(bool writing, off_t position, size_t bytes)
{
    count_call(writing, position, bytes);
    return -ENOSPC;
}

static void an_error_in_the_background_is_given_on_completion(void)
{
    if (rank > 0) {
        return;
    }
    MPI_File file = open_own();
    MPI_Request request;
    watch_with(be_full);
    OK(MPI_File_iwrite(file, patterned(BYTES, 6), BYTES, MPI_BYTE, &request));
    AWAIT(calls_in_background > 0);
    /* The request still has the file's handler, which returns errors. */
    OK(MPI_File_close(&file));
    EXPECT_ERROR(MPI_Wait(&request, IGNORE), MPI_ERR_NO_SPACE, "cannot write");
    watch = NULL;
}

static int extent_of_byte(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    EXPECT(is_program() && type == MPI_BYTE);
    *extent = 1;
    return MPI_SUCCESS;
}

static void invert(char *to, const char *from, int count)
{
    EXPECT(is_program());
    for (int i = 0; i < count; i++) {
        to[i] = (char)~from[i];
    }
}

static int read_inverted(void *data, MPI_Datatype type, int count, void *stored,
                         MPI_Offset position, void *state)
{
    (void)type;
    (void)state;
    invert((char *)data + position, stored, count);
    return MPI_SUCCESS;
}

static int write_inverted(void *data, MPI_Datatype type, int count, void *stored,
                          MPI_Offset position, void *state)
{
    (void)type;
    (void)state;
    invert(stored, (char *)data + position, count);
    return MPI_SUCCESS;
}

/* Each nap is a chance for the background thread to take the next stage. */
static void complete_slowly(MPI_Request *request)
{
    for (int done = false; !done;) {
        usleep(3 * NAP_MICROSECONDS);
        OK(MPI_Test(request, &done, IGNORE));
    }
}

static void conversions_run_only_on_the_programs_thread(void)
{
    OK(MPI_Register_datarep("inverted", read_inverted, write_inverted, extent_of_byte, NULL));
    MPI_File file = open_with(WORLD, SCRATCH, BYTES / 2, 0);
    MPI_Datatype dealt = dealt_out(64, MPI_BYTE);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, dealt, "inverted", MPI_INFO_NULL));
    char *back = allocate(BYTES);
    for (int collective = 0; collective < 2; collective++) {
        const char *data = patterned(BYTES, 2 * rank + collective);
        MPI_Request request;
        OK((collective ? MPI_File_iwrite_at_all : MPI_File_iwrite_at)(file, 0, data, BYTES,
                                                                      MPI_BYTE, &request));
        complete_slowly(&request);
        OK((collective ? MPI_File_iread_at_all : MPI_File_iread_at)(file, 0, back, BYTES, MPI_BYTE,
                                                                    &request));
        complete_slowly(&request);
        EXPECT(memcmp(back, data, BYTES) == 0);
        MPI_Barrier(WORLD);
    }
    MPI_Type_free(&dealt);
    OK(MPI_File_close(&file));
}

enum {
    LEFT_WRITES = 200
};
static FILE *left_file;

static void expect_left_writes(void)
{
    struct stat about;
    if (fstat(fileno(left_file), &about) != 0 || about.st_size != (off_t)LEFT_WRITES * BYTES) {
        fputs("MPI_Finalize has dropped writes whose requests were freed\n", stderr);
        _exit(EXIT_FAILURE);
    }
}

static void finalize_ends_the_writes_to_a_file_that_is_left_open(void)
{
    static const char data[BYTES];
    if (rank > 0) {
        return;
    }
    MPI_File file = open_own();
    left_file = fopen(path, "r");
    EXPECT(left_file && unlink(path) == 0 && atexit(expect_left_writes) == 0);
    for (int i = 0; i < LEFT_WRITES; i++) {
        MPI_Request request;
        OK(MPI_File_iwrite(file, data, BYTES, MPI_BYTE, &request));
        OK(MPI_Request_free(&request));
    }
}

void run_cases(void)
{
    program = pthread_self();
    make_folder();
    RUN(independent_accesses_end_outside_mpi);
    RUN(shared_pointer_accesses_end_outside_mpi);
    RUN(collective_accesses_end_outside_mpi);
    RUN(later_accesses_come_after_a_write);
    RUN(calls_on_the_file_come_after_a_write);
    RUN(an_independent_access_waits_for_no_collective_one);
    RUN(an_error_in_the_background_is_given_on_completion);
    RUN(conversions_run_only_on_the_programs_thread);
    RUN(finalize_ends_the_writes_to_a_file_that_is_left_open);
    remove_folder();
}
