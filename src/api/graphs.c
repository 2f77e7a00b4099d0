/* The calls on graph and distributed graph topologies. */
#include "api/checks.h"
#include "api/communicators.h"
#include "api/work.h"

#include <limits.h>

static int check_ranks(const char *name, const int *ranks, int count, int nodes)
{
    WEFT_TRY(weft_check_array(name, ranks, count));
    for (int i = 0; i < count; i++) {
        if (ranks[i] < 0 || ranks[i] >= nodes) {
            return weft_fail(MPI_ERR_RANK,
                             "%s[%d] is %d, but the graph has %d nodes. Pass ranks from 0 to %d.",
                             name, i, ranks[i], nodes, nodes - 1);
        }
    }
    return MPI_SUCCESS;
}

static int check_graph(const weft_comm *comm, int nnodes, const int indx[], const int edges[])
{
    WEFT_TRY(weft_check_intracomm(comm));
    if (nnodes > comm->size) {
        return weft_fail(MPI_ERR_ARG, "nnodes is %d, but the size of %s is %d. Pass at most that.",
                         nnodes, weft_comm_name(comm), comm->size);
    }
    int total = 0;
    for (int node = 0; node < nnodes; total = indx[node++]) {
        if (indx[node] < total) {
            return weft_fail(MPI_ERR_ARG,
                             "indx[%d] is %d, which is below %d. Pass running totals of the edges.",
                             node, indx[node], total);
        }
    }
    return check_ranks("edges", edges, total, nnodes);
}

int weft_api_graph_create(weft_comm *old, int nnodes, const int indx[], const int edges[],
                          weft_comm **made)
{
    WEFT_TRY(check_graph(old, nnodes, indx, edges));
    return weft_graph_create(old, nnodes, indx, edges, made);
}

int weft_api_graph_map(weft_comm *comm, int nnodes, const int indx[], const int edges[], int *rank)
{
    WEFT_TRY(check_graph(comm, nnodes, indx, edges));
    *rank = comm->rank < nnodes ? comm->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

/* Gives the program as many of `count` values as it has room for. */
static int give(const char *name, int *array, int room, const int *values, int count)
{
    count = (int)weft_min(count, room);
    WEFT_TRY(weft_check_array(name, array == MPI_WEIGHTS_EMPTY ? NULL : array, count));
    for (int i = 0; i < count; i++) {
        array[i] = values[i];
    }
    return MPI_SUCCESS;
}

int weft_api_graphdims_get(weft_comm *comm, int *nnodes, int *nedges)
{
    WEFT_TRY(weft_check_topology(comm, MPI_GRAPH));
    *nnodes = comm->size;
    *nedges = comm->topology->graph.ends[comm->size - 1];
    return MPI_SUCCESS;
}

int weft_api_graph_get(weft_comm *comm, int maxindex, int maxedges, int indx[], int edges[])
{
    int nnodes;
    int nedges;
    WEFT_TRY(weft_api_graphdims_get(comm, &nnodes, &nedges));
    WEFT_TRY(give("indx", indx, maxindex, comm->topology->graph.ends, nnodes));
    return give("edges", edges, maxedges, comm->topology->graph.edges, nedges);
}

int weft_api_graph_neighbors_count(weft_comm *comm, int rank, int *count)
{
    WEFT_TRY(weft_check_topology(comm, MPI_GRAPH));
    WEFT_TRY(weft_check_rank("rank", rank, comm));
    *count = comm->topology->graph.ends[rank] - weft_graph_start(comm->topology, rank);
    return MPI_SUCCESS;
}

int weft_api_graph_neighbors(weft_comm *comm, int rank, int maxneighbors, int neighbors[])
{
    int count;
    WEFT_TRY(weft_api_graph_neighbors_count(comm, rank, &count));
    const int *edges = comm->topology->graph.edges + weft_graph_start(comm->topology, rank);
    return give("neighbors", neighbors, maxneighbors, edges, count);
}

static int check_edges(const weft_comm *comm, const char *ranks_name, const char *weights_name,
                       weft_edges edges)
{
    WEFT_TRY(check_ranks(ranks_name, edges.ranks, edges.count, comm->size));
    if (edges.weights == MPI_UNWEIGHTED) {
        return MPI_SUCCESS;
    }
    if (edges.count > 0 && (!edges.weights || edges.weights == MPI_WEIGHTS_EMPTY)) {
        return weft_fail(MPI_ERR_ARG,
                         "%s is empty, but there are %d edges. Pass a weight for each, or "
                         "MPI_UNWEIGHTED.",
                         weights_name, edges.count);
    }
    for (int i = 0; i < edges.count; i++) {
        if (edges.weights[i] < 0) {
            return weft_fail(MPI_ERR_ARG, "%s[%d] is %d. Pass 0 or more.", weights_name, i,
                             edges.weights[i]);
        }
    }
    return MPI_SUCCESS;
}

int weft_api_dist_graph_create_adjacent(weft_comm *old, int indegree, const int sources[],
                                        const int sourceweights[], int outdegree,
                                        const int destinations[], const int destweights[],
                                        weft_info *info, weft_comm **made)
{
    const weft_edges in = {indegree, sources, sourceweights};
    const weft_edges out = {outdegree, destinations, destweights};
    WEFT_TRY(weft_check_intracomm(old));
    WEFT_TRY(check_edges(old, "sources", "sourceweights", in));
    WEFT_TRY(check_edges(old, "destinations", "destweights", out));
    const bool weighted = sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED;
    if (!weighted && ((sourceweights != MPI_UNWEIGHTED && indegree > 0) ||
                      (destweights != MPI_UNWEIGHTED && outdegree > 0))) {
        return weft_fail(MPI_ERR_ARG, "only one of sourceweights and destweights is "
                                      "MPI_UNWEIGHTED. Pass it for both, or for neither.");
    }
    WEFT_TRY(weft_dist_graph_adjacent(old, in, out, weighted, made));
    return weft_comm_take_hints(info, made);
}

int weft_api_dist_graph_create(weft_comm *old, int n, const int sources[], const int degrees[],
                               const int destinations[], const int weights[], weft_info *info,
                               weft_comm **made)
{
    WEFT_TRY(weft_check_intracomm(old));
    WEFT_TRY(check_ranks("sources", sources, n, old->size));
    weft_edges edges = {0, destinations, weights};
    for (int i = 0; i < n; i++) {
        if (degrees[i] < 0 || __builtin_add_overflow(edges.count, degrees[i], &edges.count)) {
            return weft_fail(MPI_ERR_ARG,
                             "degrees[%d] is %d. Pass 0 or more, and at most %d in all.", i,
                             degrees[i], INT_MAX);
        }
    }
    WEFT_TRY(check_edges(old, "destinations", "weights", edges));
    const bool weighted = weights != MPI_UNWEIGHTED;
    WEFT_TRY(weft_dist_graph_create(old, n, sources, degrees, edges, weighted, made));
    return weft_comm_take_hints(info, made);
}

int weft_api_dist_graph_neighbors_count(weft_comm *comm, int *indegree, int *outdegree,
                                        int *weighted)
{
    WEFT_TRY(weft_check_topology(comm, MPI_DIST_GRAPH));
    *indegree = comm->neighbors->in_degree;
    *outdegree = comm->neighbors->out_degree;
    *weighted = comm->topology->weights.of_sources != NULL;
    return MPI_SUCCESS;
}

static int give_weights(const char *name, int *array, int room, const int *weights, int count)
{
    return weights && array != MPI_UNWEIGHTED ? give(name, array, room, weights, count)
                                              : MPI_SUCCESS;
}

int weft_api_dist_graph_neighbors(weft_comm *comm, int maxindegree, int sources[],
                                  int sourceweights[], int maxoutdegree, int destinations[],
                                  int destweights[])
{
    WEFT_TRY(weft_check_topology(comm, MPI_DIST_GRAPH));
    const weft_topology *topology = comm->topology;
    const int in = comm->neighbors->in_degree;
    const int out = comm->neighbors->out_degree;
    WEFT_TRY(give("sources", sources, maxindegree, comm->neighbors->sources, in));
    WEFT_TRY(give("destinations", destinations, maxoutdegree, comm->neighbors->destinations, out));
    WEFT_TRY(give_weights("sourceweights", sourceweights, maxindegree, topology->weights.of_sources,
                          in));
    return give_weights("destweights", destweights, maxoutdegree, topology->weights.of_destinations,
                        out);
}
