/* One rank's bad argument to a collective file call fails it on every rank, and harms nothing. */
#include "io/scratch_files.h"

#include <string.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE
#define NO_INFO MPI_INFO_NULL
#define NOT_AN_INFO ((MPI_Info)MPI_INT)

static int culprit;

/* The argument that only the culprit gets wrong. */
#define SPOILT(right, wrong) (rank == culprit ? (wrong) : (right))

static void expect_refusal(int error, int error_class, const char *words)
{
    char message[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(error, message, &length);
    EXPECT_EQUAL(class_of(error), error_class);
    EXPECT(strstr(message, words));
    EXPECT((strstr(message, "of the file: ") != NULL) == (rank != culprit));
}

/* Nothing has been written, and the ranks are still in step. */
static void expect_usable(MPI_File file)
{
    MPI_Offset bytes;
    int back = -1;
    OK(MPI_File_sync(file));
    OK(MPI_File_get_size(file, &bytes));
    EXPECT_EQUAL(bytes, 0);
    OK(MPI_File_write_at_all(file, rank * sizeof rank, &rank, 1, MPI_INT, IGNORE));
    OK(MPI_File_read_at_all(file, (rank + 1) % size * sizeof rank, &back, 1, MPI_INT, IGNORE));
    EXPECT_EQUAL(back, (rank + 1) % size);
    OK(MPI_File_set_size(file, 0));
}

typedef enum {
    ALL,
    AT_ALL,
    ORDERED,
    ALL_BEGIN,
    AT_ALL_BEGIN,
    ORDERED_BEGIN,
    NONBLOCKING_ALL,
    NONBLOCKING_AT_ALL,
    FORMS
} form;

typedef struct {
    MPI_Offset offset;
    void *buffer;
    int count;
    MPI_Datatype type;
    MPI_Request *request;
} arguments;

/* Calls the read or the write of this name. */
#define EITHER(before, after, ...)                          \
    (writing ? MPI_File_##before##write##after(__VA_ARGS__) \
             : MPI_File_##before##read##after(__VA_ARGS__))

/* Calls EITHER in the plain form or the large one. */
#define ACCESS(before, after, ...) \
    (large ? EITHER(before, after##_c, __VA_ARGS__) : EITHER(before, after, __VA_ARGS__))

#define DATA given.buffer, given.count, given.type

static int begin(MPI_File file, form how, bool writing, bool large, arguments given)
{
    switch (how) {
    case ALL:
        return ACCESS(, _all, file, DATA, IGNORE);
    case AT_ALL:
        return ACCESS(, _at_all, file, given.offset, DATA, IGNORE);
    case ORDERED:
        return ACCESS(, _ordered, file, DATA, IGNORE);
    case ALL_BEGIN:
        return ACCESS(, _all_begin, file, DATA);
    case AT_ALL_BEGIN:
        return ACCESS(, _at_all_begin, file, given.offset, DATA);
    case ORDERED_BEGIN:
        return ACCESS(, _ordered_begin, file, DATA);
    case NONBLOCKING_ALL:
        return ACCESS(i, _all, file, DATA, given.request);
    default:
        return ACCESS(i, _at_all, file, given.offset, DATA, given.request);
    }
}

static int end(MPI_File file, form how, bool writing, arguments given)
{
    switch (how) {
    case ALL_BEGIN:
        return EITHER(, _all_end, file, given.buffer, IGNORE);
    case AT_ALL_BEGIN:
        return EITHER(, _at_all_end, file, given.buffer, IGNORE);
    case ORDERED_BEGIN:
        return EITHER(, _ordered_end, file, given.buffer, IGNORE);
    default:
        return how >= NONBLOCKING_ALL ? MPI_Wait(given.request, IGNORE) : MPI_SUCCESS;
    }
}

static void refuse_access(MPI_File file, form how, arguments given, int error_class,
                          const char *words)
{
    for (int way = 0; way < 4; way++) {
        const bool writing = way & 1;
        note("in form %d, way %d, for \"%s\" on rank %d", how, way, words, culprit);
        const int error = begin(file, how, writing, way & 2, given);
        expect_refusal(error ? error : end(file, how, writing, given), error_class, words);
    }
}

static void every_form_of_access_fails_on_all(void)
{
    MPI_File file = open_scratch();
    MPI_Datatype raw;
    MPI_Request request;
    int value = 7;
    MPI_Type_contiguous(1, MPI_INT, &raw);
    for (form how = 0; how < FORMS; how++) {
        culprit = (int)how % size;
        const struct {
            arguments wrong;
            const char *words;
            int error_class;
            bool applies;
        } mistakes[] = {
            {{0, &value, -1, MPI_INT, &request}, "count is -1", MPI_ERR_COUNT, true},
            {{0, NULL, 1, MPI_INT, &request}, "buf", MPI_ERR_BUFFER, true},
            {{0, &value, 1, MPI_DATATYPE_NULL, &request}, "datatype", MPI_ERR_TYPE, true},
            {{0, &value, 1, raw, &request}, "MPI_Type_commit", MPI_ERR_TYPE, true},
            {{0, &value, 1, MPI_INT, NULL}, "request", MPI_ERR_ARG, how >= NONBLOCKING_ALL},
            {{-1, &value, 1, MPI_INT, &request},
             "offset is -1",
             MPI_ERR_ARG,
             how == AT_ALL || how == AT_ALL_BEGIN || how == NONBLOCKING_AT_ALL},
        };
        const arguments right = {rank * sizeof value, &value, 1, MPI_INT, &request};
        for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
            if (mistakes[i].applies) {
                refuse_access(file, how, SPOILT(right, mistakes[i].wrong), mistakes[i].error_class,
                              mistakes[i].words);
            }
        }
        expect_usable(file);
    }
    MPI_Type_free(&raw);
    OK(MPI_File_close(&file));
}

static MPI_Offset pointer_of(MPI_File file, form how)
{
    MPI_Offset place;
    const bool shared = how == ORDERED || how == ORDERED_BEGIN;
    OK((shared ? MPI_File_get_position_shared : MPI_File_get_position)(file, &place));
    return place;
}

static void a_refused_access_can_be_tried_again(void)
{
    const form forms[] = {ALL, ALL_BEGIN, ORDERED, ORDERED_BEGIN, NONBLOCKING_ALL};
    int *found = allocate((size + 2) * sizeof *found);
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        const form how = forms[i];
        MPI_File file = open_scratch();
        MPI_Request request;
        MPI_Status status;
        culprit = (int)i % size;
        OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", NO_INFO));
        OK(MPI_File_seek(file, 1 + rank, MPI_SEEK_SET));
        OK(MPI_File_seek_shared(file, 1, MPI_SEEK_SET));
        const MPI_Offset before = pointer_of(file, how);
        arguments given = {0, &rank, SPOILT(1, -1), MPI_INT, &request};
        refuse_access(file, how, given, MPI_ERR_COUNT, "count is -1");
        if (how == NONBLOCKING_ALL) {
            /* Each of the four calls has moved it on the ranks where it returned a request. */
            EXPECT_EQUAL(pointer_of(file, how), before + SPOILT(4, 0));
            OK(MPI_File_seek(file, before, MPI_SEEK_SET));
        }
        EXPECT_EQUAL(pointer_of(file, how), before);
        given.count = 1;
        OK(begin(file, how, true, false, given));
        OK(end(file, how, true, given));
        OK(MPI_File_read_at_all(file, 1, found, size + 2, MPI_INT, &status));
        EXPECT_EQUAL(count_of(&status, MPI_INT), size);
        for (int writer = 0; writer < size; writer++) {
            EXPECT_EQUAL(found[writer], writer);
        }
        OK(MPI_File_close(&file));
    }
}

static void a_seek_during_a_refused_split_access_stands(void)
{
    MPI_File file = open_scratch();
    culprit = 1;
    const int error = MPI_File_write_all_begin(file, &rank, SPOILT(1, -1), MPI_INT);
    OK(MPI_File_seek(file, 100, MPI_SEEK_SET));
    expect_refusal(error ? error : MPI_File_write_all_end(file, &rank, IGNORE), MPI_ERR_COUNT,
                   "count is -1");
    EXPECT_EQUAL(pointer_of(file, ALL), 100);
    OK(MPI_File_close(&file));
}

/* Only the last rank's part would lie past the last position. */
static void an_ordered_access_that_does_not_fit_leaves_the_pointer(void)
{
    const MPI_Offset place = ((MPI_Offset)1 << 61) - (size - 1);
    MPI_File file = open_scratch();
    OK(MPI_File_seek_shared(file, place, MPI_SEEK_SET));
    EXPECT_ERROR(MPI_File_write_ordered(file, "x", 1, MPI_CHAR, IGNORE), MPI_ERR_ARG, "2^61");
    EXPECT_EQUAL(pointer_of(file, ORDERED), place);
    OK(MPI_File_close(&file));
}

static void a_split_access_that_one_rank_has_not_ended_fails_the_next(void)
{
    MPI_File file = open_scratch();
    int value = 7;
    culprit = 1;
    OK(MPI_File_read_all_begin(file, &value, 1, MPI_INT));
    OK(rank == culprit ? MPI_SUCCESS : MPI_File_read_all_end(file, &value, IGNORE));
    const arguments given = {0, &value, 1, MPI_INT, NULL};
    for (form how = ALL_BEGIN; how <= ORDERED_BEGIN; how++) {
        refuse_access(file, how, given, MPI_ERR_OTHER, "under way");
    }
    OK(rank == culprit ? MPI_File_read_all_end(file, &value, IGNORE) : MPI_SUCCESS);
    expect_usable(file);
    OK(MPI_File_close(&file));
}

/* The culprit has no request to wait for, and the others wait for it before they close. */
static void a_file_closes_straight_after_a_refusal(void)
{
    MPI_File file = open_scratch();
    MPI_Request request;
    culprit = 0;
    const int error = MPI_File_iwrite_all(file, &rank, SPOILT(1, -1), MPI_INT, &request);
    expect_refusal(error ? error : MPI_Wait(&request, IGNORE), MPI_ERR_COUNT, "count is -1");
    OK(MPI_File_close(&file));
}

static void opening_fails_on_all(void)
{
    for (culprit = 0; culprit < size; culprit++) {
        MPI_File file;
        expect_refusal(MPI_File_open(WORLD, SPOILT(path, NULL), SCRATCH, NO_INFO, &file),
                       MPI_ERR_ARG, "filename");
        EXPECT(file == MPI_FILE_NULL);
        expect_refusal(MPI_File_open(WORLD, path, SPOILT(SCRATCH, 0), NO_INFO, &file),
                       MPI_ERR_AMODE, "amode is 0");
        expect_refusal(MPI_File_open(WORLD, path, SCRATCH, SPOILT(NO_INFO, NOT_AN_INFO), &file),
                       MPI_ERR_INFO, "info");
        expect_refusal(MPI_File_open(WORLD, path, SCRATCH, NO_INFO, SPOILT(&file, NULL)),
                       MPI_ERR_ARG, "fh");
        EXPECT(access(path, F_OK) < 0);
    }
}

static void refuse_views(MPI_File file)
{
    MPI_Datatype wrong = SPOILT(MPI_INT, MPI_DATATYPE_NULL);
    expect_refusal(MPI_File_set_view(file, 8, wrong, MPI_INT, "native", NO_INFO), MPI_ERR_TYPE,
                   "etype");
    expect_refusal(MPI_File_set_view(file, 8, MPI_INT, wrong, "native", NO_INFO), MPI_ERR_TYPE,
                   "filetype");
    expect_refusal(MPI_File_set_view(file, 8, MPI_INT, MPI_INT, SPOILT("native", NULL), NO_INFO),
                   MPI_ERR_ARG, "datarep");
    expect_refusal(
        MPI_File_set_view(file, 8, MPI_INT, MPI_INT, "native", SPOILT(NO_INFO, NOT_AN_INFO)),
        MPI_ERR_INFO, "info");
    expect_refusal(MPI_File_set_view(file, SPOILT(8, -8), MPI_INT, MPI_INT, "native", NO_INFO),
                   MPI_ERR_ARG, "disp is -8");
    MPI_Offset position;
    OK(MPI_File_get_byte_offset(file, 1, &position));
    EXPECT_EQUAL(position, 1);
}

static void the_calls_that_move_no_data_fail_on_all(void)
{
    MPI_File file = open_scratch();
    for (culprit = 0; culprit < size; culprit++) {
        refuse_views(file);
        expect_refusal(MPI_File_set_info(file, SPOILT(NO_INFO, NOT_AN_INFO)), MPI_ERR_INFO, "info");
        expect_refusal(MPI_File_set_size(file, SPOILT(8, -8)), MPI_ERR_ARG, "size is -8");
        expect_refusal(MPI_File_preallocate(file, SPOILT(8, -8)), MPI_ERR_ARG, "size is -8");
        expect_refusal(MPI_File_seek_shared(file, SPOILT(8, -8), MPI_SEEK_SET), MPI_ERR_ARG,
                       "offset is -8");
        expect_refusal(MPI_File_seek_shared(file, 8, SPOILT(MPI_SEEK_SET, 0)), MPI_ERR_ARG,
                       "whence is 0");
        EXPECT_ERROR(MPI_File_set_atomicity(file, SPOILT(0, 1)), MPI_ERR_NOT_SAME, "flag");
        expect_usable(file);
    }
    OK(MPI_File_close(&file));
}

void run_cases(void)
{
    make_folder();
    RUN(every_form_of_access_fails_on_all);
    RUN(a_refused_access_can_be_tried_again);
    RUN(a_seek_during_a_refused_split_access_stands);
    RUN(an_ordered_access_that_does_not_fit_leaves_the_pointer);
    RUN(a_split_access_that_one_rank_has_not_ended_fails_the_next);
    RUN(a_file_closes_straight_after_a_refusal);
    RUN(opening_fails_on_all);
    RUN(the_calls_that_move_no_data_fail_on_all);
    remove_folder();
}
