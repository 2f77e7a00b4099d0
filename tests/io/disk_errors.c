/* What goes wrong with files: the system's refusals, and wrong arguments. */
#include "io/scratch_files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE
#define NO_INFO MPI_INFO_NULL

enum {
    BYTES = 3000,
    NOBODY = 65534,
};

static char data[BYTES];

static void opening_says_why_it_failed(void)
{
    MPI_File file;
    EXPECT_ERROR(MPI_File_open(WORLD, path, MPI_MODE_RDWR, NO_INFO, &file), MPI_ERR_NO_SUCH_FILE,
                 "/data\": No such file or directory");
    EXPECT(file == MPI_FILE_NULL);
    EXPECT_ERROR(MPI_File_delete(path, NO_INFO), MPI_ERR_NO_SUCH_FILE, path);
    EXPECT_ERROR(MPI_File_open(WORLD, ".", MPI_MODE_RDONLY, NO_INFO, &file), MPI_ERR_BAD_FILE,
                 "Is a directory");
    EXPECT_ERROR(MPI_File_open(WORLD, path, MPI_MODE_CREATE, NO_INFO, &file), MPI_ERR_AMODE,
                 "exactly one");
    EXPECT_ERROR(MPI_File_open(WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDONLY, NO_INFO, &file),
                 MPI_ERR_AMODE, "leave out");
    EXPECT_ERROR(MPI_File_open(WORLD, path, rank ? SCRATCH : MPI_MODE_RDWR, NO_INFO, &file),
                 MPI_ERR_NOT_SAME, "amode");
    MPI_File first = open_scratch();
    EXPECT_ERROR(MPI_File_open(WORLD, path, SCRATCH | MPI_MODE_EXCL, NO_INFO, &file),
                 MPI_ERR_FILE_EXISTS, path);
    EXPECT_ERROR(MPI_File_open(WORLD, rank == 1 ? "%s%n" : path, MPI_MODE_RDWR, NO_INFO, &file),
                 MPI_ERR_NO_SUCH_FILE, "\"%s%n\"");
    OK(MPI_File_close(&first));
}

static void ranks_that_see_different_folders_make_no_second_file(void)
{
    char own[80];
    MPI_File file;
    snprintf(own, sizeof own, "%s%s", path, rank == 1 ? "-elsewhere" : "");
    EXPECT_ERROR(MPI_File_open(WORLD, own, SCRATCH, NO_INFO, &file), MPI_ERR_NO_SUCH_FILE,
                 "-elsewhere");
    EXPECT(rank != 1 || access(own, F_OK) < 0);
    EXPECT(rank > 0 || unlink(path) == 0);
}

static int leased;

static void give_up_lease(int number)
{
    (void)number;
    fcntl(leased, F_SETLEASE, F_UNLCK);
}

/* An NFS server holds a lease for a client that has a delegation. */
static void opening_waits_for_a_lease_to_be_given_up(void)
{
    if (rank == 0) {
        write_plainly("", 0);
        leased = open(path, O_RDONLY);
        signal(SIGIO, give_up_lease);
        EXPECT_EQUAL(fcntl(leased, F_SETLEASE, F_RDLCK), 0);
    }
    MPI_File file = open_with(WORLD, SCRATCH, 0, 0);
    EXPECT(rank > 0 || close(leased) == 0);
    OK(MPI_File_close(&file));
}

static void a_denied_permission_is_reported(void)
{
    MPI_File file = open_scratch();
    EXPECT(rank > 0 || chmod(path, 0) == 0);
    MPI_Barrier(WORLD);
    /* Root may open anything, so it stands down for a moment. */
    const bool root = geteuid() == 0;
    EXPECT(!root || seteuid(NOBODY) == 0);
    MPI_File denied;
    EXPECT_ERROR(MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_RDWR, NO_INFO, &denied),
                 MPI_ERR_ACCESS, "Permission denied");
    EXPECT(!root || seteuid(0) == 0);
    OK(MPI_File_close(&file));
}

static void the_mode_is_enforced(void)
{
    MPI_File file = open_with(WORLD, MPI_MODE_CREATE | MPI_MODE_WRONLY, 0, 0);
    EXPECT_ERROR(MPI_File_read(file, data, 1, MPI_BYTE, IGNORE), MPI_ERR_ACCESS, path);
    OK(MPI_File_close(&file));
    file = open_with(WORLD, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, 0, 0);
    MPI_Request request;
    EXPECT_ERROR(MPI_File_write_all(file, data, 1, MPI_BYTE, IGNORE), MPI_ERR_READ_ONLY, path);
    EXPECT_ERROR(MPI_File_iwrite_all(file, data, 1, MPI_BYTE, &request), MPI_ERR_READ_ONLY, path);
    EXPECT(request == MPI_REQUEST_NULL);
    EXPECT_ERROR(MPI_File_set_size(file, 0), MPI_ERR_READ_ONLY, "MPI_MODE_RDONLY");
    OK(MPI_File_close(&file));
}

static off_t capacity;

/* A disk that takes what fits, and cannot read past that either. */
static ssize_t run_out(bool writing, off_t position, size_t bytes)
{
    if (position >= capacity) {
        return writing ? -ENOSPC : -EIO;
    }
    return position + (off_t)bytes > capacity ? capacity - position : (ssize_t)bytes;
}

/* Whichever round fails, on whichever aggregator, and the file is still of use afterwards. */
static void every_rank_hears_of_a_full_disk(void)
{
    MPI_Datatype dealt = dealt_out(10, MPI_BYTE);
    for (capacity = 0; capacity < BYTES * size; capacity += 1499) {
        MPI_File file = open_with(WORLD, SCRATCH, 1000, 2);
        OK(MPI_File_set_view(file, 0, MPI_BYTE, dealt, "native", NO_INFO));
        fill_pattern(data, BYTES, rank);
        watch = run_out;
        MPI_Status status;
        MPI_Request request;
        EXPECT_ERROR(MPI_File_write_at_all(file, 0, data, BYTES, MPI_BYTE, &status),
                     MPI_ERR_NO_SPACE, "/data\": No space left on device");
        EXPECT_EQUAL(count_of(&status, MPI_BYTE), 0);
        OK(MPI_File_iwrite_at_all(file, 0, data, BYTES, MPI_BYTE, &request));
        EXPECT_ERROR(MPI_Wait(&request, IGNORE), MPI_ERR_NO_SPACE, path);
        EXPECT_ERROR(MPI_File_write_at(file, BYTES, data, 1, MPI_BYTE, IGNORE), MPI_ERR_NO_SPACE,
                     path);
        watch = NULL;
        OK(MPI_File_write_at_all(file, 0, data, BYTES, MPI_BYTE, IGNORE));
        watch = run_out;
        EXPECT_ERROR(MPI_File_read_at_all(file, 0, data, BYTES, MPI_BYTE, IGNORE), MPI_ERR_IO,
                     "Input/output error");
        watch = NULL;
        OK(MPI_File_read_at_all(file, 0, data, BYTES, MPI_BYTE, IGNORE));
        EXPECT(has_pattern(data, BYTES, rank));
        OK(MPI_File_close(&file));
    }
    MPI_Type_free(&dealt);
}

/* Here the system itself cuts the write short, and then refuses the rest. */
static void a_limit_on_size_fails_the_write(void)
{
    MPI_File file = open_scratch();
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){BYTES * size - 1, before.rlim_max});
    const int error = MPI_File_write_at_all(file, rank * BYTES, data, BYTES, MPI_BYTE, IGNORE);
    setrlimit(RLIMIT_FSIZE, &before);
    expect_failure(error, "MPI_File_write_at_all", MPI_ERR_IO, "too large", __FILE__, __LINE__);
    OK(MPI_File_close(&file));
}

static void sync_and_close_flush_what_was_written(void)
{
    MPI_File file = open_with(WORLD, MPI_MODE_CREATE | MPI_MODE_WRONLY, 0, 0);
    flushes = 0;
    OK(MPI_File_write_at(file, rank, data, 1, MPI_BYTE, IGNORE));
    OK(MPI_File_sync(file));
    EXPECT_EQUAL(flushes, 1);
    OK(MPI_File_write_at(file, rank, data, 1, MPI_BYTE, IGNORE));
    flush_error = rank == 1 ? EDQUOT : 0;
    EXPECT_ERROR(MPI_File_sync(file), MPI_ERR_QUOTA, path);
    EXPECT_ERROR(MPI_File_close(&file), MPI_ERR_QUOTA, path);
    flush_error = 0;
    EXPECT(file == MPI_FILE_NULL && (rank > 0 || unlink(path) == 0));
}

static void expect_no_view(MPI_File file, MPI_Datatype filetype, int error_class, const char *words)
{
    MPI_Type_commit(&filetype);
    EXPECT_ERROR(
        MPI_File_set_view(file, 0, MPI_INT, rank == 1 ? filetype : MPI_INT, "native", NO_INFO),
        error_class, words);
    MPI_Type_free(&filetype);
}

static void one_ranks_wrong_argument_fails_them_all(void)
{
    MPI_File file = open_scratch();
    MPI_Datatype type;
    MPI_Type_indexed(2, (int[]){1, 1}, (int[]){3, 0}, MPI_INT, &type);
    expect_no_view(file, type, MPI_ERR_IO, "backwards");
    MPI_Type_vector(3, 2, 1, MPI_INT, &type);
    expect_no_view(file, type, MPI_ERR_IO, "overlap");
    MPI_Type_create_indexed_block(1, 1, (int[]){-1}, MPI_INT, &type);
    expect_no_view(file, type, MPI_ERR_IO, "negative");
    MPI_Type_contiguous(3, MPI_SHORT, &type);
    expect_no_view(file, type, MPI_ERR_TYPE, "whole etypes");
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank ? "native" : "odd", NO_INFO),
                 MPI_ERR_UNSUPPORTED_DATAREP, "\"odd\"");
    EXPECT_ERROR(MPI_File_set_view(file, -rank, MPI_INT, MPI_INT, "native", NO_INFO), MPI_ERR_ARG,
                 "disp is -");

    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", NO_INFO));
    EXPECT_ERROR(MPI_File_write_at_all(file, rank - 1, data, 1, MPI_INT, IGNORE), MPI_ERR_ARG,
                 "-1");
    EXPECT_ERROR(MPI_File_write_ordered(file, data, rank + 2, MPI_SHORT, IGNORE), MPI_ERR_TYPE,
                 "6 bytes");
    EXPECT_ERROR(MPI_File_write_at_all(file, rank, &(long){(long)rank << 40}, 1, MPI_LONG, IGNORE),
                 MPI_ERR_CONVERSION, "MPI_LONG");
    EXPECT_ERROR(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME, "size");
    EXPECT_ERROR(MPI_File_seek_shared(file, -rank, MPI_SEEK_SET), MPI_ERR_ARG, "offset is -");
    OK(MPI_File_close(&file));
}

static int no_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    *extent = 2;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_OTHER;
}

static int no_conversion(void *userbuf, MPI_Datatype type, MPI_Count count, void *filebuf,
                         MPI_Offset position, void *state)
{
    EXPECT(userbuf == data && type == MPI_INT && count == 1 && filebuf && position == 0);
    return *(int *)state;
}

static void local_misuse_is_refused(void)
{
    MPI_File file = open_scratch();
    EXPECT_ERROR(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE, "MPI_FILE_NULL");
    EXPECT_ERROR(MPI_File_read(file, data, -1, MPI_INT, IGNORE), MPI_ERR_COUNT, "-1");
    EXPECT_ERROR(MPI_File_write_at(file, INT64_MAX, data, 1, MPI_INT, IGNORE), MPI_ERR_ARG, "2^61");
    EXPECT_ERROR(MPI_File_seek(file, 0, 0), MPI_ERR_ARG, "whence is 0");
    EXPECT_ERROR(MPI_File_seek(file, INT64_MIN, MPI_SEEK_END), MPI_ERR_ARG, "offset is -");
    OK(MPI_File_read_all_begin(file, data, 1, MPI_INT));
    EXPECT_ERROR(MPI_File_read_all_begin(file, data, 1, MPI_INT), MPI_ERR_OTHER, "under way");
    EXPECT_ERROR(MPI_File_write_all_end(file, data, IGNORE), MPI_ERR_OTHER, "matching");
    OK(MPI_File_read_all_end(file, data, IGNORE));

    static int code = 77;
    OK(MPI_Register_datarep_c("broken", NULL, no_conversion, no_extent, &code));
    EXPECT_ERROR(MPI_Register_datarep("broken", NULL, NULL, no_extent, NULL), MPI_ERR_DUP_DATAREP,
                 "broken");
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "broken", NO_INFO),
                 MPI_ERR_CONVERSION, "MPI_LONG");
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "broken", NO_INFO));
    EXPECT_ERROR(MPI_File_write(file, data, 1, MPI_INT, IGNORE), MPI_ERR_CONVERSION, "77");
    OK(MPI_File_set_size(file, 8));
    EXPECT_ERROR(MPI_File_read(file, data, 1, MPI_INT, IGNORE), MPI_ERR_CONVERSION, "no function");
    MPI_File closed = file;
    OK(MPI_File_close(&file));
    EXPECT_ERROR(MPI_File_close(&closed), MPI_ERR_FILE, "not a file");
}

static MPI_File blamed;

static void forgive(MPI_File *file, int *code, ...)
{
    blamed = *file;
    *code = MPI_SUCCESS;
}

static void files_begin_with_the_handler_of_the_null_file(void)
{
    MPI_Errhandler handler;
    MPI_File file;
    MPI_Request request;
    OK(MPI_File_create_errhandler(forgive, &handler));
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
    MPI_Errhandler_free(&handler);
    OK(MPI_File_open(WORLD, path, MPI_MODE_RDONLY, NO_INFO, &file));
    EXPECT(blamed == MPI_FILE_NULL);

    file = open_scratch();
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
    capacity = 0;
    watch = run_out;
    OK(MPI_File_iwrite(file, data, 1, MPI_INT, &request));
    watch = NULL;
    EXPECT(blamed == MPI_FILE_NULL);
    MPI_Wait(&request, IGNORE);
    EXPECT(blamed == file);
    blamed = MPI_FILE_NULL;
    OK(MPI_File_call_errhandler(file, MPI_ERR_IO));
    EXPECT(blamed == file);
    OK(MPI_File_close(&file));
}

static void the_shared_pointer_needs_no_folder_to_write_in(void)
{
    const char *folder = dirname(strdupa(path));
    if (rank == 0) {
        write_plainly("", 0);
        EXPECT(chmod(path, 0666) == 0 && chmod(folder, 0555) == 0);
    }
    MPI_Barrier(WORLD);
    const bool root = geteuid() == 0;
    EXPECT(!root || seteuid(NOBODY) == 0);
    setenv("TMPDIR", "/no/such/folder", true);
    MPI_File file = open_with(WORLD, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, 0, 0);
    unsetenv("TMPDIR");
    EXPECT(!root || seteuid(0) == 0);
    EXPECT(rank > 0 || chmod(folder, 0700) == 0);
    MPI_Offset place;
    OK(MPI_File_write_ordered(file, data, 2, MPI_BYTE, IGNORE));
    OK(MPI_File_get_position_shared(file, &place));
    EXPECT_EQUAL(place, 2 * size);
    MPI_Barrier(WORLD);
    OK(MPI_File_write_shared(file, data, 1, MPI_BYTE, IGNORE));
    MPI_Barrier(WORLD);
    OK(MPI_File_get_position_shared(file, &place));
    EXPECT_EQUAL(place, 3 * size);
    OK(MPI_File_close(&file));
}

void run_cases(void)
{
    make_folder();
    RUN(opening_says_why_it_failed);
    RUN(ranks_that_see_different_folders_make_no_second_file);
    RUN(opening_waits_for_a_lease_to_be_given_up);
    RUN(a_denied_permission_is_reported);
    RUN(the_mode_is_enforced);
    RUN(every_rank_hears_of_a_full_disk);
    RUN(a_limit_on_size_fails_the_write);
    RUN(sync_and_close_flush_what_was_written);
    RUN(one_ranks_wrong_argument_fails_them_all);
    RUN(local_misuse_is_refused);
    RUN(files_begin_with_the_handler_of_the_null_file);
    RUN(the_shared_pointer_needs_no_folder_to_write_in);
    remove_folder();
}
