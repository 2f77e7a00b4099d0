/* A seeded property test of how collective calls cut their data: lists of runs of bytes that are
 * dense, sparse or long, and for reading may overlap, against a model that lists every position. */
#include "io/scratch_files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_BYTES = 1500 * 1000,
    MOST_RUNS = 1500,
    MOST_BYTES = 600 * 1000, /* of one rank */
    UNREAD = 0xee,
};

/* One rank's access: `bytes` from the start of a view that repeats its runs every `extent`. */
typedef struct {
    int runs;
    int starts[MOST_RUNS];
    int lengths[MOST_RUNS];
    int extent;
    int bytes;
    int positions[MOST_BYTES];
} pattern;

static uint64_t seed; /* the same on every rank */

static int pick(int low, int high)
{
    return (int)random_between(&seed, low, high);
}

static int one_of(int first, int second, int third)
{
    return (int[]){first, second, third}[pick(0, 2)];
}

static void make_runs(pattern *made, bool overlaps)
{
    const int longest = one_of(2, 40, 400 * 1000);
    const int widest_gap = one_of(2, 100, 300 * 1000);
    const int wanted = pick(1, one_of(1, 20, MOST_RUNS));
    int start = pick(0, one_of(10, 5000, FILE_BYTES / 2));
    made->extent = 0;
    for (made->runs = 0; made->runs < wanted && start < FILE_BYTES; made->runs++) {
        const int length = pick(1, longest);
        made->starts[made->runs] = start;
        made->lengths[made->runs] = length;
        made->extent = start + length > made->extent ? start + length : made->extent;
        start += length + (overlaps && pick(0, 1) ? -1 : pick(0, widest_gap));
    }
    made->extent = overlaps && pick(0, 1) ? pick(0, made->extent) : made->extent;
}

static void make_pattern(pattern *made, bool overlaps, int most)
{
    make_runs(made, overlaps);
    const int wanted = pick(0, 5) ? pick(1, most) : 0;
    const int runs = made->runs * pick(1, 3);
    made->bytes = 0;
    for (int run = 0; run < runs; run++) {
        const int start = run / made->runs * made->extent + made->starts[run % made->runs];
        for (int position = start; position < start + made->lengths[run % made->runs]; position++) {
            if (made->bytes == wanted || position >= FILE_BYTES) {
                return;
            }
            made->positions[made->bytes++] = position;
        }
    }
}

static unsigned char value_at(int position)
{
    return (unsigned char)(position * 2654435761U >> 25 | 1);
}

/* Makes every rank's pattern, keeps this rank's, and sets the bytes that any covers in `covered`.
 */
static void make_patterns(pattern *own, bool overlaps, int most, unsigned char *covered)
{
    pattern *other = allocate(sizeof *other);
    for (int maker = 0; maker < size; maker++) {
        pattern *made = maker == rank ? own : other;
        make_pattern(made, overlaps, most);
        for (int i = 0; i < made->bytes; i++) {
            covered[made->positions[i]] = value_at(made->positions[i]);
        }
    }
}

static MPI_File open_through(const pattern *own, int amode, int window, const char *form)
{
    MPI_Datatype list;
    MPI_Datatype tile;
    MPI_File file = open_with(WORLD, amode, window, window ? pick(0, size) : 0);
    MPI_Type_indexed(own->runs, own->lengths, own->starts, MPI_BYTE, &list);
    MPI_Type_create_resized(list, 0, own->extent, &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, tile, form, MPI_INFO_NULL));
    MPI_Type_free(&list);
    MPI_Type_free(&tile);
    return file;
}

/* Leaves the file as long as the model, which it returns. */
static unsigned char *check_writing(int window, int most, const char *form)
{
    unsigned char *model = memset(allocate(FILE_BYTES), 0, FILE_BYTES);
    unsigned char *data = allocate(FILE_BYTES);
    pattern *own = allocate(sizeof *own);
    make_patterns(own, false, most, model);
    for (int i = 0; i < own->bytes; i++) {
        data[i] = value_at(own->positions[i]);
    }
    MPI_Status status;
    MPI_File file = open_through(own, MPI_MODE_CREATE | MPI_MODE_WRONLY, window, form);
    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_write_all(file, data, own->bytes, MPI_BYTE, &status));
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), own->bytes);
    OK(MPI_File_set_size(file, FILE_BYTES));
    OK(MPI_File_close(&file));
    EXPECT_EQUAL(read_plainly(data, FILE_BYTES), FILE_BYTES);
    EXPECT(memcmp(data, model, FILE_BYTES) == 0);
    MPI_Barrier(WORLD);
    return model;
}

/* A read stops at the first of its bytes that lies past the end. */
static void check_reading(int window, int most, const char *form, unsigned char *contents)
{
    const int end = pick(0, 1) ? FILE_BYTES : pick(0, one_of(100, 10000, FILE_BYTES));
    pattern *own = allocate(sizeof *own);
    make_patterns(own, pick(0, 1), most, contents);
    if (rank == 0) {
        write_plainly(contents, end);
    }
    MPI_Status status;
    MPI_Request request;
    unsigned char *data = memset(allocate(own->bytes + 1), UNREAD, own->bytes + 1);
    MPI_File file = open_through(own, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, window, form);
    OK(MPI_File_iread_all(file, data, own->bytes, MPI_BYTE, &request));
    OK(MPI_Wait(&request, &status));
    OK(MPI_File_close(&file));
    int count = 0;
    while (count < own->bytes && own->positions[count] < end) {
        count++;
    }
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), count);
    for (int i = 0; i <= own->bytes; i++) {
        EXPECT_EQUAL(data[i], i < count ? value_at(own->positions[i]) : UNREAD);
    }
}

static void collective_calls_move_what_the_model_does(void)
{
    const char *wanted = getenv("TEST_ROUNDS");
    const int rounds = wanted ? atoi(wanted) : 40;
    for (int round = 0; round < rounds; round++) {
        note("in round %d", round);
        seed = round;
        const int window = pick(0, 2) ? pick(1, one_of(30, 4000, FILE_BYTES)) : 0;
        const int most = window && window < MOST_BYTES / 2000 ? 2000 * window : MOST_BYTES;
        const char *form = pick(0, 2) ? "native" : "external32";
        check_reading(window, most, form, check_writing(window, most, form));
        release_memory();
    }
}

void run_cases(void)
{
    make_folder();
    RUN(collective_calls_move_what_the_model_does);
    remove_folder();
}
