/* Graphs, whole and distributed. */
#include "comm/topologies.h"

#include "base/error.h"
#include "comm/construct.h"
#include "comm/create.h"
#include "comm/exchange.h"

#include <stdlib.h>

static int make_whole(int nodes, const int *ends, const int *edges, int rank, weft_topology **made)
{
    WEFT_TRY(weft_topology_new(MPI_GRAPH, (size_t)nodes + ends[nodes - 1], made));
    weft_topology *topology = *made;
    topology->graph.ends = weft_topology_array(topology, ends, nodes);
    topology->graph.edges = weft_topology_array(topology, edges, ends[nodes - 1]);
    const int start = weft_graph_start(topology, rank);
    const int degree = ends[rank] - start;
    const int *ranks = topology->graph.edges + start;
    topology->neighbors = (weft_neighbors){degree, degree, ranks, ranks, .cartesian = false};
    return MPI_SUCCESS;
}

int weft_graph_create(weft_comm *old, int nodes, const int *ends, const int *edges,
                      weft_comm **made)
{
    WEFT_TRY(weft_comm_of_first(old, nodes, made));
    if (!*made) {
        return MPI_SUCCESS;
    }
    weft_topology *topology;
    const int error = make_whole(nodes, ends, edges, old->rank, &topology);
    return weft_attach_topology(topology, error, made);
}

static int make_distributed(weft_edges in, weft_edges out, bool weighted, weft_topology **made)
{
    const size_t edges = (size_t)in.count + out.count;
    WEFT_TRY(weft_topology_new(MPI_DIST_GRAPH, weighted ? 2 * edges : edges, made));
    weft_topology *topology = *made;
    topology->neighbors.in_degree = in.count;
    topology->neighbors.out_degree = out.count;
    topology->neighbors.sources = weft_topology_array(topology, in.ranks, in.count);
    topology->neighbors.destinations = weft_topology_array(topology, out.ranks, out.count);
    if (weighted) {
        topology->weights.of_sources = weft_topology_array(topology, in.weights, in.count);
        topology->weights.of_destinations = weft_topology_array(topology, out.weights, out.count);
    }
    return MPI_SUCCESS;
}

int weft_dist_graph_adjacent(weft_comm *old, weft_edges in, weft_edges out, bool weighted,
                             weft_comm **made)
{
    WEFT_TRY(weft_comm_of_first(old, old->size, made));
    weft_topology *topology;
    const int error = make_distributed(in, out, weighted, &topology);
    return weft_attach_topology(topology, error, made);
}

static const weft_swap_key graph_key = {WEFT_SWAP_FOR_GRAPH, ""};

/* An edge as one of its two ends sees it. */
typedef struct {
    int end;
    int is_source; /* whether the edge starts there */
    int other_end;
    int weight;
} half_edge;

typedef struct {
    half_edge *halves;
    size_t count;
} half_edges;

static int half_edges_new(half_edges *made, size_t count)
{
    made->count = count;
    return WEFT_ALLOCATE(made->halves, count);
}

/* Moves to the back those whose distance still has this bit, and counts the others. */
static size_t set_aside(half_edges *held, const weft_comm *comm, int64_t step)
{
    size_t staying = 0;
    for (size_t i = 0; i < held->count; i++) {
        const half_edge next = held->halves[i];
        if (!(((int64_t)next.end - comm->rank + comm->size) % comm->size & step)) {
            held->halves[i] = held->halves[staying];
            held->halves[staying++] = next;
        }
    }
    return staying;
}

static int pass_on(half_edges *held, weft_comm *comm, int64_t step)
{
    const int to = (int)((comm->rank + step) % comm->size);
    const int from = (int)((comm->rank - step + comm->size) % comm->size);
    const size_t staying = set_aside(held, comm, step);
    const size_t leaving = held->count - staying;
    size_t arriving = 0;
    WEFT_TRY(
        weft_swap(comm, graph_key, &leaving, sizeof leaving, to, &arriving, sizeof arriving, from));
    half_edges next;
    WEFT_TRY(half_edges_new(&next, staying + arriving));
    for (size_t i = 0; i < staying; i++) {
        next.halves[i] = held->halves[i];
    }
    const int error =
        weft_swap(comm, graph_key, held->halves + staying, leaving * sizeof(half_edge), to,
                  next.halves + staying, arriving * sizeof(half_edge), from);
    free(held->halves);
    *held = next;
    return error;
}

static int incoming_first(const void *left, const void *right)
{
    const half_edge *a = left;
    const half_edge *b = right;
    if (a->is_source != b->is_source) {
        return a->is_source - b->is_source;
    }
    return a->other_end != b->other_end ? a->other_end - b->other_end : a->weight - b->weight;
}

static int make_from_halves(half_edges mine, bool weighted, weft_topology **made)
{
    qsort(mine.halves, mine.count, sizeof(half_edge), incoming_first);
    int *ranks;
    WEFT_TRY(WEFT_ALLOCATE(ranks, 2 * mine.count));
    int *weights = ranks + mine.count;
    int incoming = 0;
    for (size_t i = 0; i < mine.count; i++) {
        ranks[i] = mine.halves[i].other_end;
        weights[i] = mine.halves[i].weight;
        incoming += !mine.halves[i].is_source;
    }
    const weft_edges in = {incoming, ranks, weights};
    const weft_edges out = {(int)(mine.count - incoming), ranks + incoming, weights + incoming};
    const int error = make_distributed(in, out, weighted, made);
    free(ranks);
    return error;
}

static int halve_edges(int count, const int *sources, const int *degrees, weft_edges edges,
                       bool weighted, half_edges *made)
{
    WEFT_TRY(half_edges_new(made, 2 * (size_t)edges.count));
    size_t edge = 0;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < degrees[i]; j++, edge++) {
            const int weight = weighted ? edges.weights[edge] : 0;
            made->halves[2 * edge] = (half_edge){sources[i], true, edges.ranks[edge], weight};
            made->halves[2 * edge + 1] = (half_edge){edges.ranks[edge], false, sources[i], weight};
        }
    }
    return MPI_SUCCESS;
}

/* Halves travel to their ends as in Bruck's all-to-all, a power of two at a time.
 * Cost: log p * 2 * latency, and each half moves at most log p times. */
int weft_dist_graph_create(weft_comm *old, int count, const int *sources, const int *degrees,
                           weft_edges edges, bool weighted, weft_comm **made)
{
    WEFT_TRY(weft_comm_of_first(old, old->size, made));
    half_edges held;
    int error = halve_edges(count, sources, degrees, edges, weighted, &held);
    for (int64_t step = 1; step < old->size && !error; step *= 2) {
        error = pass_on(&held, *made, step);
    }
    weft_topology *topology = NULL;
    if (!error) {
        error = make_from_halves(held, weighted, &topology);
    }
    free(held.halves);
    return weft_attach_topology(topology, error, made);
}
