/* Buffers that hold blocks of ints, which each rank lays out and describes in its own random way.
 */
#pragma once

#include "coll/arena.h"

typedef enum {
    ONE,
    EQUAL,
    VARIED, /* in any order, on both sides of the address, with room between */
    TYPED,  /* as VARIED, and each has its own type */
} shape;

typedef struct {
    int blocks;
    int lengths[MOST_NEIGHBORS]; /* in ints, as are `starts` and `strides` */
    int starts[MOST_NEIGHBORS];
    int strides[MOST_NEIGHBORS];
    size_t bytes;
    int *image;  /* what it should hold, gaps and all */
    int *memory; /* what it holds */

    /* The arguments. */
    void *address;
    int count;
    MPI_Datatype type;
    int counts[MOST_NEIGHBORS];
    int places[MOST_NEIGHBORS];
    MPI_Count large_counts[MOST_NEIGHBORS];
    MPI_Aint large_places[MOST_NEIGHBORS];
    MPI_Datatype types[MOST_NEIGHBORS];
} array;

/* Completes an array that has its `blocks` and `lengths`. If it has no block, nothing valid is
 * passed for it. */
void lay_out(array *a, shape s, uint64_t *own_seed);
void free_types(array *a);

/* Functions that change the image. */
void clear_image(array *a);
void draw_block(array *a, int block, uint64_t key);

void store_image(const array *a);
bool holds_image(const array *a);
