/* Making topologies, from arguments that have been checked. Ranks keep their order, and those that
 * a grid or a graph has no place for get NULL. Each constructor is collective over `old`. */
#pragma once

#include "object/communicator.h"

int weft_cart_create(weft_comm *old, int dimensions, const int *lengths, const int *periodic,
                     weft_comm **made);
int weft_cart_sub(weft_comm *old, const int *remaining, weft_comm **made);

void weft_cart_coordinates(const weft_topology *topology, int rank, int *coordinates);

/* The rank that is `distance` away along one dimension, or MPI_PROC_NULL. */
int weft_cart_shift(const weft_topology *topology, int rank, int dimension, int64_t distance);

/* Writes `count` factors of `product`, largest first, with the least difference between the largest
 * and the smallest. Of equals, it takes the one that is smaller where they first differ. */
void weft_balanced_factors(int product, int count, int *factors);

int weft_graph_create(weft_comm *old, int nodes, const int *ends, const int *edges,
                      weft_comm **made);

/* Where a rank's edges begin. */
static inline int weft_graph_start(const weft_topology *topology, int rank)
{
    return rank > 0 ? topology->graph.ends[rank - 1] : 0;
}

/* The far ends of some edges. `weights` is read only if the graph has weights. */
typedef struct {
    int count;
    const int *ranks;
    const int *weights;
} weft_edges;

int weft_dist_graph_adjacent(weft_comm *old, weft_edges in, weft_edges out, bool weighted,
                             weft_comm **made);

/* Any rank may name any edge: `degrees[i]` of `edges` in turn start at `sources[i]`. A rank's
 * neighbours come out in the order of their ranks, and then of the weights. */
int weft_dist_graph_create(weft_comm *old, int count, const int *sources, const int *degrees,
                           weft_edges edges, bool weighted, weft_comm **made);
