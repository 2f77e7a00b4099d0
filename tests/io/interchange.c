/* interchange write|read DATAREP PATH: writes a file, or checks one, and prints the library's name.
 * The file has a matrix of each of a few types, and is the same for any number of ranks. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 37,
    COLUMNS = 101,
    CELLS = ROWS * COLUMNS,
    BLOCK = 5, /* columns that are dealt out at a time */
    HEADER = 24,
};

static int rank;
static int size;

/* Gives this rank's cells in order, and returns how many it has. */
static int fill(MPI_Datatype type, void *cells)
{
    int count = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        if (cell % COLUMNS / BLOCK % size != rank) {
            continue;
        }
        const int value = 7 * cell - 9000;
        if (type == MPI_SHORT) {
            ((short *)cells)[count++] = (short)value;
        } else if (type == MPI_INT) {
            ((int *)cells)[count++] = value * 50021;
        } else if (type == MPI_FLOAT) {
            ((float *)cells)[count++] = (float)value / 3;
        } else {
            ((double *)cells)[count++] = value / 3.0;
        }
    }
    return count;
}

static bool move_matrix(MPI_File file, bool writing, const char *datarep, MPI_Datatype type,
                        MPI_Offset *start)
{
    MPI_Datatype own;
    MPI_Type_create_darray(
        size, rank, 2, (int[]){ROWS, COLUMNS}, (int[]){MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC},
        (int[]){MPI_DISTRIBUTE_DFLT_DARG, BLOCK}, (int[]){1, size}, MPI_ORDER_C, type, &own);
    MPI_Type_commit(&own);
    MPI_File_set_view(file, *start, type, own, datarep, MPI_INFO_NULL);
    MPI_Type_free(&own);
    int width;
    MPI_Type_size(type, &width);
    *start += (MPI_Offset)CELLS * width;

    void *cells = calloc(CELLS, width);
    void *found = calloc(CELLS, width);
    const int count = fill(type, cells);
    if (writing) {
        MPI_File_write_all(file, cells, count, type, MPI_STATUS_IGNORE);
    } else {
        MPI_File_read_all(file, found, count, type, MPI_STATUS_IGNORE);
    }
    const bool correct = writing || memcmp(cells, found, (size_t)count * width) == 0;
    free(cells);
    free(found);
    return correct;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    const bool writing = strcmp(argv[1], "write") == 0;
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, argv[3],
                  writing ? MPI_MODE_CREATE | MPI_MODE_RDWR : MPI_MODE_RDONLY, MPI_INFO_NULL,
                  &file);
    const MPI_Datatype types[] = {MPI_DOUBLE, MPI_INT, MPI_FLOAT, MPI_SHORT};
    MPI_Offset start = HEADER;
    bool correct = true;
    for (size_t i = 0; i < sizeof types / sizeof(MPI_Datatype); i++) {
        correct &= move_matrix(file, writing, argv[2], types[i], &start);
    }
    MPI_File_close(&file);
    if (rank == 0) {
        char version[MPI_MAX_LIBRARY_VERSION_STRING];
        MPI_Get_library_version(version, &(int){0});
        printf("%.*s\n", (int)strcspn(version, " "), version);
    }
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
