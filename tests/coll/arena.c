#include "coll/arena.h"

static void shuffle(int *order, int count, uint64_t *seed)
{
    for (int i = 0; i < count; i++) {
        const int other = (int)random_between(seed, 0, i);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

static void join_groups(arena *a, const int *peers, int count)
{
    a->other_size = count;
    a->in_degree = count;
    a->out_degree = count;
    for (int i = 0; i < count; i++) {
        a->in[i] = (edge){peers[i], rank, 0};
        a->out[i] = (edge){rank, peers[i], 0};
    }
}

static void split(arena *a, arena_kind kind)
{
    int order[MOST_RANKS] = {0};
    shuffle(order, size, &a->seed);
    const int cut = kind == WHOLE || size == 1 ? size : (int)random_between(&a->seed, 1, size - 1);
    int place = 0;
    while (order[place] != rank) {
        place++;
    }
    const bool second = place >= cut;
    MPI_Comm_split(MPI_COMM_WORLD, second, place, &a->comm);
    a->inter = kind == TWO_GROUPS && size > 1;
    a->second = a->inter && second;
    if (second == a->inter) {
        join_groups(a, order, cut);
    } else {
        join_groups(a, order + cut, size - cut);
    }
    if (a->inter) {
        MPI_Comm own = a->comm;
        MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, a->in[0].from, 0, &a->comm);
        MPI_Comm_free(&own);
    }
}

/* Three dimensions, so most have one or two ranks. What goes down is what arrives from above. */
static void make_grid(arena *a)
{
    int extents[3] = {0};
    int periodic[3];
    MPI_Dims_create(size, 3, extents);
    for (int d = 0; d < 3; d++) {
        periodic[d] = random_between(&a->seed, 0, 2) > 0;
    }
    MPI_Cart_create(MPI_COMM_WORLD, 3, extents, periodic, false, &a->comm);
    a->in_degree = 6;
    a->out_degree = 6;
    for (int slot = 0; slot < 6; slot++) {
        int sides[2];
        MPI_Cart_shift(a->comm, slot / 2, 1, &sides[0], &sides[1]);
        a->out[slot] = (edge){rank, sides[slot % 2], slot};
        a->in[slot] = (edge){sides[slot % 2], rank, slot ^ 1};
    }
}

static void make_graph(arena *a)
{
    int ends[MOST_RANKS];
    int neighbors[MOST_RANKS * MOST_RANKS];
    int count = 0;
    for (int node = 0; node < size; node++) {
        for (int other = size - 1; other >= 0; other--) {
            uint64_t pair = a->seed + (uint64_t)(node + 1) * (other + 1) * (node + other);
            if (random_between(&pair, 0, 2) > 0) {
                continue;
            }
            neighbors[count++] = other;
            if (node == rank) {
                a->in[a->in_degree++] = (edge){other, rank, 0};
                a->out[a->out_degree++] = (edge){rank, other, 0};
            }
        }
        ends[node] = count;
    }
    MPI_Graph_create(MPI_COMM_WORLD, size, ends, neighbors, false, &a->comm);
}

/* Some ranks have loops, some have an edge twice, and some have none. */
static void make_distributed_graph(arena *a)
{
    int sources[MOST_NEIGHBORS];
    int destinations[MOST_NEIGHBORS];
    for (int serial = 0; serial < 2 * size && serial < MOST_NEIGHBORS; serial++) {
        edge e = {.from = (int)random_between(&a->seed, 0, size - 1), .serial = serial};
        e.to = (e.from + (int)random_between(&a->seed, 0, 2)) % size;
        if (e.to == rank) {
            sources[a->in_degree] = e.from;
            a->in[a->in_degree++] = e;
        }
        if (e.from == rank) {
            destinations[a->out_degree] = e.to;
            a->out[a->out_degree++] = e;
        }
    }
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, a->in_degree, sources, MPI_UNWEIGHTED,
                                   a->out_degree, destinations, MPI_UNWEIGHTED, MPI_INFO_NULL,
                                   false, &a->comm);
}

arena new_arena(arena_kind kind, uint64_t *seed)
{
    EXPECT(size <= MOST_RANKS);
    arena a = {.seed = random_next(seed)};
    if (kind == GRID) {
        make_grid(&a);
    } else if (kind == GRAPH) {
        make_graph(&a);
    } else if (kind == DISTRIBUTED_GRAPH) {
        make_distributed_graph(&a);
    } else {
        split(&a, kind);
    }
    MPI_Comm_rank(a.comm, &a.rank);
    MPI_Comm_size(a.comm, &a.size);
    return a;
}

int draw_root(arena *a)
{
    const bool in_second = random_between(&a->seed, 0, 1);
    const int number = (int)random_between(&a->seed, 0, 1 << 20);
    if (a->inter && in_second == a->second) {
        return number % a->size == a->rank ? MPI_ROOT : MPI_PROC_NULL;
    }
    return number % a->other_size;
}

bool is_root(const arena *a, int root)
{
    return root == (a->inter ? MPI_ROOT : a->rank);
}

form draw_form(arena *a)
{
    const mode m = (mode)random_between(&a->seed, BLOCKING, PERSISTENT);
    return (form){m, random_next(&a->seed) >> rank & 1, MPI_REQUEST_NULL};
}

int complete(form *f)
{
    if (f->mode == PERSISTENT) {
        MPI_Start(&f->request);
    }
    return MPI_Wait(&f->request, MPI_STATUS_IGNORE);
}

void free_form(form *f)
{
    if (f->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&f->request);
    }
}
