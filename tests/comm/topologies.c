/* Grids and graphs, against naive models. */
#include "comm/members.h"

#include <limits.h>
#include <string.h>

enum {
    MOST_DIMENSIONS = 4,
    MOST_EDGES = 24,
};

typedef struct {
    int dimensions;
    int lengths[MOST_DIMENSIONS];
    int periodic[MOST_DIMENSIONS];
    int places;
    int coordinates[MOST_RANKS][MOST_DIMENSIONS];
} grid;

/* Numbers the places by counting, as an odometer does. */
static void number_places(grid *model)
{
    for (int place = 1; place < model->places; place++) {
        int *next = memcpy(model->coordinates[place], model->coordinates[place - 1],
                           sizeof model->coordinates[0]);
        for (int d = model->dimensions - 1; d >= 0 && ++next[d] == model->lengths[d]; d--) {
            next[d] = 0;
        }
    }
}

static grid random_grid(uint64_t *seed)
{
    grid model = {.dimensions = (int)random_between(seed, 0, MOST_DIMENSIONS), .places = 1};
    for (int d = 0; d < model.dimensions; d++) {
        const int room = size / model.places;
        model.lengths[d] = (int)random_between(seed, 1, room < 3 ? room : 3);
        model.periodic[d] = (int)random_between(seed, 0, 1);
        model.places *= model.lengths[d];
    }
    number_places(&model);
    return model;
}

static int shifted(const grid *model, int place, int d, int distance)
{
    int wanted[MOST_DIMENSIONS];
    memcpy(wanted, model->coordinates[place], sizeof wanted);
    wanted[d] += distance;
    if (model->periodic[d]) {
        wanted[d] = (wanted[d] + 8 * model->lengths[d]) % model->lengths[d];
    }
    for (int other = 0; other < model->places; other++) {
        if (memcmp(wanted, model->coordinates[other], sizeof wanted) == 0) {
            return other;
        }
    }
    return MPI_PROC_NULL;
}

static void expect_grid(MPI_Comm comm, const grid *model)
{
    int place;
    grid found = {0};
    MPI_Comm_rank(comm, &place);
    MPI_Comm_size(comm, &found.places);
    MPI_Cartdim_get(comm, &found.dimensions);
    for (int other = 0; other < found.places; other++) {
        int back;
        MPI_Cart_coords(comm, other, MOST_DIMENSIONS, found.coordinates[other]);
        MPI_Cart_rank(comm, found.coordinates[other], &back);
        EXPECT_EQUAL(back, other);
    }
    MPI_Cart_get(comm, MOST_DIMENSIONS, found.lengths, found.periodic, found.coordinates[place]);
    EXPECT(memcmp(&found, model, sizeof found) == 0);

    int heard[2 * MOST_DIMENSIONS];
    for (int i = 0; i < 2 * MOST_DIMENSIONS; i++) {
        heard[i] = MPI_PROC_NULL;
    }
    MPI_Neighbor_allgather(&place, 1, MPI_INT, heard, 1, MPI_INT, comm);
    for (int d = 0; d < model->dimensions; d++) {
        EXPECT_EQUAL(heard[2 * d], shifted(model, place, d, -1));
        EXPECT_EQUAL(heard[2 * d + 1], shifted(model, place, d, 1));
        for (int distance = -4; distance <= 4; distance++) {
            int source;
            int destination;
            MPI_Cart_shift(comm, d, distance, &source, &destination);
            EXPECT_EQUAL(source, shifted(model, place, d, -distance));
            EXPECT_EQUAL(destination, shifted(model, place, d, distance));
        }
    }
}

static void expect_subgrid(MPI_Comm comm, const grid *model, uint64_t choices)
{
    int remaining[MOST_DIMENSIONS];
    grid part = {.places = 1};
    for (int d = 0; d < model->dimensions; d++) {
        remaining[d] = (int)(choices >> d & 1);
        if (remaining[d]) {
            part.lengths[part.dimensions] = model->lengths[d];
            part.periodic[part.dimensions++] = model->periodic[d];
            part.places *= model->lengths[d];
        }
    }
    number_places(&part);
    members alike = {0};
    for (int other = 0; other < model->places; other++) {
        bool same = true;
        for (int d = 0; d < model->dimensions; d++) {
            same &= remaining[d] || model->coordinates[other][d] == model->coordinates[rank][d];
        }
        if (same) {
            alike.ranks[alike.count++] = other;
        }
    }
    MPI_Comm sub;
    MPI_Cart_sub(comm, remaining, &sub);
    expect_grid(sub, &part);
    expect_and_free(sub, alike, alike);
}

static void grids_number_their_places_by_rows(void)
{
    for (uint64_t round = 0, seed = 5; round < 40; round++) {
        note("in round %d", (int)round);
        const grid model = random_grid(&seed);
        const uint64_t choices = random_next(&seed);
        MPI_Comm comm;
        int place;
        MPI_Cart_map(WORLD, model.dimensions, model.lengths, model.periodic, &place);
        EXPECT_EQUAL(place, rank < model.places ? rank : MPI_UNDEFINED);
        MPI_Cart_create(WORLD, model.dimensions, model.lengths, model.periodic, true, &comm);
        expect_comm(comm, in_order(model.places), in_order(model.places));
        if (comm != MPI_COMM_NULL) {
            MPI_Comm copy;
            MPI_Comm_dup(comm, &copy);
            MPI_Comm_free(&comm);
            expect_grid(copy, &model);
            expect_subgrid(copy, &model, choices);
            MPI_Comm_free(&copy);
        }
    }
}

static void a_graph_gives_back_its_edges(void)
{
    uint64_t seed = 6;
    for (int nodes = 0; nodes <= size; nodes++) {
        int ends[MOST_RANKS + 1] = {0};
        int edges[3 * MOST_RANKS] = {0};
        for (int node = 0; node < nodes; node++) {
            ends[node + 1] = ends[node] + (int)random_between(&seed, 0, 3);
            for (int i = ends[node]; i < ends[node + 1]; i++) {
                edges[i] = (int)random_between(&seed, 0, nodes - 1);
            }
        }
        MPI_Comm comm;
        MPI_Graph_create(WORLD, nodes, ends + 1, edges, false, &comm);
        if (rank < nodes) {
            int found_ends[MOST_RANKS + 1] = {0};
            int found[3 * MOST_RANKS] = {0};
            int counts[2];
            MPI_Graphdims_get(comm, &counts[0], &counts[1]);
            EXPECT(counts[0] == nodes && counts[1] == ends[nodes]);
            MPI_Graph_get(comm, MOST_RANKS, 3 * MOST_RANKS, found_ends + 1, found);
            EXPECT(memcmp(found_ends, ends, sizeof ends) == 0);
            EXPECT(memcmp(found, edges, sizeof edges) == 0);
            MPI_Graph_neighbors_count(comm, rank, counts);
            EXPECT_EQUAL(counts[0], ends[rank + 1] - ends[rank]);
            MPI_Graph_neighbors(comm, rank, 3, found);
            EXPECT(memcmp(found, edges + ends[rank], counts[0] * sizeof(int)) == 0);
        }
        expect_and_free(comm, in_order(nodes), in_order(nodes));
    }
}

typedef struct {
    int count;
    int sources[MOST_EDGES];
    int destinations[MOST_EDGES];
    int weights[MOST_EDGES];
} edge_list;

static void add_edge(edge_list *list, const edge_list *from, int i)
{
    list->sources[list->count] = from->sources[i];
    list->destinations[list->count] = from->destinations[i];
    list->weights[list->count++] = from->weights[i];
}

/* This rank's edges, by their other end and then by their weight, which rises with their place. */
static void own_edges(const edge_list *all, edge_list *in, edge_list *out)
{
    for (int other = 0; other < size; other++) {
        for (int i = 0; i < all->count; i++) {
            if (all->sources[i] == other && all->destinations[i] == rank) {
                add_edge(in, all, i);
            }
            if (all->sources[i] == rank && all->destinations[i] == other) {
                add_edge(out, all, i);
            }
        }
    }
}

static void expect_edges(MPI_Comm comm, const edge_list *in, const edge_list *out, bool weighted)
{
    edge_list found_in = {0};
    edge_list found_out = {0};
    int flag;
    MPI_Topo_test(comm, &flag);
    EXPECT_EQUAL(flag, MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(comm, &found_in.count, &found_out.count, &flag);
    EXPECT(found_in.count == in->count && found_out.count == out->count && flag == weighted);
    MPI_Dist_graph_neighbors(comm, MOST_EDGES, found_in.sources, found_in.weights, MOST_EDGES,
                             found_out.destinations, found_out.weights);
    int heard[MOST_EDGES];
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, heard, 1, MPI_INT, comm);
    for (int i = 0; i < in->count; i++) {
        EXPECT(found_in.sources[i] == in->sources[i] && heard[i] == in->sources[i]);
        EXPECT_EQUAL(found_in.weights[i], weighted ? in->weights[i] : 0);
    }
    for (int i = 0; i < out->count; i++) {
        EXPECT_EQUAL(found_out.destinations[i], out->destinations[i]);
        EXPECT_EQUAL(found_out.weights[i], weighted ? out->weights[i] : 0);
    }
    MPI_Comm_free(&comm);
}

static const int *weights_of(const edge_list *list, bool weighted)
{
    return !weighted ? MPI_UNWEIGHTED : list->count > 0 ? list->weights : MPI_WEIGHTS_EMPTY;
}

static void an_edge_reaches_both_its_ends_whoever_names_it(void)
{
    for (uint64_t round = 0, seed = 7; round < 30; round++) {
        note("in round %d", (int)round);
        const bool weighted = round % 3;
        edge_list all = {.count = (int)random_between(&seed, 0, MOST_EDGES)};
        edge_list named = {0};
        int degrees[MOST_EDGES];
        for (int i = 0; i < all.count; i++) {
            all.sources[i] = (int)random_between(&seed, 0, size - 1);
            all.destinations[i] = (int)random_between(&seed, 0, size - 1);
            all.weights[i] = i;
            degrees[i] = 1;
            if (random_between(&seed, 0, size - 1) == rank) {
                add_edge(&named, &all, i);
            }
        }
        edge_list in = {0};
        edge_list out = {0};
        own_edges(&all, &in, &out);
        MPI_Comm comm;
        MPI_Dist_graph_create(WORLD, named.count, named.sources, degrees, named.destinations,
                              weights_of(&named, weighted), MPI_INFO_NULL, true, &comm);
        expect_edges(comm, &in, &out, weighted);
        MPI_Dist_graph_create(WORLD, 1, &rank, &out.count, out.destinations,
                              weights_of(&out, weighted), MPI_INFO_NULL, true, &comm);
        expect_edges(comm, &in, &out, weighted);
        MPI_Dist_graph_create_adjacent(WORLD, in.count, in.sources, weights_of(&in, weighted),
                                       out.count, out.destinations, weights_of(&out, weighted),
                                       MPI_INFO_NULL, true, &comm);
        expect_edges(comm, &in, &out, weighted);
    }
}

/* Of all ways to make `product` from `count` more factors, none above `limit`. */
static int least_spread(int product, int count, int largest, int limit)
{
    if (count == 0) {
        return product == 1 ? largest - limit : INT_MAX;
    }
    int best = INT_MAX;
    for (int factor = 1; factor <= limit && factor <= product; factor++) {
        if (product % factor == 0) {
            const int spread =
                least_spread(product / factor, count - 1, largest ? largest : factor, factor);
            best = spread < best ? spread : best;
        }
    }
    return best;
}

static void chosen_dimensions_are_as_close_as_can_be(void)
{
    for (int nodes = 1 + rank; nodes <= 1000; nodes += size) {
        for (int count = 1; count <= 5; count++) {
            note("for %d nodes in %d dimensions", nodes, count);
            int dims[5] = {0};
            MPI_Dims_create(nodes, count, dims);
            int product = dims[0];
            for (int d = 1; d < count; d++) {
                EXPECT(dims[d] <= dims[d - 1]);
                product *= dims[d];
            }
            EXPECT_EQUAL(product, nodes);
            EXPECT_EQUAL(dims[0] - dims[count - 1], least_spread(nodes, count, 0, nodes));
        }
    }
    int dims[40] = {0, 3};
    MPI_Dims_create(3 * 20000 * 20000, 3, dims);
    EXPECT(dims[0] == 20000 && dims[1] == 3 && dims[2] == 20000);
    MPI_Dims_create(INT_MAX, 2, memset(dims, 0, sizeof dims));
    EXPECT(dims[0] == INT_MAX && dims[1] == 1);
    MPI_Dims_create(1 << 30, 40, memset(dims, 0, sizeof dims));
    EXPECT(dims[0] == 2 && dims[29] == 2 && dims[30] == 1 && dims[39] == 1);
    MPI_Dims_create(2095133040, 2, memset(dims, 0, sizeof dims)); /* It has the most divisors. */
    EXPECT(dims[0] == 46189 && dims[1] == 45360);
}

static void ties_go_to_the_largest_small_dimensions(void)
{
    int dims[5] = {0};
    MPI_Dims_create(5040, 3, dims); /* and not 20 x 18 x 14 */
    EXPECT(memcmp(dims, (int[5]){21, 16, 15}, sizeof dims) == 0);
    MPI_Dims_create(119952, 5, memset(dims, 0, sizeof dims)); /* and not 17 x 12 x 12 x 7 x 7 */
    EXPECT(memcmp(dims, (int[]){17, 14, 9, 8, 7}, sizeof dims) == 0);
}

static void wrong_arguments_are_named(void)
{
    return_errors();
    MPI_Comm comm;
    int found[2];
    const int zeros[2] = {0};
    const int huge[] = {INT_MAX, INT_MAX};
    EXPECT_ERROR(MPI_Dims_create(7, 2, (int[2]){2}), MPI_ERR_DIMS, "7 nodes");
    EXPECT_ERROR(MPI_Dims_create(4, 1, (int[]){-2}), MPI_ERR_DIMS, "dims[0] is -2");
    EXPECT_ERROR(MPI_Dims_create(0, 1, (int[]){0}), MPI_ERR_ARG, "nnodes is 0");
    EXPECT_ERROR(MPI_Cart_create(WORLD, 2, huge, zeros, 0, &comm), MPI_ERR_ARG, "more places");
    EXPECT_ERROR(MPI_Cart_create(WORLD, 2, zeros, zeros, 0, &comm), MPI_ERR_DIMS, "dims[0] is 0");
    EXPECT_ERROR(MPI_Cart_create(WORLD, -1, zeros, zeros, 0, &comm), MPI_ERR_DIMS, "ndims is -1");
    if (size > 1) {
        EXPECT_ERROR(MPI_Cart_create(WORLD, 1, (int[]){rank == 1 ? 1 : size}, zeros, 0, &comm),
                     MPI_ERR_NOT_SAME, "communicators of 1 to");
    }
    EXPECT_ERROR(MPI_Cartdim_get(WORLD, found), MPI_ERR_TOPOLOGY, "has no topology");
    EXPECT_ERROR(MPI_Graph_create(WORLD, 1, (int[]){1}, huge, 0, &comm), MPI_ERR_RANK, "edges[0]");
    EXPECT_ERROR(MPI_Graph_map(WORLD, 1, (int[]){-1}, zeros, found), MPI_ERR_ARG, "indx[0]");
    EXPECT_ERROR(MPI_Dist_graph_create(WORLD, 1, zeros, (int[]){1}, zeros, (int[]){-4},
                                       MPI_INFO_NULL, 0, &comm),
                 MPI_ERR_ARG, "weights[0] is -4");
    MPI_Cart_create(WORLD, 1, &size, zeros, 0, &comm);
    EXPECT_ERROR(MPI_Cart_rank(comm, &size, found), MPI_ERR_ARG, "not periodic");
    EXPECT_ERROR(MPI_Cart_coords(comm, size, 1, found), MPI_ERR_RANK, "rank is");
    EXPECT_ERROR(MPI_Cart_coords(comm, 0, 0, found), MPI_ERR_ARG, "maxdims is 0");
    EXPECT_ERROR(MPI_Cart_shift(comm, 1, 1, found, found), MPI_ERR_ARG, "direction is 1");
    EXPECT_ERROR(MPI_Graphdims_get(comm, found, found), MPI_ERR_TOPOLOGY, "another kind");
    MPI_Cart_shift(comm, 0, INT_MIN, &found[0], &found[1]);
    EXPECT(found[0] == MPI_PROC_NULL && found[1] == MPI_PROC_NULL);
    MPI_Comm_free(&comm);
}

void run_cases(void)
{
    RUN(grids_number_their_places_by_rows);
    RUN(a_graph_gives_back_its_edges);
    RUN(an_edge_reaches_both_its_ends_whoever_names_it);
    RUN(chosen_dimensions_are_as_close_as_can_be);
    RUN(ties_go_to_the_largest_small_dimensions);
    RUN(wrong_arguments_are_named);
}
