/* A communicator's topology. It never changes, so duplicates share it. */
#pragma once

#include "base/base.h"

/* Whom a member hears from and talks to in a neighbourhood collective, in the standard's order.
 * A rank may be there twice, or be MPI_PROC_NULL. */
typedef struct {
    int in_degree;
    int out_degree;
    const int *sources;
    const int *destinations;
    bool cartesian; /* block 2d is for the lower side of dimension d, and 2d + 1 the upper */
} weft_neighbors;

typedef struct {
    size_t references;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */
    weft_neighbors neighbors;
    union {
        struct {
            int dimensions;
            const int *lengths;
            const int *periodic;
        } grid;
        struct {
            const int *ends; /* for each rank, where its edges end */
            const int *edges;
        } graph;
        struct {
            const int *of_sources; /* both are NULL if it has no weights */
            const int *of_destinations;
        } weights;
    };
    size_t used;
    int storage[];
} weft_topology;

/* Makes one with one reference, and room for arrays of `ints` in all. */
int weft_topology_new(int kind, size_t ints, weft_topology **made);
void weft_topology_release(weft_topology *topology);

/* Takes an array from that room, and fills it from `values` unless that is NULL. */
int *weft_topology_array(weft_topology *topology, const int *values, size_t count);
