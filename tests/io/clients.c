/* What must hold although ranks see a file through different caches. test_nfs.py runs it with even
 * and odd ranks on two clients of a server, and test_fuse.py on two hosts with a mount each. */
#include "io/scratch_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE
#define NO_INFO MPI_INFO_NULL
#define KEPT (MPI_MODE_CREATE | MPI_MODE_RDWR)

enum {
    BLOCK = 1000, /* so that every page has bytes of several ranks */
    BLOCKS = 6,   /* that each rank writes */
};

static bool lacks_fallocate;
static bool misses_changes;    /* as where a server's times are too coarse to show them */
static long pretended_type;    /* of every file system, or 0 */
static _Atomic int lock_calls; /* UCX's thread calls fcntl too. */
static _Atomic bool asked_for_direct;

/* Stand-ins for system calls, which the library finds before the C library's. */

int fallocate(int fd, int mode, off_t offset, off_t len)
{
    errno = EOPNOTSUPP;
    return lacks_fallocate ? -1 : (int)syscall(SYS_fallocate, fd, mode, offset, len);
}

int statx(int dirfd, const char *path, int flags, unsigned int mask, struct statx *buf)
{
    flags = misses_changes ? (flags & AT_EMPTY_PATH) | AT_STATX_DONT_SYNC : flags;
    return (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);
}

int fstatfs(int fildes, struct statfs *buf)
{
    const int result = (int)syscall(SYS_fstatfs, fildes, buf);
    buf->f_type = pretended_type ? pretended_type : buf->f_type;
    return result;
}

int fcntl(int fd, int cmd, ...)
{
    va_list rest;
    va_start(rest, cmd);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    asked_for_direct |= cmd == F_SETFL && (uintptr_t)argument & O_DIRECT;
    const bool locks = cmd == F_OFD_GETLK || cmd == F_OFD_SETLK || cmd == F_OFD_SETLKW;
    lock_calls += locks && is_scratch_file(fd);
    return (int)syscall(SYS_fcntl, fd, cmd, argument);
}

static MPI_Offset size_of(MPI_File file)
{
    MPI_Offset bytes;
    OK(MPI_File_get_size(file, &bytes));
    return bytes;
}

static void sync_barrier_sync(MPI_File file)
{
    OK(MPI_File_sync(file));
    MPI_Barrier(WORLD);
    OK(MPI_File_sync(file));
}

static void delete_together(void)
{
    MPI_Barrier(WORLD);
    OK(rank == 0 ? MPI_File_delete(path, NO_INFO) : MPI_SUCCESS);
    MPI_Barrier(WORLD);
}

typedef enum {
    INDEPENDENT,
    OWN_HANDLE,
    STRIDED,
    NONBLOCKING,
    ATOMIC,
    COLLECTIVE,
    UNBUFFERED,
    NONBLOCKING_COLLECTIVE,
    SPLIT,
    ORDERED,
    SHARED,
    FORMS
} form;

/* Writes this rank's block of a turn. The ranks' blocks are to lie in the order of their ranks. */
static void write_block(MPI_File file, form how, int turn, const char *block)
{
    const MPI_Offset offset = (turn * size + rank) * BLOCK;
    MPI_Request request = MPI_REQUEST_NULL;
    switch (how) {
    case STRIDED:
        OK(MPI_File_write(file, block, BLOCK, MPI_CHAR, IGNORE));
        break;
    case NONBLOCKING:
        OK(MPI_File_iwrite_at(file, offset, block, BLOCK, MPI_CHAR, &request));
        break;
    case COLLECTIVE:
    case UNBUFFERED:
        OK(MPI_File_write_at_all(file, offset, block, BLOCK, MPI_CHAR, IGNORE));
        break;
    case NONBLOCKING_COLLECTIVE:
        OK(MPI_File_iwrite_at_all(file, offset, block, BLOCK, MPI_CHAR, &request));
        break;
    case SPLIT:
        OK(MPI_File_write_at_all_begin(file, offset, block, BLOCK, MPI_CHAR));
        OK(MPI_File_write_at_all_end(file, block, IGNORE));
        break;
    case ORDERED:
        OK(MPI_File_write_ordered(file, block, BLOCK, MPI_CHAR, IGNORE));
        break;
    case SHARED:
        for (int writer = 0; writer < size; writer++) {
            OK(MPI_File_write_shared(file, block, writer == rank ? BLOCK : 0, MPI_CHAR, IGNORE));
            MPI_Barrier(WORLD);
        }
        break;
    default:
        OK(MPI_File_write_at(file, offset, block, BLOCK, MPI_CHAR, IGNORE));
    }
    OK(MPI_Wait(&request, IGNORE));
}

static MPI_File open_for(form how)
{
    MPI_File file = open_with(how == OWN_HANDLE ? MPI_COMM_SELF : WORLD, KEPT, 700, size);
    OK(MPI_File_set_atomicity(file, how == ATOMIC));
    if (how == UNBUFFERED) {
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_set(info, "collective_buffering", "false");
        OK(MPI_File_set_info(file, info));
        MPI_Info_free(&info);
    }
    if (how == STRIDED) {
        MPI_Datatype dealt = dealt_out(BLOCK / 4, MPI_CHAR);
        OK(MPI_File_set_view(file, 0, MPI_CHAR, dealt, "native", NO_INFO));
        MPI_Type_free(&dealt);
    }
    return file;
}

static void no_write_harms_its_neighbours(void)
{
    const size_t bytes = BLOCKS * BLOCK * size;
    char *found = allocate(bytes + 1);
    char block[BLOCK];
    memset(block, 'A' + rank, sizeof block);
    for (form how = 0; how < FORMS; how++) {
        note("in form %d", how);
        MPI_File file = open_for(how);
        MPI_Barrier(WORLD);
        for (int turn = 0; turn < BLOCKS; turn++) {
            write_block(file, how, turn, block);
        }
        MPI_Barrier(WORLD);
        OK(MPI_File_close(&file));
        MPI_Barrier(WORLD);
        EXPECT_EQUAL(read_plainly(found, bytes + 1), bytes);
        for (size_t i = 0; i < bytes; i++) {
            EXPECT_EQUAL(found[i], 'A' + i / (how == STRIDED ? BLOCK / 4 : BLOCK) % size);
        }
        delete_together();
    }
}

/* The view has every other int, so an independent read goes through the sieve. */
static void expect_ints(MPI_File file, int count, int value)
{
    for (int collective = 0; collective < 2; collective++) {
        int found[8];
        MPI_Status status;
        memset(found, -1, sizeof found);
        OK((collective ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, found, 8, MPI_INT,
                                                                  &status));
        EXPECT_EQUAL(count_of(&status, MPI_INT), count);
        for (int i = 0; i < 8; i++) {
            EXPECT_EQUAL(found[i], i < count ? value : -1);
        }
    }
}

static MPI_File open_spaced(int amode)
{
    MPI_File file = open_with(WORLD, amode, 0, 0);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    OK(MPI_File_set_view(file, 0, MPI_INT, spaced, "native", NO_INFO));
    MPI_Type_free(&spaced);
    return file;
}

/* In turn, each rank rewrites the file, and now and then lengthens it. */
static int rewrite(MPI_File file, int turn)
{
    const int count = 2 + turn / 3;
    const int values[] = {turn, turn, turn, turn};
    OK(MPI_File_write_at(file, 0, values, turn % size == rank ? count : 0, MPI_INT, IGNORE));
    return count;
}

static void reads_after_a_sync_are_fresh(void)
{
    MPI_File file = open_spaced(SCRATCH);
    MPI_File reader = open_spaced(MPI_MODE_RDONLY);
    for (int turn = 0; turn < 8; turn++) {
        note("in turn %d", turn);
        misses_changes = turn % 3 == 1;
        const int count = rewrite(file, turn);
        sync_barrier_sync(file);
        OK(MPI_File_sync(reader));
        expect_ints(reader, count, turn);
        expect_ints(file, count, turn);
        sync_barrier_sync(file);
    }
    misses_changes = false;
    OK(MPI_File_close(&reader));
    OK(MPI_File_close(&file));
}

/* Each rank has a handle of its own. */
static void separate_opens_are_fresh_after_a_sync(void)
{
    MPI_File file = open_with(MPI_COMM_SELF, KEPT, 0, 0);
    for (int turn = 0; turn < 8; turn++) {
        int found = -1;
        OK(MPI_File_write_at(file, 3, &turn, turn % size == rank, MPI_INT, IGNORE));
        sync_barrier_sync(file);
        OK(MPI_File_read_at(file, 3, &found, 1, MPI_INT, IGNORE));
        EXPECT_EQUAL(found, turn);
        MPI_Barrier(WORLD);
    }
    OK(MPI_File_close(&file));
    delete_together();
}

static void only_a_job_across_hosts_bypasses_the_cache_of_fuse(void)
{
    pretended_type = FUSE_SUPER_MAGIC;
    for (int unique = 0; rank == 0 && unique < 2; unique++) {
        asked_for_direct = false;
        MPI_File file =
            open_with(MPI_COMM_SELF, SCRATCH | (unique ? MPI_MODE_UNIQUE_OPEN : 0), 0, 0);
        EXPECT_EQUAL(asked_for_direct, getenv("TEST_CLUSTER") && !unique);
        OK(MPI_File_close(&file));
    }
    pretended_type = 0;
}

static void atomic_reads_need_no_sync(void)
{
    MPI_File file = open_spaced(SCRATCH);
    OK(MPI_File_set_atomicity(file, true));
    for (int turn = 0; turn < 6; turn++) {
        const int count = rewrite(file, turn);
        MPI_Barrier(WORLD);
        expect_ints(file, count, turn);
    }
    OK(MPI_File_close(&file));
}

/* Another rank, with another cache, writes this one's bytes for it. */
static void a_rank_reads_what_it_has_written_collectively(void)
{
    MPI_File file = open_with(WORLD, SCRATCH, 0, 1);
    for (int turn = 0; turn < 3; turn++) {
        int found = -1;
        OK(MPI_File_write_at_all(file, rank * sizeof turn, &turn, 1, MPI_INT, IGNORE));
        OK(MPI_File_read_at(file, rank * sizeof turn, &found, 1, MPI_INT, IGNORE));
        EXPECT_EQUAL(found, turn);
    }
    OK(MPI_File_close(&file));
}

/* NFS pads its reply to four bytes. */
static void a_short_read_leaves_the_rest_of_the_buffer(void)
{
    char text[] = "........";
    MPI_File file = open_scratch();
    OK(MPI_File_write_at_all(file, 0, "abcde", rank == 0 ? 5 : 0, MPI_CHAR, IGNORE));
    sync_barrier_sync(file);
    OK(MPI_File_read_at(file, 0, text, 8, MPI_CHAR, IGNORE));
    EXPECT(strcmp(text, "abcde...") == 0);
    OK(MPI_File_close(&file));
}

static void lengthen(MPI_File file, MPI_Offset bytes)
{
    OK(MPI_File_write_at(file, bytes - 1, "x", rank == 1, MPI_CHAR, IGNORE));
    sync_barrier_sync(file);
}

static void every_rank_sees_the_true_size(void)
{
    MPI_Offset place;
    MPI_File file = open_scratch();
    EXPECT_EQUAL(size_of(file), 0);
    MPI_Barrier(WORLD);
    /* Rank 0, which cuts the file, last saw it with the size that it is to have. */
    OK(MPI_File_write_at(file, 0, "x", rank == 1, MPI_CHAR, IGNORE));
    OK(MPI_File_set_size(file, 0));
    EXPECT_EQUAL(size_of(file), 0);
    MPI_Barrier(WORLD);
    lengthen(file, 20);
    EXPECT_EQUAL(size_of(file), 20);
    MPI_Barrier(WORLD);
    lengthen(file, 30);
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_END));
    OK(MPI_File_get_position_shared(file, &place));
    EXPECT_EQUAL(place, 30);
    lengthen(file, 40);
    MPI_File appender = open_with(WORLD, MPI_MODE_WRONLY | MPI_MODE_APPEND, 0, 0);
    OK(MPI_File_get_position(appender, &place));
    EXPECT_EQUAL(place, 40);
    OK(MPI_File_close(&appender));
    OK(MPI_File_set_size(file, 5));
    EXPECT_EQUAL(size_of(file), 5);
    OK(MPI_File_close(&file));
}

static void preallocating_fills_the_holes_and_keeps_the_data(void)
{
    enum {
        PLACE = 100 * 1000,
        BYTES = 4200 * 1000, /* more than is written at once */
    };
    char *found = allocate(BYTES + 1);
    char *expected = memset(allocate(BYTES), 0, BYTES);
    memset(expected + PLACE, 'x', size);
    for (int lacks = 0; lacks < 2; lacks++) {
        lacks_fallocate = lacks;
        MPI_File file = open_with(WORLD, MPI_MODE_CREATE | MPI_MODE_WRONLY, 0, 0);
        OK(MPI_File_write_at(file, PLACE + rank, "x", 1, MPI_CHAR, IGNORE));
        OK(MPI_File_preallocate(file, 10));
        EXPECT_EQUAL(size_of(file), PLACE + size);
        OK(MPI_File_preallocate(file, BYTES));
        EXPECT_EQUAL(size_of(file), BYTES);
        OK(MPI_File_close(&file));
        if (rank == 1) {
            struct stat about;
            EXPECT_EQUAL(read_plainly(found, BYTES + 1), BYTES);
            EXPECT(memcmp(found, expected, BYTES) == 0);
            EXPECT(stat(path, &about) == 0 && about.st_blocks * 512 >= BYTES);
        }
        delete_together();
    }
    lacks_fallocate = false;
}

static void expect_absent(const char *name)
{
    MPI_File file;
    EXPECT_ERROR(MPI_File_open(WORLD, name, MPI_MODE_RDONLY, NO_INFO, &file), MPI_ERR_NO_SUCH_FILE,
                 name);
}

static void a_file_that_was_absent_is_found(void)
{
    MPI_File file;
    for (int missing = 0; missing < 2; missing++) {
        expect_absent(path);
        misses_changes = missing;
        file = open_scratch();
        misses_changes = false;
        OK(MPI_File_close(&file));
    }
}

static void a_file_that_was_absent_is_deleted(void)
{
    for (int missing = 0; missing < 2; missing++) {
        expect_absent(path);
        if (rank == 0) {
            write_plainly("", 0);
        }
        MPI_Barrier(WORLD);
        if (rank == 1) {
            misses_changes = missing;
            OK(MPI_File_delete(path, NO_INFO));
            EXPECT_ERROR(MPI_File_delete(path, NO_INFO), MPI_ERR_NO_SUCH_FILE, path);
            misses_changes = false;
        }
        MPI_Barrier(WORLD);
        MPI_File file = open_scratch();
        OK(MPI_File_close(&file));
    }
}

static void a_file_that_another_client_has_deleted_is_made_again(void)
{
    for (int turn = 0; turn < 2; turn++) {
        if (rank == 1) {
            MPI_File file = open_with(MPI_COMM_SELF, KEPT, 0, 0);
            EXPECT_EQUAL(size_of(file), 0);
            OK(MPI_File_write(file, "x", 1, MPI_CHAR, IGNORE));
            OK(MPI_File_close(&file));
        }
        delete_together();
    }
}

static void a_folder_that_was_absent_is_found(void)
{
    char inner[80];
    MPI_File file;
    snprintf(inner, sizeof inner, "%s/inner", path);
    expect_absent(inner);
    EXPECT(rank > 0 || mkdir(path, 0700) == 0);
    OK(MPI_File_open(WORLD, inner, SCRATCH, NO_INFO, &file));
    OK(MPI_File_close(&file));
    EXPECT(rank > 0 || rmdir(path) == 0);
}

static void a_checkpoint_that_has_been_renamed_is_left_alone(void)
{
    char old[80];
    char found[8];
    snprintf(old, sizeof old, "%s.old", path);
    for (int turn = 0; turn < 2; turn++) {
        MPI_File file = open_with(WORLD, KEPT, 0, 0);
        OK(MPI_File_write_at(file, rank, &(char){(char)('a' + turn)}, 1, MPI_CHAR, IGNORE));
        OK(MPI_File_close(&file));
        EXPECT(rank > 0 || turn > 0 || rename(path, old) == 0);
    }
    if (rank == 0) {
        EXPECT(read_plainly(found, 2) == 2 && memcmp(found, "bb", 2) == 0);
        EXPECT(rename(old, path) == 0);
        EXPECT(read_plainly(found, 2) == 2 && memcmp(found, "aa", 2) == 0);
    }
    delete_together();
}

/* A server whose lock manager does not answer holds up any call about a lock. */
static void only_atomic_mode_asks_for_locks(void)
{
    char found;
    lock_calls = 0;
    MPI_File file = open_scratch();
    MPI_File reader = open_with(WORLD, MPI_MODE_RDONLY, 0, 0);
    OK(MPI_File_write_ordered(file, "x", 1, MPI_CHAR, IGNORE));
    sync_barrier_sync(file);
    OK(MPI_File_set_atomicity(reader, true));
    OK(MPI_File_read_all(reader, &found, 1, MPI_CHAR, IGNORE));
    OK(MPI_File_close(&reader));
    OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, IGNORE));
    EXPECT_EQUAL(lock_calls, 0);
    EXPECT_EQUAL(MPI_File_set_atomicity(file, true) != MPI_SUCCESS,
                 getenv("TEST_NO_LOCKS") != NULL);
    EXPECT(lock_calls > 0);
    OK(MPI_File_close(&file));
}

static void a_rank_may_first_use_the_shared_pointer_while_others_close(void)
{
    MPI_File file = open_scratch();
    usleep(rank == size - 1 ? 100 * 1000 : 0);
    OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, IGNORE));
    OK(MPI_File_close(&file));
}

/* Calls that place the pointer alternate with those that move it, whose order is then known.
 * Without fallocate, rank 0 gets no shared memory for it, and answers messages as it does across
 * hosts. */
static void the_shared_pointer_is_where_the_model_has_it(void)
{
    uint64_t seed = 1;
    char data[8] = {0};
    for (int lacks = 0; lacks < 2; lacks++) {
        lacks_fallocate = lacks;
        MPI_File file = open_scratch();
        lacks_fallocate = false;
        MPI_Offset model = 0;
        for (int step = 0; step < 60; step++) {
            const int count = (int)random_between(&seed, 0, sizeof data);
            const int64_t kind = random_between(&seed, 0, 4);
            MPI_Request request = MPI_REQUEST_NULL;
            if (kind == 0) {
                OK(MPI_File_seek_shared(file, count, MPI_SEEK_CUR));
            } else if (kind == 1) {
                OK(MPI_File_write_ordered(file, data, count, MPI_CHAR, IGNORE));
            } else if (kind == 2) {
                OK(MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "native", NO_INFO));
            } else {
                OK(MPI_File_iwrite_shared(file, data, count, MPI_CHAR, &request));
            }
            OK(MPI_Wait(&request, IGNORE));
            model = kind == 2 ? 0 : model + (kind == 0 ? count : count * size);
            MPI_Offset place;
            MPI_Barrier(WORLD);
            OK(MPI_File_get_position_shared(file, &place));
            EXPECT_EQUAL(place, model);
            MPI_Barrier(WORLD);
        }
        OK(MPI_File_close(&file));
    }
}

/* On such a mount, each client grants locks by itself. */
static void only_atomic_mode_is_refused_without_locks(void)
{
    MPI_File file = open_scratch();
    EXPECT_ERROR(MPI_File_set_atomicity(file, true), MPI_ERR_UNSUPPORTED_OPERATION, "nolock");
    OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, IGNORE));
    OK(MPI_File_write_ordered(file, "x", 1, MPI_CHAR, IGNORE));
    EXPECT_EQUAL(size_of(file), 2 * size);
    OK(MPI_File_close(&file));
}

static void several_hosts_may_only_read_a_file_on_afs(void)
{
    const long types[] = {AFS_SUPER_MAGIC, AFS_FS_MAGIC};
    for (int i = 0; i < 2; i++) {
        MPI_File file;
        pretended_type = types[i];
        if (rank == 0) {
            file = open_with(MPI_COMM_SELF, KEPT, 0, 0);
            OK(MPI_File_close(&file));
        }
        EXPECT_ERROR(MPI_File_open(WORLD, path, KEPT, NO_INFO, &file),
                     MPI_ERR_UNSUPPORTED_OPERATION, "is on AFS");
        file = open_with(WORLD, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, 0, 0);
        OK(MPI_File_close(&file));
    }
    pretended_type = 0;
}

void run_cases(void)
{
    make_folder();
    RUN(no_write_harms_its_neighbours);
    RUN(reads_after_a_sync_are_fresh);
    RUN(separate_opens_are_fresh_after_a_sync);
    RUN(only_a_job_across_hosts_bypasses_the_cache_of_fuse);
    RUN(atomic_reads_need_no_sync);
    RUN(a_rank_reads_what_it_has_written_collectively);
    RUN(a_short_read_leaves_the_rest_of_the_buffer);
    RUN(every_rank_sees_the_true_size);
    RUN(preallocating_fills_the_holes_and_keeps_the_data);
    RUN(a_file_that_was_absent_is_found);
    RUN(a_file_that_was_absent_is_deleted);
    RUN(a_file_that_another_client_has_deleted_is_made_again);
    RUN(a_folder_that_was_absent_is_found);
    RUN(a_checkpoint_that_has_been_renamed_is_left_alone);
    RUN(only_atomic_mode_asks_for_locks);
    RUN(a_rank_may_first_use_the_shared_pointer_while_others_close);
    RUN(the_shared_pointer_is_where_the_model_has_it);
    if (getenv("TEST_NO_LOCKS")) {
        RUN(only_atomic_mode_is_refused_without_locks);
    }
    if (getenv("TEST_CLUSTER")) {
        RUN(several_hosts_may_only_read_a_file_on_afs);
    }
    remove_folder();
}
