/* What MPI 3 removed. The expected bounds are from the examples and definitions of MPI 1.3. */
#include "support/ranks.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void expect_bounds(MPI_Datatype type, MPI_Aint lb, MPI_Aint ub)
{
    MPI_Aint found[3];
    MPI_Type_lb(type, &found[0]);
    MPI_Type_ub(type, &found[1]);
    MPI_Type_extent(type, &found[2]);
    EXPECT_EQUAL(found[0], lb);
    EXPECT_EQUAL(found[1], ub);
    EXPECT_EQUAL(found[2], ub - lb);
}

static MPI_Datatype two_members(MPI_Datatype first, MPI_Aint at, MPI_Datatype second, MPI_Aint then)
{
    MPI_Datatype made;
    MPI_Type_struct(2, (int[]){1, 1}, (MPI_Aint[]){at, then}, (MPI_Datatype[]){first, second},
                    &made);
    MPI_Type_commit(&made);
    return made;
}

static void expect_sent_as(MPI_Datatype type, int count, const int expected[4])
{
    const int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    int received[4];
    MPI_Status status;
    MPI_Type_commit(&type);
    MPI_Sendrecv(numbers, count, type, (rank + 1) % size, 0, received, 4, MPI_INT, MPI_ANY_SOURCE,
                 0, MPI_COMM_WORLD, &status);
    EXPECT(memcmp(received, expected, sizeof received) == 0);
    int elements;
    MPI_Get_elements(&status, type, &elements);
    EXPECT_EQUAL(elements, 4);
    MPI_Type_free(&type);
}

static void the_constructors_count_in_bytes(void)
{
    int numbers[4];
    MPI_Aint first;
    MPI_Aint last;
    MPI_Address(&numbers[0], &first);
    MPI_Address(&numbers[3], &last);
    EXPECT(first == (MPI_Aint)numbers && last - first == 12);

    MPI_Datatype type;
    MPI_Type_hvector(2, 2, 12, MPI_INT, &type);
    expect_sent_as(type, 1, (int[]){0, 1, 3, 4});
    MPI_Type_hindexed(2, (int[]){1, 3}, (MPI_Aint[]){32, 4}, MPI_INT, &type);
    expect_bounds(type, 4, 36);
    expect_sent_as(type, 1, (int[]){8, 1, 2, 3});
    expect_sent_as(two_members(MPI_INT, 8, MPI_INT, 0), 2, (int[]){2, 0, 5, 3});
    expect_sent_as(two_members(MPI_INT, 0, MPI_UB, 12), 4, (int[]){0, 3, 6, 9});
    EXPECT_ERROR(MPI_Type_extent(MPI_DATATYPE_NULL, &first), MPI_ERR_TYPE, "MPI_DATATYPE_NULL");
}

static void markers_are_named_types_with_no_data(void)
{
    const MPI_Datatype markers[] = {MPI_LB, MPI_UB};
    for (int i = 0; i < 2; i++) {
        char name[MPI_MAX_OBJECT_NAME];
        int number;
        MPI_Type_get_name(markers[i], name, &number);
        EXPECT(strcmp(name, i == 0 ? "MPI_LB" : "MPI_UB") == 0);
        MPI_Type_size(markers[i], &number);
        EXPECT_EQUAL(number, 0);
        expect_bounds(markers[i], 0, 0);

        MPI_Status status;
        MPI_Sendrecv(name, 3, markers[i], 0, 0, &number, 3, markers[i], 0, 0, MPI_COMM_SELF,
                     &status);
        EXPECT_EQUAL(count_of(&status, MPI_BYTE), 0);
        EXPECT_ERROR(MPI_Reduce_local(name, &number, 1, markers[i], MPI_SUM), MPI_ERR_OP, name);
    }
}

static void markers_stick_and_are_decoded(void)
{
    const MPI_Datatype members[] = {MPI_LB, MPI_INT, MPI_UB};
    MPI_Datatype inner;
    MPI_Datatype outer;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-3, 0, 6}, members, &inner);
    expect_bounds(inner, -3, 6);
    MPI_Type_contiguous(2, inner, &outer);
    expect_bounds(outer, -3, 15);
    MPI_Type_free(&outer);

    int integers[4];
    MPI_Aint addresses[3];
    MPI_Datatype types[3];
    MPI_Type_get_contents(inner, 4, 3, 3, integers, addresses, types);
    EXPECT(memcmp(types, members, sizeof types) == 0 && addresses[0] == -3 && addresses[2] == 6);
    MPI_Type_free(&inner);

    inner = two_members(MPI_INT, 0, MPI_UB, 6);
    outer = two_members(MPI_DOUBLE, -16, inner, 0);
    expect_bounds(outer, -16, 6);
    MPI_Type_free(&outer);
    outer = two_members(inner, 0, MPI_DOUBLE, 16);
    expect_bounds(outer, 0, 6);
    MPI_Type_free(&outer);
    MPI_Type_free(&inner);

    inner = two_members(MPI_LB, -2, MPI_INT, 0);
    expect_bounds(inner, -2, 6);
    MPI_Type_free(&inner);
}

static void markers_tile_a_file_in_each_representation(void)
{
    const char *const representations[] = {"native", "external32"};
    char name[64];
    snprintf(name, sizeof name, "removed-%d.data", (int)getpid());
    for (int i = 0; i < 2; i++) {
        MPI_File file;
        MPI_Offset bytes;
        MPI_Datatype tile = two_members(MPI_INT, 0, MPI_UB, 12);
        MPI_File_open(MPI_COMM_SELF, name,
                      MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                      &file);
        MPI_File_set_view(file, 0, MPI_INT, tile, representations[i], MPI_INFO_NULL);
        MPI_File_write(file, (int[]){1, 2, 3}, 3, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_get_size(file, &bytes);
        EXPECT_EQUAL(bytes, 28);
        MPI_File_close(&file);
        MPI_Type_free(&tile);
    }
}

static int handled_class;

// NOLINTNEXTLINE(readability-non-const-parameter): the standard gives the parameters.
static void note_class(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    handled_class = class_of(*code);
}

static void a_handler_is_made_set_and_got(void)
{
    MPI_Handler_function *function = note_class;
    MPI_Errhandler made;
    MPI_Errhandler got;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Errhandler_create(function, &made);
    MPI_Errhandler_set(comm, made);
    MPI_Errhandler_get(comm, &got);
    EXPECT(got == made);
    MPI_Send(NULL, 0, MPI_INT, 7, 0, comm);
    EXPECT_EQUAL(handled_class, MPI_ERR_RANK);
    MPI_Errhandler_free(&got);
    MPI_Errhandler_free(&made);
    MPI_Comm_free(&comm);
}

void run_cases(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    RUN(the_constructors_count_in_bytes);
    RUN(markers_are_named_types_with_no_data);
    RUN(markers_stick_and_are_decoded);
    RUN(markers_tile_a_file_in_each_representation);
    RUN(a_handler_is_made_set_and_got);
}
