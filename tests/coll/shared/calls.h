/* One collective call on doubles, with its buffers and a naive model of its result. Sums must have
 * the bits of the aligned tree. Any thread may use these functions. */
#pragma once

#include "coll/arena.h"

#define WORLD MPI_COMM_WORLD
#define LENGTH_OF(array) ((int)(sizeof(array) / sizeof *(array)))

enum {
    UNWRITTEN = -1 /* what a receive buffer holds before the call */
};

typedef enum {
    BARRIER,
    BCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    COLLECTIVES,
} collective;

typedef struct {
    /* The caller sets these. */
    collective which;
    MPI_Comm comm;
    int count; /* of a block */
    int root;
    uint64_t salt; /* decides the data, and is the same on every rank */
    form form;

    int rank;
    int size;
    size_t out_count;
    size_t in_count;
    double *out;
    double *in;
    void *given_out; /* what MPI gets: `out`, unless the caller puts a copy here */
    void *given_in;
} call;

/* Gives a call its buffers, and fills them. */
call new_call(call wanted);

/* A call of any kind with blocks of 1 to `longest` doubles. Every rank must pass the same seed. */
call draw_call(MPI_Comm comm, mode form_of_call, int longest, uint64_t *seed);

/* Puts other data in the buffers, for another start. */
void refill(call *c);

/* Calls MPI, which does not start a persistent call. These return MPI's error. */
int make_call(call *c);
int make_and_complete(call *c);

void expect_result(const call *c);
void free_call(call *c);

/* Makes, completes, checks and frees a call. */
void check_call(call c);
