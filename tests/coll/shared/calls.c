#include "coll/shared/calls.h"

#include <stdlib.h>

/* Their magnitudes differ, so that the order of a sum shows in its bits. */
static double value(const call *c, int of_rank, size_t position)
{
    uint64_t state = c->salt + ((uint64_t)of_rank << 40) + position;
    const uint64_t bits = random_next(&state);
    return (double)(bits >> 11) / (double)(1 << bits % 16);
}

static double tree_sum(const call *c, int first, int width, size_t position)
{
    if (width == 1) {
        return value(c, first, position);
    }
    const int half = width / 2;
    const double left = tree_sum(c, first, half, position);
    return first + half < c->size ? left + tree_sum(c, first + half, half, position) : left;
}

static double sum(const call *c, size_t position)
{
    int width = 1;
    while (width < c->size) {
        width *= 2;
    }
    return tree_sum(c, 0, width, position);
}

static double expected(const call *c, size_t position)
{
    const int block = (int)(position / c->count);
    const size_t within = position % c->count;
    const size_t in_own_block = (size_t)c->rank * c->count + within;
    switch (c->which) {
    case BCAST:
        return value(c, c->root, position);
    case GATHER:
    case ALLGATHER:
        return value(c, block, within);
    case SCATTER:
        return value(c, c->root, in_own_block);
    case ALLTOALL:
        return value(c, block, in_own_block);
    case REDUCE_SCATTER:
        return sum(c, in_own_block);
    default:
        return sum(c, position);
    }
}

/* A broadcast has only the buffer `in`. */
static void count_blocks(call *c)
{
    const int at_root = c->rank == c->root;
    const int all = c->size;
    const int blocks[COLLECTIVES][2] = {
        [BCAST] = {0, 1},       [GATHER] = {1, at_root * all}, [SCATTER] = {at_root * all, 1},
        [ALLGATHER] = {1, all}, [ALLTOALL] = {all, all},       [REDUCE] = {1, at_root},
        [ALLREDUCE] = {1, 1},   [REDUCE_SCATTER] = {all, 1},
    };
    c->out_count = (size_t)blocks[c->which][0] * c->count;
    c->in_count = (size_t)blocks[c->which][1] * c->count;
}

void refill(call *c)
{
    c->salt = random_next(&c->salt);
    for (size_t i = 0; i < c->out_count; i++) {
        c->out[i] = value(c, c->rank, i);
    }
    const bool broadcasts = c->which == BCAST && c->rank == c->root;
    for (size_t i = 0; i < c->in_count; i++) {
        c->in[i] = broadcasts ? value(c, c->rank, i) : UNWRITTEN;
    }
    c->in[c->in_count] = UNWRITTEN;
}

call new_call(call wanted)
{
    call c = wanted;
    MPI_Comm_rank(c.comm, &c.rank);
    MPI_Comm_size(c.comm, &c.size);
    count_blocks(&c);
    c.form.request = MPI_REQUEST_NULL;
    c.given_out = c.out = malloc((c.out_count + 1) * sizeof(double));
    c.given_in = c.in = malloc((c.in_count + 1) * sizeof(double));
    EXPECT(c.out && c.in);
    refill(&c);
    return c;
}

call draw_call(MPI_Comm comm, mode form_of_call, int longest, uint64_t *seed)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    call c = {.comm = comm, .form.mode = form_of_call};
    c.which = (collective)random_between(seed, 0, COLLECTIVES - 1);
    c.root = (int)random_between(seed, 0, ranks - 1);
    const int most = longest >> random_between(seed, 0, 3) * 4;
    c.count = (int)random_between(seed, 1, most > 1 ? most : 1);
    c.salt = random_next(seed);
    return new_call(c);
}

int make_call(call *c)
{
    form *f = &c->form;
    const void *out = c->given_out;
    void *in = c->given_in;
    const int n = c->count;
    MPI_Datatype type = MPI_DOUBLE;
    switch (c->which) {
    case BARRIER:
        return CALL_AS(f, , Barrier, barrier, c->comm);
    case BCAST:
        return CALL_AS(f, , Bcast, bcast, in, n, type, c->root, c->comm);
    case GATHER:
        return CALL_AS(f, , Gather, gather, out, n, type, in, n, type, c->root, c->comm);
    case SCATTER:
        return CALL_AS(f, , Scatter, scatter, out, n, type, in, n, type, c->root, c->comm);
    case ALLGATHER:
        return CALL_AS(f, , Allgather, allgather, out, n, type, in, n, type, c->comm);
    case ALLTOALL:
        return CALL_AS(f, , Alltoall, alltoall, out, n, type, in, n, type, c->comm);
    case REDUCE:
        return CALL_AS(f, , Reduce, reduce, out, in, n, type, MPI_SUM, c->root, c->comm);
    case ALLREDUCE:
        return CALL_AS(f, , Allreduce, allreduce, out, in, n, type, MPI_SUM, c->comm);
    default:
        return CALL_AS(f, , Reduce_scatter_block, reduce_scatter_block, out, in, n, type, MPI_SUM,
                       c->comm);
    }
}

int make_and_complete(call *c)
{
    int error = make_call(c);
    if (!error && c->form.mode == PERSISTENT) {
        error = MPI_Start(&c->form.request);
    }
    return error ? error : MPI_Wait(&c->form.request, MPI_STATUS_IGNORE);
}

void expect_result(const call *c)
{
    for (size_t i = 0; i <= c->in_count; i++) {
        const double wanted = i < c->in_count ? expected(c, i) : UNWRITTEN;
        if (c->in[i] != wanted) {
            fail_at(__FILE__, __LINE__,
                    "element %zu is %a, not %a, in collective %d, mode %d, with root %d of %d and "
                    "blocks of %d",
                    i, c->in[i], wanted, c->which, c->form.mode, c->root, c->size, c->count);
        }
    }
}

void free_call(call *c)
{
    if (c->form.request != MPI_REQUEST_NULL) {
        MPI_Request_free(&c->form.request);
    }
    free(c->out);
    free(c->in);
}

void check_call(call c)
{
    EXPECT_EQUAL(make_and_complete(&c), MPI_SUCCESS);
    expect_result(&c);
    free_call(&c);
}
