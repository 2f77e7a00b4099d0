/* A seeded property test: random views, ranks, hints, representations and forms of call, against a
 * model that lists where each element goes. The system cuts calls short and interrupts them. */
#include "io/scratch_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_CELLS = 4096, /* a filetype of three levels has at most 12^3 */
    MOST_COUNT = 600,
    FILLER = 0xee,
    UNREAD = -7,
};

/* How a long is stored. */
static const struct {
    const char *name;
    int width;
    bool big_endian;
} forms[] = {{"native", sizeof(long), false}, {"external32", 4, true}, {"three", 3, false}};

/* A filetype of longs, and its model. A *cell* is the room for one long in the file. */
typedef struct {
    MPI_Datatype type;
    int extent;
    int count;
    int cells[MOST_CELLS];
} shape;

/* One rank's access: `count` etypes from `offset` on, in a view that begins at cell `start`. */
typedef struct {
    shape view;
    int start;
    int offset;
    int count;
    int spacing; /* in memory */
} transfer;

static uint64_t seed; /* the same on every rank */
static uint64_t own_seed;
static int form;
static int width;
static int header; /* bytes before the first cell */
static bool *may_change;
static size_t file_room;

static int pick(int low, int high)
{
    return (int)random_between(&seed, low, high);
}

static void add_block(shape *outer, const shape *inner, int displacement, int length)
{
    for (int i = 0; i < length * inner->count; i++) {
        outer->cells[outer->count++] =
            displacement + i / inner->count * inner->extent + inner->cells[i % inner->count];
    }
}

static void make_vector(shape *made, const shape *inner)
{
    const int count = pick(1, 4);
    const int length = pick(1, 3);
    const bool in_bytes = pick(0, 1);
    const int stride = (length + pick(0, 2)) * inner->extent + (in_bytes ? pick(0, 2) : 0);
    if (in_bytes) {
        MPI_Type_create_hvector(count, length, stride * width, inner->type, &made->type);
    } else {
        MPI_Type_vector(count, length, stride / inner->extent, inner->type, &made->type);
    }
    for (int i = 0; i < count; i++) {
        add_block(made, inner, i * stride, length);
    }
    made->extent = (count - 1) * stride + length * inner->extent;
}

static void make_list(shape *made, const shape *inner)
{
    const int count = pick(0, 9) ? pick(1, 6) : 0;
    int lengths[6];
    int displacements[6];
    MPI_Aint addresses[6];
    MPI_Datatype types[6];
    int end = 0;
    for (int i = 0; i < count; i++) {
        lengths[i] = pick(0, 2);
        displacements[i] = end + pick(0, 2);
        addresses[i] = displacements[i] * inner->extent * width;
        types[i] = inner->type;
        end = displacements[i] + lengths[i];
        add_block(made, inner, displacements[i] * inner->extent, lengths[i]);
    }
    MPI_Datatype list;
    if (pick(0, 1)) {
        MPI_Type_indexed(count, lengths, displacements, inner->type, &list);
    } else {
        MPI_Type_create_struct(count, lengths, addresses, types, &list);
    }
    made->extent = end * inner->extent + pick(end == 0, 3);
    MPI_Type_create_resized(list, 0, made->extent * width, &made->type);
    MPI_Type_free(&list);
}

static void make_subarray(shape *made, const shape *inner)
{
    const int parts[] = {pick(1, 3), pick(1, 4)};
    const int starts[] = {pick(0, 1), pick(0, 1)};
    const int sizes[] = {parts[0] + starts[0], parts[1] + pick(starts[1], 2)};
    MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, inner->type, &made->type);
    for (int row = starts[0]; row < sizes[0]; row++) {
        add_block(made, inner, (row * sizes[1] + starts[1]) * inner->extent, parts[1]);
    }
    made->extent = sizes[0] * sizes[1] * inner->extent;
}

static void make_darray(shape *made, const shape *inner)
{
    const int length = pick(1, 12);
    const int block = pick(1, 3);
    const int processes = pick(1, 3);
    const int own = pick(0, processes - 1);
    MPI_Type_create_darray(processes, own, 1, &length, (int[]){MPI_DISTRIBUTE_CYCLIC}, &block,
                           &processes, MPI_ORDER_C, inner->type, &made->type);
    for (int i = 0; i < length; i++) {
        add_block(made, inner, i * inner->extent, i / block % processes == own);
    }
    made->extent = length * inner->extent;
}

static void make_shape(shape *made, int depth)
{
    static void (*const makers[])(shape *, const shape *) = {make_vector, make_list, make_subarray,
                                                             make_darray};
    *made = (shape){.extent = 1, .count = 1};
    MPI_Type_dup(MPI_LONG, &made->type);
    for (int level = 0; level < depth; level++) {
        shape inner = *made;
        made->count = 0;
        makers[pick(0, 3)](made, &inner);
        MPI_Type_free(&inner.type);
    }
    MPI_Type_commit(&made->type);
}

static size_t cell_of(const transfer *work, int index)
{
    const shape *view = &work->view;
    const int etype = work->offset + index;
    return work->start + (size_t)(etype / view->count) * view->extent +
           view->cells[etype % view->count];
}

static void make_transfer(transfer *made)
{
    make_shape(&made->view, pick(0, 3));
    made->start = pick(0, 5) ? pick(0, 20) : pick(0, 9000);
    made->offset = pick(0, 30);
    made->count = made->view.count && pick(0, 7) ? pick(1, MOST_COUNT) : 0;
    made->spacing = pick(1, 2);
    while (made->count > 0 && header + (cell_of(made, made->count - 1) + 1) * width > file_room) {
        made->count /= 2;
    }
}

/* Ranks that write the same cell give it the same value, so their order does not matter. */
static long value_of(size_t cell)
{
    return (long)(cell * 2654435761U % (1 << 23));
}

static void store(unsigned char *place, long value)
{
    for (int i = 0; i < width; i++) {
        place[forms[form].big_endian ? width - 1 - i : i] = (unsigned char)(value >> 8 * i);
    }
}

static long *element_at(void *base, MPI_Datatype type, MPI_Offset position)
{
    MPI_Aint lb;
    MPI_Aint extent;
    MPI_Type_get_extent(type, &lb, &extent);
    return (long *)((char *)base + position * extent);
}

static int to_three(void *base, MPI_Datatype type, int count, void *stored, MPI_Offset position,
                    void *state)
{
    (void)state;
    for (int i = 0; i < count; i++) {
        store((unsigned char *)stored + 3 * i, *element_at(base, type, position + i));
    }
    return MPI_SUCCESS;
}

static int from_three(void *base, MPI_Datatype type, int count, void *stored, MPI_Offset position,
                      void *state)
{
    (void)state;
    const unsigned char *in = stored;
    for (int i = 0; i < count; i++, in += 3) {
        *element_at(base, type, position + i) = in[0] | in[1] << 8 | in[2] << 16;
    }
    return MPI_SUCCESS;
}

static int extent_of_three(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    *extent = 3;
    return type == MPI_LONG ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static ssize_t meddle(bool writing, off_t position, size_t bytes)
{
    for (size_t i = position; writing && i < position + bytes; i++) {
        EXPECT(i < file_room && may_change[i]);
    }
    const int64_t luck = random_between(&own_seed, 0, 9);
    return luck == 0 ? -EINTR : luck == 1 ? random_between(&own_seed, 1, bytes) : (ssize_t)bytes;
}

/* Calls the read or the write of this name. */
#define EITHER(before, after, ...)                            \
    OK(writing ? MPI_File_##before##write##after(__VA_ARGS__) \
               : MPI_File_##before##read##after(__VA_ARGS__))

/* Returns how many longs were moved. */
static int call_any_form(MPI_File file, bool writing, const transfer *work, long *data)
{
    MPI_Datatype type;
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Type_create_resized(MPI_LONG, 0, work->spacing * (MPI_Aint)sizeof(long), &type);
    MPI_Type_commit(&type);
    OK(MPI_File_seek(file, work->offset, MPI_SEEK_SET));
    switch (pick(0, 6)) {
    case 0:
        EITHER(, _at, file, work->offset, data, work->count, type, &status);
        break;
    case 1:
        EITHER(i, , file, data, work->count, type, &request);
        break;
    case 2:
        EITHER(, _all, file, data, work->count, type, &status);
        break;
    case 3:
        EITHER(, _at_all, file, work->offset, data, work->count, type, &status);
        break;
    case 4:
        EITHER(i, _all, file, data, work->count, type, &request);
        break;
    case 5:
        EITHER(i, _at_all, file, work->offset, data, work->count, type, &request);
        break;
    default:
        EITHER(, _at_all_begin, file, work->offset, data, work->count, type);
        EITHER(, _at_all_end, file, data, &status);
    }
    MPI_Type_free(&type);
    OK(request == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_Wait(&request, &status));
    return count_of(&status, MPI_LONG);
}

/* Does every rank's write on the model, and keeps this rank's. Returns the file's new size. */
static size_t model_writes(int ranks, unsigned char *model, size_t bytes, transfer *own)
{
    transfer *other = allocate(sizeof *other);
    for (int writer = 0; writer < ranks; writer++) {
        transfer *work = writer == rank ? own : other;
        make_transfer(work);
        for (int i = 0; i < work->count; i++) {
            const size_t position = header + cell_of(work, i) * width;
            store(model + position, value_of(cell_of(work, i)));
            memset(may_change + position, true, width);
            bytes = position + width > bytes ? position + width : bytes;
        }
        if (work == other) {
            MPI_Type_free(&other->view.type);
        }
    }
    return bytes;
}

/* Shortens the file, and reads back what is left of this rank's data. */
static void check_reading(MPI_File file, const transfer *own, size_t bytes, long *data)
{
    const int cells = bytes > (size_t)header ? (int)(bytes - header) / width : 0;
    const int kept = pick(0, 1) ? cells : pick(0, cells);
    /* A part of a converted element does not count. */
    OK(MPI_File_set_size(file, header + kept * width + (form > 0 ? pick(0, width - 1) : 0)));
    for (int i = 0; i < 2 * MOST_COUNT; i++) {
        data[i] = UNREAD;
    }
    const int count = call_any_form(file, false, own, data);
    for (int i = 0; i < own->count; i++) {
        EXPECT_EQUAL(i < count, cell_of(own, i) < (size_t)kept);
    }
    for (int i = 0; i < 2 * MOST_COUNT; i++) {
        const bool read = i % own->spacing == 0 && i / own->spacing < count;
        EXPECT_EQUAL(data[i], read ? value_of(cell_of(own, i / own->spacing)) : UNREAD);
    }
}

static void play_round(MPI_Comm comm, int ranks)
{
    unsigned char *model = memset(allocate(file_room), 0, file_room);
    unsigned char *found = allocate(file_room);
    may_change = memset(allocate(file_room), 0, file_room);
    size_t bytes = pick(0, 5000);
    memset(model, FILLER, bytes);
    if (rank == 0) {
        write_plainly(model, bytes);
    }
    transfer *own = allocate(sizeof *own);
    bytes = model_writes(ranks, model, bytes, own);

    const int windows[] = {0, pick(150, 400), 4096, pick(1000, 30000)};
    const int window = windows[pick(0, 3)];
    MPI_File file = open_with(comm, MPI_MODE_RDWR, window, pick(0, ranks + 1));
    OK(MPI_File_set_atomicity(file, pick(0, 9) == 0));
    OK(MPI_File_set_view(file, header + own->start * width, MPI_LONG, own->view.type,
                         forms[form].name, MPI_INFO_NULL));
    MPI_Type_free(&own->view.type);
    long *data = allocate(2 * sizeof *data * MOST_COUNT);
    for (int i = 0; i < own->count; i++) {
        data[i * own->spacing] = value_of(cell_of(own, i));
    }
    EXPECT_EQUAL(call_any_form(file, true, own, data), own->count);
    OK(MPI_File_sync(file));
    EXPECT_EQUAL(read_plainly(found, file_room), bytes);
    EXPECT(memcmp(found, model, bytes) == 0);

    check_reading(file, own, bytes, data);
    OK(MPI_File_close(&file));
    release_memory();
}

static void files_hold_what_the_model_does(void)
{
    const char *wanted = getenv("TEST_ROUNDS");
    const int rounds = wanted ? atoi(wanted) : 150;
    OK(MPI_Register_datarep("three", from_three, to_three, extent_of_three, NULL));
    watch = meddle;
    for (int round = 0; round < rounds; round++) {
        note("in round %d", round);
        seed = round;
        own_seed = round * size + rank;
        form = pick(0, 2);
        width = forms[form].width;
        header = pick(0, 70);
        file_room = pick(0, 5) ? 20000 : 200000;
        const int ranks = pick(1, size);
        MPI_Comm comm;
        MPI_Comm_split(WORLD, rank < ranks ? 0 : MPI_UNDEFINED, 0, &comm);
        if (rank < ranks) {
            play_round(comm, ranks);
            MPI_Comm_free(&comm);
        }
    }
    EXPECT(rank > 0 || unlink(path) == 0);
}

void run_cases(void)
{
    make_folder();
    RUN(files_hold_what_the_model_does);
    remove_folder();
}
