/* A naive model of datatypes: each is its whole type map, written out as the standard defines it.
 * Every constructor here makes the model and the real type from the same arguments. */
#pragma once

#include "datatype/constructors.h"

#define MODEL_MOST_MEMBERS 48 /* of a struct */

typedef struct {
    int64_t displacement;
    int64_t size;
    int64_t alignment;
} model_entry;

typedef struct {
    weft_datatype *type; /* the model owns one reference */
    model_entry *entries;
    int64_t count;
    int64_t last_padding; /* that a vector keeps from its last element */
    bool has_lb_marker;
    bool has_ub_marker;
    int64_t lb_marker;
    int64_t ub_marker;
} model;

typedef struct {
    int64_t size;
    int64_t lb;
    int64_t extent;
    int64_t true_lb;
    int64_t true_extent;
} model_bounds;

model_bounds model_measure(const model *map);

/* Constructors free the models that they are given. */
model model_predefined(MPI_Datatype handle);
model model_marker(bool upper); /* MPI_UB, or else MPI_LB */
model model_bytes(int64_t count);
model model_contiguous(int64_t count, model old);
model model_vector(int64_t count, int64_t length, int64_t stride, bool in_bytes, model old);
model model_indexed(int64_t count, const int64_t *lengths, const int64_t *displacements,
                    bool in_bytes, model old);
model model_indexed_block(int64_t count, int64_t length, const int64_t *displacements,
                          bool in_bytes, model old);
model model_struct(int64_t count, const int64_t *lengths, const int64_t *displacements,
                   model *members);
model model_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                     const int64_t *starts, int order, model old);
model model_darray(int rank, int ndims, const int64_t *sizes, const int *distributions,
                   const int *arguments, const int *processes, int order, model old);
model model_resized(int64_t lb, int64_t extent, model old);
model model_dup(model old);

model model_random_predefined(uint64_t *seed);

/* A type made by up to `depth` levels of any constructors. Some inner types are committed. */
model model_random(uint64_t *seed, int depth);

void model_free(model map);

/* Fails the test unless the real type has the model's size and bounds. */
void model_check_bounds(const model *map);

/* Commits the type, and fails the test unless `count` elements pack and unpack as the model says,
 * whole and in random ranges, from a real base and from MPI_BOTTOM, with the gaps untouched. */
void model_check_packing(const model *map, int64_t count, uint64_t *seed);
