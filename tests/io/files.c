/* Files' pointers, modes, hints, representations and concurrency. */
#include "io/scratch_files.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE

int thread_level = MPI_THREAD_MULTIPLE;

static MPI_Offset asked(int (*query)(MPI_File, MPI_Offset *), MPI_File file)
{
    MPI_Offset answer;
    OK(query(file, &answer));
    return answer;
}

static void see_as(MPI_File file, MPI_Offset start, MPI_Datatype etype, MPI_Datatype filetype)
{
    OK(MPI_File_set_view(file, start, etype, filetype, "native", MPI_INFO_NULL));
}

static void pointers_count_the_etypes_of_the_view(void)
{
    MPI_File file = open_scratch();
    MPI_Datatype pairs = dealt_out(2, MPI_INT);
    see_as(file, 10, MPI_INT, pairs);
    OK(MPI_File_write_all(file, (int[]){1, 2, 3, 4, 5}, 5, MPI_INT, IGNORE));
    EXPECT_EQUAL(asked(MPI_File_get_position, file), 5);
    MPI_Offset position;
    OK(MPI_File_get_byte_offset(file, 3, &position));
    EXPECT_EQUAL(position, 10 + 4 * (2 * size + 2 * rank + 1));

    /* The file ends after the last rank's fifth, and so after the others' sixth. */
    OK(MPI_File_seek(file, 0, MPI_SEEK_END));
    EXPECT_EQUAL(asked(MPI_File_get_position, file), rank == size - 1 ? 5 : 6);
    OK(MPI_File_seek(file, 4, MPI_SEEK_SET));
    OK(MPI_File_seek(file, -2, MPI_SEEK_CUR));
    int third;
    OK(MPI_File_read(file, &third, 1, MPI_INT, IGNORE));
    EXPECT_EQUAL(third, 3);

    MPI_Datatype etype;
    MPI_Datatype filetype;
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_Type_free(&pairs);
    OK(MPI_File_get_view(file, &position, &etype, &filetype, datarep));
    EXPECT(position == 10 && etype == MPI_INT && strcmp(datarep, "native") == 0);
    see_as(file, 10, etype, filetype);
    MPI_Type_free(&filetype);
    OK(MPI_File_read(file, &third, 1, MPI_INT, IGNORE));
    EXPECT_EQUAL(third, 1);
    OK(MPI_File_close(&file));
}

static void sizes_and_modes_are_kept(void)
{
    MPI_File file = open_with(WORLD, MPI_MODE_CREATE | MPI_MODE_WRONLY, 0, 0);
    OK(MPI_File_preallocate(file, 100));
    OK(MPI_File_preallocate(file, 10));
    EXPECT_EQUAL(asked(MPI_File_get_size, file), 100);
    OK(MPI_File_set_size(file, 40));
    OK(MPI_File_close(&file));

    int amode;
    file = open_with(WORLD, MPI_MODE_RDWR | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE, 0, 0);
    OK(MPI_File_get_amode(file, &amode));
    EXPECT_EQUAL(amode, MPI_MODE_RDWR | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE);
    EXPECT_EQUAL(asked(MPI_File_get_position, file), 40);
    EXPECT_EQUAL(asked(MPI_File_get_position_shared, file), 40);
    EXPECT(MPI_File_fromint(MPI_File_toint(file)) == file);
    char *before = getcwd(NULL, 0);
    EXPECT_EQUAL(chdir("/"), 0);
    OK(MPI_File_close(&file));
    EXPECT(chdir(before) == 0 && file == MPI_FILE_NULL);
    /* Another NFS client may still have the name in its cache. */
    EXPECT(rank > 0 || access(path, F_OK) < 0);
    free(before);
}

static void expect_name(const char *given, const char *meant)
{
    MPI_File file;
    OK(MPI_File_open(MPI_COMM_SELF, given, SCRATCH, MPI_INFO_NULL, &file));
    EXPECT_EQUAL(access(meant, F_OK), 0);
    OK(MPI_File_close(&file));
    OK(MPI_File_open(MPI_COMM_SELF, given, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY,
                     MPI_INFO_NULL, &file));
    OK(MPI_File_close(&file));
    OK(MPI_File_delete(given, MPI_INFO_NULL));
    EXPECT(access(meant, F_OK) < 0);
}

static void only_romios_prefixes_are_no_part_of_a_name(void)
{
    static const char *const drivers[] = {"ufs",    "nfs",  "xfs",    "pvfs2", "gpfs",   "panfs",
                                          "lustre", "daos", "testfs", "ime",   "quobyte"};
    static const char *const plain[] = {"12:30:00", "UFS:a", "uf:a", "ufsx:a", ":a", "./ufs:a"};
    if (rank > 0) {
        return;
    }
    EXPECT(mkdir(path, 0700) == 0 && chdir(path) == 0);
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s:a", drivers[i]);
        expect_name(name, "a");
    }
    for (size_t i = 0; i < sizeof plain / sizeof *plain; i++) {
        expect_name(plain[i], plain[i]);
    }
    expect_name("ufs:nfs:a", "nfs:a");
    EXPECT(chdir("../..") == 0 && rmdir(path) == 0);
}

static void ordered_calls_follow_the_shared_ones(void)
{
    MPI_File file = open_scratch();
    see_as(file, 0, MPI_INT, MPI_INT);
    int *own = allocate(size * sizeof *own);
    for (int i = 0; i < size; i++) {
        own[i] = rank;
    }
    OK(MPI_File_write_shared(file, (int[]){-1}, 1, MPI_INT, IGNORE));
    OK(MPI_File_write_ordered(file, own, rank, MPI_INT, IGNORE));
    EXPECT_EQUAL(asked(MPI_File_get_position_shared, file), size + size * (size - 1) / 2);

    MPI_Status status;
    OK(MPI_File_seek_shared(file, -size * (size - 1) / 2, MPI_SEEK_CUR));
    OK(MPI_File_read_ordered_begin(file, memset(own, 0, size * sizeof *own), rank, MPI_INT));
    OK(MPI_File_read_ordered_end(file, own, &status));
    EXPECT_EQUAL(count_of(&status, MPI_INT), rank);
    for (int i = 0; i < rank; i++) {
        EXPECT_EQUAL(own[i], rank);
    }
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    OK(MPI_File_read_shared(file, own, 1, MPI_INT, IGNORE));
    EXPECT_EQUAL(own[0], -1);
    OK(MPI_File_close(&file));
}

static void a_sequential_view_begins_at_the_shared_pointer(void)
{
    const int amode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File file = open_with(WORLD, amode | MPI_MODE_SEQUENTIAL, 0, 0);
    OK(MPI_File_write_shared(file, "abc", 3, MPI_CHAR, IGNORE));
    see_as(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT);
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
    EXPECT_EQUAL(asked(MPI_File_get_size, file), 7 * size);
    EXPECT_ERROR(MPI_File_write(file, &rank, 1, MPI_INT, IGNORE), MPI_ERR_UNSUPPORTED_OPERATION,
                 "MPI_MODE_SEQUENTIAL");
    OK(MPI_File_close(&file));
}

enum {
    RECORDS = 50, /* that each thread writes */
    THREADS = 2,
};

static void *write_records(void *file)
{
    static atomic_int written;
    for (int i = 0; i < RECORDS; i++) {
        const int record = rank * THREADS * RECORDS + written++;
        MPI_Request request;
        OK(MPI_File_iwrite_shared(file, &record, 1, MPI_INT, &request));
        OK(MPI_Wait(&request, IGNORE));
    }
    return NULL;
}

/* Rank 0 makes no MPI call until the others have finished. */
static void the_shared_pointer_needs_no_other_rank(void)
{
    MPI_File file = open_scratch();
    const int total = size * THREADS * RECORDS;
    const off_t others = (total - THREADS * RECORDS) * (off_t)sizeof(int);
    for (struct stat about; rank == 0 && stat(path, &about) == 0 && about.st_size < others;) {
        usleep(1000);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, write_records, file);
    write_records(file);
    pthread_join(thread, NULL);
    OK(MPI_File_sync(file));

    int *records = allocate((total + 1) * sizeof *records);
    bool *seen = memset(allocate(total), 0, total);
    EXPECT_EQUAL(read_plainly(records, (total + 1) * sizeof *records), total * sizeof *records);
    for (int i = 0; i < total; i++) {
        EXPECT(records[i] >= 0 && records[i] < total && !seen[records[i]]);
        seen[records[i]] = true;
    }
    OK(MPI_File_close(&file));
}

/* Each rank begins only after the rank before it has begun them all. */
static void nonblocking_collectives_wait_for_nobody(void)
{
    enum {
        CALLS = 4
    };
    MPI_File file = open_scratch();
    MPI_Datatype dealt = dealt_out(1, MPI_INT);
    see_as(file, 0, MPI_INT, dealt);
    MPI_Request requests[CALLS];
    int values[CALLS];
    MPI_Recv(NULL, 0, MPI_INT, rank > 0 ? rank - 1 : MPI_PROC_NULL, 0, WORLD, IGNORE);
    for (int i = 0; i < CALLS; i++) {
        values[i] = i * size + rank;
        OK(MPI_File_iwrite_all(file, &values[i], 1, MPI_INT, &requests[i]));
    }
    MPI_Send(NULL, 0, MPI_INT, rank < size - 1 ? rank + 1 : MPI_PROC_NULL, 0, WORLD);
    see_as(file, 0, MPI_INT, MPI_INT);
    for (int i = CALLS - 1; i >= 0; i--) {
        OK(MPI_Wait(&requests[i], IGNORE));
    }
    int *all = allocate(CALLS * sizeof *all * size);
    OK(MPI_File_read_all(file, all, CALLS * size, MPI_INT, IGNORE));
    for (int i = 0; i < CALLS * size; i++) {
        EXPECT_EQUAL(all[i], i);
    }
    MPI_Type_free(&dealt);
    OK(MPI_File_close(&file));
}

static ssize_t dawdle(bool writing, off_t position, size_t bytes)
{
    usleep(writing && position % 128 == 0 ? 100 : 0);
    return (ssize_t)bytes;
}

static void atomic_accesses_do_not_mix(void)
{
    int values[64];
    MPI_File file = open_scratch();
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    see_as(file, 0, MPI_INT, spaced);
    OK(MPI_File_set_atomicity(file, 1));
    watch = dawdle;
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 64; i++) {
            values[i] = round * size + rank;
        }
        OK(MPI_File_write_at(file, 0, values, 64, MPI_INT, IGNORE));
        OK(MPI_File_read_at(file, 0, values, 64, MPI_INT, IGNORE));
        EXPECT(memcmp(values, values + 1, 63 * sizeof *values) == 0);
    }
    watch = NULL;
    MPI_Type_free(&spaced);
    OK(MPI_File_close(&file));
}

enum {
    WINDOW = 4096 * 3
};
static int system_calls;

static ssize_t expect_whole_window(bool writing, off_t position, size_t bytes)
{
    (void)writing;
    EXPECT(position % WINDOW == 0 && bytes == WINDOW);
    system_calls++;
    return (ssize_t)bytes;
}

static void a_few_ranks_move_whole_windows(void)
{
    for (int nodes = 1; nodes < size; nodes++) {
        MPI_File file = open_with(WORLD, SCRATCH, WINDOW, nodes);
        MPI_Datatype dealt = dealt_out(3, MPI_BYTE);
        see_as(file, 0, MPI_BYTE, dealt);
        char *data = allocate(2 * WINDOW);
        fill_pattern(data, 2 * WINDOW, rank);
        system_calls = 0;
        watch = expect_whole_window;
        OK(MPI_File_write_at_all(file, 0, data, 2 * WINDOW, MPI_BYTE, IGNORE));
        OK(MPI_File_read_all(file, memset(data, 0, 2 * WINDOW), 2 * WINDOW, MPI_BYTE, IGNORE));
        watch = NULL;
        EXPECT(has_pattern(data, 2 * WINDOW, rank));
        int sums[] = {system_calls > 0, system_calls};
        MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INT, MPI_SUM, WORLD);
        EXPECT(sums[0] == nodes && sums[1] == 4 * size);

        MPI_Info info;
        char value[16];
        int found;
        OK(MPI_File_get_info(file, &info));
        MPI_Info_get(info, "cb_nodes", sizeof value - 1, value, &found);
        EXPECT(found && atoi(value) == nodes);
        MPI_Info_free(&info);
        MPI_Type_free(&dealt);
        OK(MPI_File_close(&file));
    }
}

/* The filetype has 2^40 runs, and the two parts of the file are far apart. */
static void a_huge_view_costs_only_what_is_used(void)
{
    MPI_File file = open_scratch();
    MPI_Datatype huge;
    MPI_Type_vector_c((MPI_Count)1 << 40, 1, size + 1, MPI_INT, &huge);
    MPI_Type_commit(&huge);
    see_as(file, rank * (MPI_Offset)sizeof(int), MPI_INT, huge);
    const MPI_Offset offset = rank % 2 ? 0 : (MPI_Offset)1 << 32;
    int back[3];
    OK(MPI_File_write_at_all(file, offset, (int[]){rank, 7, 8}, 3, MPI_INT, IGNORE));
    OK(MPI_File_read_at_all_c(file, offset, back, 3, MPI_INT, IGNORE));
    EXPECT(back[0] == rank && back[1] == 7 && back[2] == 8);
    MPI_Type_free(&huge);
    OK(MPI_File_close(&file));
}

static void a_view_for_reading_may_overlap_itself(void)
{
    if (rank == 0) {
        write_plainly("abcdefgh", 8);
    }
    MPI_File file = open_with(WORLD, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, 2, size);
    MPI_Datatype overlapping;
    MPI_Type_indexed(3, (int[]){3, 1, 3}, (int[]){0, 1, 1}, MPI_CHAR, &overlapping);
    MPI_Type_commit(&overlapping);
    see_as(file, 0, MPI_CHAR, overlapping);
    char text[2][32] = {"", ""};
    OK(MPI_File_read_at_all(file, 0, text[0], 31, MPI_CHAR, IGNORE));
    OK(MPI_File_read_at(file, 0, text[1], 31, MPI_CHAR, IGNORE));
    EXPECT(strcmp(text[0], "abcbbcdefgffgh") == 0 && strcmp(text[1], text[0]) == 0);
    MPI_Type_free(&overlapping);
    OK(MPI_File_close(&file));
}

/* Windows of 5 bytes cut through the elements. */
static void external32_structs_are_packed_and_big_endian(void)
{
    MPI_File file = open_with(WORLD, SCRATCH, 5, size);
    OK(MPI_File_set_view(file, 0, MPI_LONG_INT, MPI_LONG_INT, "external32", MPI_INFO_NULL));
    MPI_Aint extent;
    OK(MPI_File_get_type_extent(file, MPI_DOUBLE_INT, &extent));
    EXPECT_EQUAL(extent, 12);
    struct {
        long value;
        int index;
    } pairs[2] = {{-2, rank}, {0x01020304, 5}}, back[2];
    OK(MPI_File_write_at_all(file, 2 * rank, pairs, 2, MPI_LONG_INT, IGNORE));
    char stored[16];
    read_plainly(stored, sizeof stored);
    EXPECT(memcmp(stored, "\xff\xff\xff\xfe\0\0\0\0\1\2\3\4\0\0\0\5", sizeof stored) == 0);
    OK(MPI_File_read_at_all(file, 2 * rank, back, 2, MPI_LONG_INT, IGNORE));
    EXPECT(back[0].value == -2 && back[0].index == rank && back[1].value == pairs[1].value);
    OK(MPI_File_close(&file));
}

static void long_data_passes_through_the_stage(void)
{
    enum {
        COUNT = 400 * 1000
    };
    MPI_File file = open_scratch();
    MPI_Datatype dealt = dealt_out(COUNT / 10, MPI_DOUBLE);
    OK(MPI_File_set_view(file, 3, MPI_DOUBLE, dealt, "external32", MPI_INFO_NULL));
    const size_t bytes = COUNT * sizeof(double);
    void *data = allocate(bytes);
    fill_pattern(data, bytes, rank);
    OK(MPI_File_write_at(file, 0, data, COUNT, MPI_DOUBLE, IGNORE));
    OK(MPI_File_read_at_all(file, 0, memset(data, 0, bytes), COUNT, MPI_DOUBLE, IGNORE));
    EXPECT(has_pattern(data, bytes, rank));
    MPI_Type_free(&dealt);
    OK(MPI_File_close(&file));
}

void run_cases(void)
{
    make_folder();
    RUN(pointers_count_the_etypes_of_the_view);
    RUN(sizes_and_modes_are_kept);
    RUN(only_romios_prefixes_are_no_part_of_a_name);
    RUN(ordered_calls_follow_the_shared_ones);
    RUN(a_sequential_view_begins_at_the_shared_pointer);
    RUN(the_shared_pointer_needs_no_other_rank);
    RUN(nonblocking_collectives_wait_for_nobody);
    RUN(atomic_accesses_do_not_mix);
    RUN(a_few_ranks_move_whole_windows);
    RUN(a_huge_view_costs_only_what_is_used);
    RUN(a_view_for_reading_may_overlap_itself);
    RUN(external32_structs_are_packed_and_big_endian);
    RUN(long_data_passes_through_the_stage);
    remove_folder();
}
