/* Non-contiguous data as applications have it. Each layout is described twice: as an MPI datatype,
 * and as a plain list of bytes against which a library's work is checked. */
#ifndef BENCHMARK_LAYOUTS_H
#define BENCHMARK_LAYOUTS_H

#include <mpi.h>
#include <stddef.h>

enum {
    STRIDED_DOUBLES = 30000,
    STRUCTS = 8000,
    MATRIX_SIDE = 512
};

typedef struct {
    int identity;
    double position[3];
    double left_out;
    char kind;
} particle;

typedef struct {
    MPI_Datatype type; /* not yet committed */
    int count;
    size_t span;  /* the size of the array in which the data lies */
    int bytes;    /* the size of the data when packed */
    int *offsets; /* for each packed byte, its place in the array; release it with free */
} data_layout;

/* Every other one of 60,000 doubles. */
void describe_strided(data_layout *layout);

/* Faces of a cubic grid: one is made of whole rows, and the other of one point from every row. */
void describe_face_of_rows(data_layout *layout);
void describe_face_of_points(data_layout *layout);

/* Three members of each of 8,000 structs. */
void describe_structs(data_layout *layout);

/* 10,000 blocks of one to three doubles, at irregular distances. */
void describe_index_list(data_layout *layout);

/* A 512 x 512 matrix of doubles, column by column. */
void describe_transpose(data_layout *layout);

#endif
