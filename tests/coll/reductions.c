/* Every reduction, in every form, against a model that combines in the promised tree order. */
#include "coll/arena.h"
#include "coll/memory.h"
#include "coll/operands.h"

#include <string.h>

typedef enum {
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER_BLOCK,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN,
    COLLECTIVES,
} collective;

typedef struct {
    const arena *arena;
    const kind *kind;
    collective which;
    form form;
    int root;
    bool in_place;
    int total; /* elements that each rank gives */
    int shares[MOST_RANKS];
    int first; /* of the elements that this rank gets */
    int count;
    int combined; /* the ranks whose operands this rank gets, or 0 */
    MPI_Count large_shares[MOST_RANKS];
    size_t shift; /* of every position, so that each start has other data */
    char *data;
    char *result;
} trial;

/* Some shares are empty, and in some trials one is most of the vector. */
static void share_out(trial *t, uint64_t seed)
{
    const int ranks = t->arena->size;
    const int most = random_between(&seed, 0, 1) ? t->total : 2 * t->total / ranks;
    int left = t->total;
    for (int i = ranks - 1; i >= 0; i--) {
        const int drawn = random_between(&seed, 0, 3) ? (int)random_between(&seed, 0, most) : 0;
        const int share = i == 0 || drawn > left ? left : drawn;
        t->shares[i] = t->which == REDUCE_SCATTER ? share : t->total / ranks;
        t->large_shares[i] = t->shares[i];
        left -= t->shares[i];
        t->first = i == t->arena->rank ? left : t->first;
    }
    t->count = t->shares[t->arena->rank];
}

static int ranks_combined(const trial *t)
{
    if (t->which >= SCAN) {
        return t->arena->rank + (t->which == SCAN);
    }
    return t->which != REDUCE || is_root(t->arena, t->root) ? t->arena->other_size : 0;
}

static trial draw_trial(arena *a, const kind *k, collective which, int most)
{
    trial t = {.arena = a, .kind = k, .which = which, .form = draw_form(a)};
    t.root = which == REDUCE ? draw_root(a) : 0;
    t.combined = ranks_combined(&t);
    t.in_place = random_between(&a->seed, 0, 1) && !a->inter && (t.combined || which == EXSCAN);
    t.total = (int)random_between(&a->seed, most / 3, most);
    if (which == REDUCE_SCATTER_BLOCK) {
        const int multiple = a->size * (a->inter ? a->other_size : 1);
        t.total = (t.total + multiple - 1) / multiple * multiple;
    }
    t.count = t.total;
    if (which == REDUCE_SCATTER_BLOCK || which == REDUCE_SCATTER) {
        share_out(&t, random_next(&a->seed));
    }
    t.data = t.root >= 0 && t.total > 0 ? new_buffer(t.total * k->extent) : NULL;
    t.result = t.combined && t.count > 0 ? new_buffer(t.count * k->extent) : NULL;
    t.result = t.in_place ? t.data : t.result;
    return t;
}

static int call(trial *t)
{
    form *f = &t->form;
    const void *data = t->in_place ? MPI_IN_PLACE : t->data;
    MPI_Datatype type = t->root == MPI_PROC_NULL ? MPI_DATATYPE_NULL : t->kind->type;
    MPI_Op op = t->root == MPI_PROC_NULL ? MPI_OP_NULL : t->kind->op;
    MPI_Comm comm = t->arena->comm;
    switch (t->which) {
    case REDUCE:
        return CALL(f, Reduce, reduce, data, t->result, t->count, type, op, t->root, comm);
    case ALLREDUCE:
        return CALL(f, Allreduce, allreduce, data, t->result, t->count, type, op, comm);
    case REDUCE_SCATTER_BLOCK:
        return CALL(f, Reduce_scatter_block, reduce_scatter_block, data, t->result, t->count, type,
                    op, comm);
    case REDUCE_SCATTER:
        return f->large ? CALL_AS(f, _c, Reduce_scatter, reduce_scatter, data, t->result,
                                  t->large_shares, type, op, comm)
                        : CALL_AS(f, , Reduce_scatter, reduce_scatter, data, t->result, t->shares,
                                  type, op, comm);
    case SCAN:
        return CALL(f, Scan, scan, data, t->result, t->count, type, op, comm);
    default:
        return CALL(f, Exscan, exscan, data, t->result, t->count, type, op, comm);
    }
}

/* The second group's operands are from further on. */
static size_t position_of(const trial *t, bool second, int index)
{
    return t->shift + (second ? 7 : 0) + index;
}

static char *own_operands(const trial *t)
{
    const size_t extent = t->kind->extent;
    char *image = allocate(t->total * extent);
    for (int i = 0; i < t->total; i++) {
        const element e = operand(t->kind, t->arena->rank, position_of(t, t->arena->second, i));
        memcpy(image + i * extent, &e, extent);
    }
    return image;
}

static void fill_buffers(const trial *t)
{
    if (t->result) {
        const size_t bytes = t->count * t->kind->extent;
        copy_buffer(t->result, memset(allocate(bytes), 'g', bytes), bytes);
    }
    if (t->data) {
        copy_buffer(t->data, own_operands(t), t->total * t->kind->extent);
    }
}

static const char *fetch(const trial *t, const char *buffer, int count)
{
    char *copy = allocate(count * t->kind->extent);
    copy_buffer(copy, buffer, count * t->kind->extent);
    return copy;
}

static void expect_results(const trial *t)
{
    const size_t extent = t->kind->extent;
    const bool from_second = t->arena->inter && !t->arena->second;
    const char *results = t->result ? fetch(t, t->result, t->count) : NULL;
    for (int i = 0; results && t->combined && i < t->count; i++) {
        const element e = model(t->kind, t->combined, position_of(t, from_second, t->first + i));
        EXPECT(memcmp(results + i * extent, &e, extent) == 0);
    }
    if (t->data && !(t->in_place && t->combined)) {
        EXPECT(memcmp(fetch(t, t->data, t->total), own_operands(t), t->total * extent) == 0);
    } else if (t->data && t->count * extent <= 512) {
        /* The standard does not promise that the rest is left alone, but mpi4py's tests expect it.
         */
        const size_t written = t->count * extent;
        EXPECT(memcmp((char *)fetch(t, t->data, t->total) + written,
                      (char *)own_operands(t) + written, t->total * extent - written) == 0);
    }
}

static void check_one(arena *a, const kind *k, collective which, int most)
{
    trial t = draw_trial(a, k, which, most);
    note("in collective %d, mode %d, in place %d, with root %d of %d and %d elements", which,
         t.form.mode, t.in_place, t.root, a->other_size, t.total);
    int bytes;
    MPI_Type_size(k->type, &bytes);
    whole_length = t.total * bytes <= 4096 ? t.total : 0;

    fill_buffers(&t);
    call(&t);
    complete(&t.form);
    expect_results(&t);
    if (t.form.mode == PERSISTENT) {
        t.shift++;
        fill_buffers(&t);
        complete(&t.form);
        expect_results(&t);
    }
    free_form(&t.form);
    release_buffers();
}

/* Tries each reduction once in each of some arenas of a kind. */
static void check_in(arena_kind where, int arenas)
{
    /* The most elements, in turn. The last reaches past a round of segments on nine ranks. */
    const int most[] = {2, 20, 512, 820, 3000, 12000, 30, where == WHOLE ? 100000 : 6000};
    kind kinds[KINDS];
    make_kinds(kinds);
    uint64_t seed = 100 * size + where;
    for (int round = 0; round < arenas; round++) {
        arena a = new_arena(where, &seed);
        for (collective which = 0; which < (a.inter ? SCAN : COLLECTIVES); which++) {
            const kind *k = &kinds[random_between(&a.seed, 0, KINDS - 1)];
            check_one(&a, k, which, most[(round + which) % 8]);
        }
        MPI_Comm_free(&a.comm);
    }
    free_kinds(kinds);
}

static void results_have_the_bits_of_the_tree(void)
{
    check_in(WHOLE, 8);
    check_in(PART, 32);
}

static void each_group_gets_the_tree_of_the_other(void)
{
    check_in(TWO_GROUPS, 16);
}

/* Persistent ones are started, and all are completed, in another order on each rank. */
static void several_are_under_way_at_once(void)
{
    enum {
        CALLS = 18
    };
    kind kinds[KINDS];
    make_kinds(kinds);
    uint64_t seed = size;
    for (arena_kind where = WHOLE; where <= TWO_GROUPS; where++) {
        arena a = new_arena(where, &seed);
        trial trials[CALLS];
        for (int i = 0; i < CALLS; i++) {
            const collective which = i % (a.inter ? SCAN : COLLECTIVES);
            trials[i] = draw_trial(&a, &kinds[0], which, 3 << i * 2 / 3);
            fill_buffers(&trials[i]);
            call(&trials[i]);
        }
        for (int i = 0; i < CALLS; i++) {
            form *f = &trials[(i + 5 * rank) % CALLS].form;
            if (f->mode == PERSISTENT) {
                MPI_Start(&f->request);
            }
        }
        MPI_Comm_free(&a.comm);
        for (int i = 0; i < CALLS; i++) {
            trial *t = &trials[(i + rank) % CALLS];
            MPI_Wait(&t->form.request, MPI_STATUS_IGNORE);
            expect_results(t);
            free_form(&t->form);
        }
        release_buffers();
    }
    free_kinds(kinds);
}

void run_cases(void)
{
    RUN(results_have_the_bits_of_the_tree);
    RUN(each_group_gets_the_tree_of_the_other);
    RUN(several_are_under_way_at_once);
}
