#include "layouts.h"

#include "support.h"

enum {
    GRID_SIDE = 100,
    BLOCKS = 10000
};

static void begin(data_layout *layout, int count, size_t span, size_t most_bytes)
{
    layout->count = count;
    layout->span = span;
    layout->bytes = 0;
    layout->offsets = new_buffer(most_bytes * sizeof *layout->offsets);
}

static void add_bytes(data_layout *layout, size_t offset, size_t bytes)
{
    for (size_t index = 0; index < bytes; index++) {
        layout->offsets[layout->bytes++] = (int)(offset + index);
    }
}

static void add_doubles(data_layout *layout, int first, int count)
{
    add_bytes(layout, first * sizeof(double), count * sizeof(double));
}

/* Makes `element` the layout's type, with elements `extent` bytes apart. */
static void space_out(data_layout *layout, MPI_Datatype element, MPI_Aint extent)
{
    MPI_Type_create_resized(element, 0, extent, &layout->type);
    MPI_Type_free(&element);
}

void describe_strided(data_layout *layout)
{
    begin(layout, 1, sizeof(double[STRIDED_DOUBLES][2]), sizeof(double[STRIDED_DOUBLES]));
    for (int index = 0; index < STRIDED_DOUBLES; index++) {
        add_doubles(layout, 2 * index, 1);
    }
    MPI_Type_vector(STRIDED_DOUBLES, 1, 2, MPI_DOUBLE, &layout->type);
}

/* The first layer inside the grid's halo, across the given axis. */
static void describe_face(data_layout *layout, int axis)
{
    const int sizes[3] = {GRID_SIDE, GRID_SIDE, GRID_SIDE};
    const int starts[3] = {1, 1, 1};
    int face[3] = {GRID_SIDE - 2, GRID_SIDE - 2, GRID_SIDE - 2};
    face[axis] = 1;

    begin(layout, 1, sizeof(double[GRID_SIDE][GRID_SIDE][GRID_SIDE]),
          sizeof(double[GRID_SIDE][GRID_SIDE]));
    for (int plane = 1; plane <= face[0]; plane++) {
        for (int row = 1; row <= face[1]; row++) {
            add_doubles(layout, (plane * GRID_SIDE + row) * GRID_SIDE + 1, face[2]);
        }
    }
    MPI_Type_create_subarray(3, sizes, face, starts, MPI_ORDER_C, MPI_DOUBLE, &layout->type);
}

void describe_face_of_rows(data_layout *layout)
{
    describe_face(layout, 1);
}

void describe_face_of_points(data_layout *layout)
{
    describe_face(layout, 2);
}

void describe_structs(data_layout *layout)
{
    begin(layout, STRUCTS, sizeof(particle[STRUCTS]), sizeof(particle[STRUCTS]));
    for (size_t start = 0; start < layout->span; start += sizeof(particle)) {
        add_bytes(layout, start + offsetof(particle, identity), sizeof(int));
        add_bytes(layout, start + offsetof(particle, position), sizeof(double[3]));
        add_bytes(layout, start + offsetof(particle, kind), sizeof(char));
    }

    const int lengths[] = {1, 3, 1};
    const MPI_Datatype types[] = {MPI_INT, MPI_DOUBLE, MPI_CHAR};
    const MPI_Aint places[] = {offsetof(particle, identity), offsetof(particle, position),
                               offsetof(particle, kind)};
    MPI_Datatype members;
    MPI_Type_create_struct(3, lengths, places, types, &members);
    space_out(layout, members, sizeof(particle));
}

void describe_index_list(data_layout *layout)
{
    enum {
        LONGEST_BLOCK = 3,
        LONGEST_GAP = 5
    };
    static int lengths[BLOCKS];
    static int starts[BLOCKS];

    begin(layout, 1, sizeof(double[BLOCKS][LONGEST_BLOCK + LONGEST_GAP]),
          sizeof(double[BLOCKS][LONGEST_BLOCK]));
    unsigned random = 1;
    int next = 0;
    for (int block = 0; block < BLOCKS; block++) {
        random = random * 1664525U + 1013904223U;
        starts[block] = next;
        lengths[block] = 1 + (int)(random >> 24) % LONGEST_BLOCK;
        next += lengths[block] + 1 + (int)(random >> 16) % LONGEST_GAP;
        add_doubles(layout, starts[block], lengths[block]);
    }
    MPI_Type_indexed(BLOCKS, lengths, starts, MPI_DOUBLE, &layout->type);
}

void describe_transpose(data_layout *layout)
{
    const size_t matrix_bytes = sizeof(double[MATRIX_SIDE][MATRIX_SIDE]);
    begin(layout, MATRIX_SIDE, matrix_bytes, matrix_bytes);
    for (int column = 0; column < MATRIX_SIDE; column++) {
        for (int row = 0; row < MATRIX_SIDE; row++) {
            add_doubles(layout, row * MATRIX_SIDE + column, 1);
        }
    }
    MPI_Datatype column;
    MPI_Type_vector(MATRIX_SIDE, 1, MATRIX_SIDE, MPI_DOUBLE, &column);
    space_out(layout, column, sizeof(double));
}
