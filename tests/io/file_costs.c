/* What opening a file and collective calls cost, counted in system calls and in messages. */
#include "io/scratch_files.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE

enum {
    MIB = 1024 * 1024,
    RECORD = 64 * 1024,
    USUAL_BLOCK = 4096,
};

typedef struct {
    long long calls;     /* that read or write */
    long long bytes;     /* that those move */
    long long questions; /* about the size */
    long long messages;
    long long sent; /* bytes */
} cost;

static cost spent;
static unsigned block_size = USUAL_BLOCK;
static MPI_T_pvar_session session;

/* Stand-ins for system calls, which the library finds before the C library's. */

int statx(int dirfd, const char *path, int flags, unsigned int mask, struct statx *buf)
{
    const int result = (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);
    buf->stx_blksize = block_size;
    spent.questions += mask & STATX_SIZE && is_scratch_file(dirfd);
    return result;
}

off_t lseek(int fd, off_t offset, int whence)
{
    spent.questions += whence == SEEK_END && is_scratch_file(fd);
    return syscall(SYS_lseek, fd, offset, whence);
}

static ssize_t count_call(bool writing, off_t position, size_t bytes)
{
    (void)writing;
    (void)position;
    spent.calls++;
    spent.bytes += (long long)bytes;
    return (ssize_t)bytes;
}

static const char *const variables[] = {"shm_messages_sent", "ucx_messages_sent", "shm_bytes_sent",
                                        "ucx_bytes_sent"};
static MPI_T_pvar_handle handles[4];

static void begin_counting(watcher *watching)
{
    spent = (cost){0};
    watch = watching;
    OK(MPI_T_pvar_session_create(&session));
    for (int i = 0; i < 4; i++) {
        int index;
        OK(MPI_T_pvar_get_index(
            variables[i], i < 2 ? MPI_T_PVAR_CLASS_COUNTER : MPI_T_PVAR_CLASS_AGGREGATE, &index));
        OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handles[i], &(int){0}));
    }
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
}

static void end_counting(void)
{
    watch = NULL;
    for (int i = 0; i < 4; i++) {
        unsigned long long value;
        OK(MPI_T_pvar_read(session, handles[i], &value));
        *(i < 2 ? &spent.messages : &spent.sent) += (long long)value;
    }
    OK(MPI_T_pvar_session_free(&session));
}

static long long summed(long long value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG_LONG, MPI_SUM, WORLD);
    return value;
}

/* `count` runs of `length` bytes, `stride` apart, from `start` on. */
static void see_runs(MPI_File file, MPI_Offset start, int count, int length, MPI_Aint stride)
{
    MPI_Datatype runs;
    MPI_Type_create_hvector(count, length, stride, MPI_BYTE, &runs);
    MPI_Type_commit(&runs);
    OK(MPI_File_set_view(file, start, MPI_BYTE, runs, "native", MPI_INFO_NULL));
    MPI_Type_free(&runs);
}

/* Leaves the cost of the write in `spent`, reads the data back, and closes the file. */
static void count_write(MPI_File file, int bytes, watcher *watching)
{
    char *data = allocate(bytes);
    fill_pattern(data, bytes, rank);
    begin_counting(watching);
    OK(MPI_File_write_at_all(file, 0, data, bytes, MPI_BYTE, IGNORE));
    end_counting();
    const cost of_write = spent;
    OK(MPI_File_read_at_all(file, 0, memset(data, 0, bytes), bytes, MPI_BYTE, IGNORE));
    EXPECT(has_pattern(data, bytes, rank));
    OK(MPI_File_close(&file));
    spent = of_write;
}

static void each_rank_writes_its_own_record_however_far_apart(void)
{
    const MPI_Offset strides[] = {RECORD, 4 * MIB, (MPI_Offset)4096 * MIB};
    for (int i = 0; i < 3; i++) {
        note("with a stride of %lld", (long long)strides[i]);
        MPI_File file = open_scratch();
        see_runs(file, rank * strides[i], 1, RECORD, 0);
        count_write(file, RECORD, count_call);
        EXPECT(spent.calls == 1 && spent.bytes == RECORD);
        EXPECT(spent.sent < RECORD / 4);
    }
}

/* Each rank has a region with holes, and the regions are not in the order of the ranks. */
static void ranks_that_do_not_interleave_exchange_no_data(void)
{
    enum {
        RUNS = 64,
        RUN_BYTES = 16 * 1024,
    };
    const int place = rank % 2 ? rank / 2 : size / 2 + rank / 2;
    MPI_File file = open_scratch();
    see_runs(file, place * RUNS * (RUN_BYTES + 1), RUNS, RUN_BYTES, RUN_BYTES + 1);
    count_write(file, RUNS * RUN_BYTES, count_call);
    EXPECT(spent.calls == RUNS && spent.bytes == RUNS * RUN_BYTES);
    EXPECT(spent.sent < RUNS * RUN_BYTES / 4);
}

/* The ranks interleave in a few places, with millions of empty windows between those. */
static void empty_ranges_cost_nothing(void)
{
    enum {
        PLACES = 3
    };
    MPI_File file = open_with(WORLD, SCRATCH, 4096, 0);
    see_runs(file, rank * 8, PLACES, 8, (MPI_Aint)16 * 1024 * MIB);
    count_write(file, PLACES * 8, count_call);
    EXPECT_EQUAL(summed(spent.calls), PLACES);
    /* The bound is loose, since the ranks tally until the announcements have arrived. */
    EXPECT(spent.messages < 10000);
}

/* Every rank is an aggregator, and each window has data of two ranks. */
static void a_rank_sends_data_only_to_its_own_aggregators(void)
{
    enum {
        RUN_BYTES = 1024,
        BYTES = MIB / 2,
    };
    MPI_File file = open_with(WORLD, SCRATCH, MIB, size);
    see_runs(file, rank / 2 * MIB + rank % 2 * RUN_BYTES, BYTES / RUN_BYTES, RUN_BYTES,
             2 * RUN_BYTES);
    count_write(file, BYTES, count_call);
    EXPECT_EQUAL(summed(spent.calls > 0), (size + 1) / 2);
    EXPECT(spent.sent < BYTES + BYTES / 4);
}

static ssize_t expect_whole_blocks(bool writing, off_t position, size_t bytes)
{
    EXPECT(position % block_size == 0 && bytes % block_size == 0);
    return count_call(writing, position, bytes);
}

static void aggregators_write_whole_blocks_of_the_file_system(void)
{
    enum {
        BLOCK = 768 * 1024, /* divides neither of the usual windows */
        RUN_BYTES = 1024,
    };
    block_size = BLOCK;
    MPI_File file = open_scratch();
    see_runs(file, rank * RUN_BYTES, 2 * BLOCK / RUN_BYTES, RUN_BYTES, size * RUN_BYTES);
    count_write(file, 2 * BLOCK, expect_whole_blocks);
    EXPECT_EQUAL(summed(spent.bytes), 2 * BLOCK * size);
    block_size = USUAL_BLOCK;
}

/* One host's ranks write to one page cache, where short records do not hinder each other. */
static void records_within_a_block_are_joined_only_across_hosts(void)
{
    MPI_File file = open_scratch();
    see_runs(file, rank * 8, 1, 8, 0);
    count_write(file, 8, count_call);
    EXPECT_EQUAL(summed(spent.calls), getenv("TEST_CLUSTER") ? 1 : size);
}

/* Otherwise one aggregator would have to answer every rank of the job. */
static void each_rank_reads_a_common_header_by_itself(void)
{
    char header[8];
    if (rank == 0) {
        write_plainly("a header", sizeof header);
    }
    MPI_File file = open_with(WORLD, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, 0, 0);
    begin_counting(count_call);
    OK(MPI_File_read_all(file, header, sizeof header, MPI_CHAR, IGNORE));
    end_counting();
    EXPECT(spent.calls == 1 && memcmp(header, "a header", sizeof header) == 0);
    OK(MPI_File_close(&file));
}

static void expect_one_question(void)
{
    EXPECT_EQUAL(spent.questions, rank == 0);
    spent.questions = 0;
}

static void one_rank_asks_for_the_size(void)
{
    char data[64] = {0};
    MPI_Status status;
    MPI_Offset place;
    if (rank == 0) {
        write_plainly("", 0);
    }
    spent.questions = 0;
    MPI_File file = open_with(WORLD, SCRATCH | MPI_MODE_APPEND, 4096, 0);
    expect_one_question();
    see_runs(file, rank, sizeof data, 1, size);
    OK(MPI_File_write_at_all(file, 0, data, 10, MPI_BYTE, IGNORE));
    OK(MPI_File_sync(file));
    EXPECT_EQUAL(spent.questions, 0);
    OK(MPI_File_read_at_all(file, 0, data, sizeof data, MPI_BYTE, &status));
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), 10);
    expect_one_question();
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_END));
    expect_one_question();
    OK(MPI_File_get_position_shared(file, &place));
    EXPECT_EQUAL(place, 10);
    OK(MPI_File_close(&file));
}

/* Rank 0 comes to the read long before the last rank has lengthened the file. */
static void the_size_is_taken_once_every_rank_has_come(void)
{
    char found = 0;
    MPI_File file = open_with(WORLD, SCRATCH, 4096, 0);
    if (rank == size - 1) {
        usleep(20 * 1000);
        OK(MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, IGNORE));
    }
    OK(MPI_File_read_at_all(file, rank, &found, 1, MPI_CHAR, IGNORE));
    EXPECT_EQUAL(found, rank == size - 1 ? 'x' : 0);
    OK(MPI_File_close(&file));
}

/* The file's folder is the temporary one too. */
static void the_shared_pointer_makes_no_file(void)
{
    char *folder = realpath(dirname(strdupa(path)), NULL);
    setenv("TMPDIR", folder, true);
    const int watching = rank == 0 ? inotify_init1(IN_NONBLOCK) : -1;
    EXPECT(rank > 0 || inotify_add_watch(watching, folder, IN_CREATE) >= 0);
    MPI_File file = open_scratch();
    OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, IGNORE));
    OK(MPI_File_close(&file));
    if (rank == 0) {
        _Alignas(struct inotify_event) char events[4096];
        const struct inotify_event *first = (const struct inotify_event *)events;
        const ssize_t bytes = read(watching, events, sizeof events);
        EXPECT(bytes > 0 && bytes == (ssize_t)(sizeof *first + first->len));
        EXPECT(strcmp(first->name, "data") == 0);
        close(watching);
    }
    unsetenv("TMPDIR");
    free(folder);
}

void run_cases(void)
{
    make_folder();
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0}));
    RUN(each_rank_writes_its_own_record_however_far_apart);
    RUN(ranks_that_do_not_interleave_exchange_no_data);
    RUN(empty_ranges_cost_nothing);
    RUN(a_rank_sends_data_only_to_its_own_aggregators);
    RUN(aggregators_write_whole_blocks_of_the_file_system);
    RUN(records_within_a_block_are_joined_only_across_hosts);
    RUN(each_rank_reads_a_common_header_by_itself);
    RUN(one_rank_asks_for_the_size);
    RUN(the_size_is_taken_once_every_rank_has_come);
    RUN(the_shared_pointer_makes_no_file);
    OK(MPI_T_finalize());
    remove_folder();
}
