/* The collectives that only move data, in every form, against a model of where each block goes. */
#include "coll/arrays.h"
#include "coll/memory.h"

typedef enum {
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    COLLECTIVES,
} collective;

static const struct {
    shape out;
    shape in;
} shapes[COLLECTIVES] = {
    [BCAST] = {ONE, ONE},
    [GATHER] = {ONE, EQUAL},
    [GATHERV] = {ONE, VARIED},
    [SCATTER] = {EQUAL, ONE},
    [SCATTERV] = {VARIED, ONE},
    [ALLGATHER] = {ONE, EQUAL},
    [ALLGATHERV] = {ONE, VARIED},
    [ALLTOALL] = {EQUAL, EQUAL},
    [ALLTOALLV] = {VARIED, VARIED},
    [ALLTOALLW] = {TYPED, TYPED},
    [NEIGHBOR_ALLGATHER] = {ONE, EQUAL},
    [NEIGHBOR_ALLGATHERV] = {ONE, VARIED},
    [NEIGHBOR_ALLTOALL] = {EQUAL, EQUAL},
    [NEIGHBOR_ALLTOALLV] = {VARIED, VARIED},
    [NEIGHBOR_ALLTOALLW] = {TYPED, TYPED},
};

typedef struct {
    const arena *arena;
    collective which;
    form form;
    int root;
    int most; /* ints in a block */
    uint64_t salt;
    bool in_place;
    array out;
    array in;
} trial;

/* A rank that has one block sends the same along every edge. */
static uint64_t key_of(const trial *t, edge e)
{
    const bool shared = shapes[t->which].out == ONE;
    return t->salt + e.from + (shared ? 0 : 100 * e.to + 10000 * e.serial);
}

static int length_of(const trial *t, edge e, bool outgoing)
{
    if (shapes[t->which].out < VARIED && shapes[t->which].in < VARIED) {
        /* Between two groups, the two directions may differ. */
        const bool halved =
            t->which >= ALLGATHER && t->arena->inter && t->arena->second == outgoing;
        return halved ? t->most / 2 : t->most;
    }
    if (t->in_place && t->which >= ALLTOALL && e.from > e.to) {
        e = (edge){e.to, e.from, e.serial};
    }
    uint64_t key = key_of(t, e);
    return random_between(&key, 0, 3) == 0 ? 0 : (int)random_between(&key, 0, t->most);
}

static edge edge_out(const trial *t, int block)
{
    return shapes[t->which].out == ONE ? (edge){rank, rank, 0} : t->arena->out[block];
}

static edge edge_in(const trial *t, int block)
{
    return t->arena->in[shapes[t->which].in == ONE ? t->root : block];
}

static void make_arrays(trial *t, uint64_t *own_seed)
{
    const bool at_root = is_root(t->arena, t->root);
    const bool from_root = shapes[t->which].in == ONE;
    const bool rooted = t->which < ALLGATHER;
    bool sends = !rooted || (from_root ? at_root : t->root >= 0);
    bool receives = !rooted || (from_root ? t->root >= 0 : at_root);
    t->in_place &= !rooted || at_root;
    sends &= !t->in_place || from_root;
    receives &= !(t->in_place && from_root) && !(t->which == BCAST && at_root);

    t->out.blocks = !sends ? 0 : shapes[t->which].out == ONE ? 1 : t->arena->out_degree;
    t->in.blocks = !receives ? 0 : from_root ? 1 : t->arena->in_degree;
    for (int i = 0; i < t->out.blocks; i++) {
        t->out.lengths[i] = length_of(t, edge_out(t, i), true);
    }
    for (int i = 0; i < t->in.blocks; i++) {
        t->in.lengths[i] = length_of(t, edge_in(t, i), false);
    }
    lay_out(&t->out, shapes[t->which].out, own_seed);
    lay_out(&t->in, shapes[t->which].in, own_seed);
    if (t->in_place) {
        (from_root ? &t->in : &t->out)->address = MPI_IN_PLACE;
    }
}

/* An array's arguments. `size` is nothing or large_. */
#define PLAIN(a, size) (a)->address, (a)->count, (a)->type
#define LISTED(a, size) (a)->address, (a)->size##counts, (a)->size##places, (a)->type
#define EACH(a, size) (a)->address, (a)->size##counts, (a)->size##places, (a)->types
#define EACH_FAR(a, size) (a)->address, (a)->size##counts, (a)->large_places, (a)->types

#define MOVE(Name, name, OUT, IN, ...)                                                           \
    (t->form.large ? CALL_AS(&t->form, _c, Name, name, OUT(&t->out, large_), IN(&t->in, large_), \
                             __VA_ARGS__)                                                        \
                   : CALL_AS(&t->form, , Name, name, OUT(&t->out, ), IN(&t->in, ), __VA_ARGS__))

static int call(trial *t)
{
    MPI_Comm comm = t->arena->comm;
    const array *only = t->out.blocks > 0 ? &t->out : &t->in;
    switch (t->which) {
    case BCAST:
        return CALL(&t->form, Bcast, bcast, PLAIN(only, ), t->root, comm);
    case GATHER:
        return MOVE(Gather, gather, PLAIN, PLAIN, t->root, comm);
    case GATHERV:
        return MOVE(Gatherv, gatherv, PLAIN, LISTED, t->root, comm);
    case SCATTER:
        return MOVE(Scatter, scatter, PLAIN, PLAIN, t->root, comm);
    case SCATTERV:
        return MOVE(Scatterv, scatterv, LISTED, PLAIN, t->root, comm);
    case ALLGATHER:
        return MOVE(Allgather, allgather, PLAIN, PLAIN, comm);
    case ALLGATHERV:
        return MOVE(Allgatherv, allgatherv, PLAIN, LISTED, comm);
    case ALLTOALL:
        return MOVE(Alltoall, alltoall, PLAIN, PLAIN, comm);
    case ALLTOALLV:
        return MOVE(Alltoallv, alltoallv, LISTED, LISTED, comm);
    case ALLTOALLW:
        return MOVE(Alltoallw, alltoallw, EACH, EACH, comm);
    case NEIGHBOR_ALLGATHER:
        return MOVE(Neighbor_allgather, neighbor_allgather, PLAIN, PLAIN, comm);
    case NEIGHBOR_ALLGATHERV:
        return MOVE(Neighbor_allgatherv, neighbor_allgatherv, PLAIN, LISTED, comm);
    case NEIGHBOR_ALLTOALL:
        return MOVE(Neighbor_alltoall, neighbor_alltoall, PLAIN, PLAIN, comm);
    case NEIGHBOR_ALLTOALLV:
        return MOVE(Neighbor_alltoallv, neighbor_alltoallv, LISTED, LISTED, comm);
    default:
        return MOVE(Neighbor_alltoallw, neighbor_alltoallw, EACH_FAR, EACH_FAR, comm);
    }
}

static void fill_arrays(trial *t)
{
    clear_image(&t->out);
    clear_image(&t->in);
    for (int i = 0; i < t->out.blocks; i++) {
        draw_block(&t->out, i, key_of(t, edge_out(t, i)));
    }
    for (int i = 0; t->in_place && i < t->in.blocks; i++) {
        if (t->which >= ALLTOALL || i == t->arena->rank) {
            draw_block(&t->in, i, key_of(t, edge_out(t, i)));
        }
    }
    store_image(&t->out);
    store_image(&t->in);
}

static void expect_arrival(trial *t)
{
    for (int i = 0; i < t->in.blocks; i++) {
        if (edge_in(t, i).from != MPI_PROC_NULL) {
            draw_block(&t->in, i, key_of(t, edge_in(t, i)));
        }
    }
    EXPECT(holds_image(&t->in));
    EXPECT(holds_image(&t->out));
}

static void check_one(arena *a, collective which, int most, uint64_t *own_seed)
{
    trial t = {.arena = a, .which = which, .form = draw_form(a)};
    t.root = which < ALLGATHER ? draw_root(a) : 0;
    t.most = (int)random_between(&a->seed, most / 2, most);
    t.salt = random_next(&a->seed);
    t.in_place =
        random_between(&a->seed, 0, 1) && !a->inter && which != BCAST && which < NEIGHBOR_ALLGATHER;
    note("in collective %d, mode %d, in place %d, with root %d of %d and up to %d ints", which,
         t.form.mode, t.in_place, t.root, a->other_size, t.most);
    make_arrays(&t, own_seed);

    fill_arrays(&t);
    call(&t);
    free_types(&t.out);
    free_types(&t.in);
    complete(&t.form);
    expect_arrival(&t);
    if (t.form.mode == PERSISTENT) {
        t.salt = random_next(&a->seed);
        fill_arrays(&t);
        complete(&t.form);
        expect_arrival(&t);
    }
    free_form(&t.form);
    release_buffers();
}

/* Tries each collective once in each of some arenas of a kind. */
static void check_in(arena_kind kind, int arenas)
{
    const int most[] = {1, 3, 40, 300, 2000, 9, 200000 / size};
    const collective first = kind < GRID ? BCAST : NEIGHBOR_ALLGATHER;
    const collective end = kind < GRID ? NEIGHBOR_ALLGATHER : COLLECTIVES;
    uint64_t seed = 100 * size + kind;
    uint64_t own_seed = rank;
    for (int round = 0; round < arenas; round++) {
        arena a = new_arena(kind, &seed);
        for (collective which = first; which < end; which++) {
            check_one(&a, which, most[(round + which) % 7], &own_seed);
        }
        MPI_Comm_free(&a.comm);
    }
}

static void blocks_arrive_within_a_group(void)
{
    check_in(WHOLE, 7);
    check_in(PART, 21);
}

static void blocks_arrive_between_groups(void)
{
    check_in(TWO_GROUPS, 14);
}

static void blocks_arrive_from_neighbors(void)
{
    check_in(GRID, 7);
    check_in(GRAPH, 3);
    check_in(DISTRIBUTED_GRAPH, 7);
}

void run_cases(void)
{
    RUN(blocks_arrive_within_a_group);
    RUN(blocks_arrive_between_groups);
    RUN(blocks_arrive_from_neighbors);
}
