/* What the property tests share: random communicators, and the forms of a call. */
#pragma once

#include "support/ranks.h"

enum {
    MOST_RANKS = 48,
    MOST_NEIGHBORS = MOST_RANKS,
};

/* The way of one block, between ranks of MPI_COMM_WORLD. Either may be MPI_PROC_NULL. */
typedef struct {
    int from;
    int to;
    int serial; /* tells apart the edges between two ranks */
} edge;

/* A communicator, and what a model needs to know of it. */
typedef struct {
    MPI_Comm comm;
    uint64_t seed; /* the same on all its ranks, for as long as all draw alike */
    bool inter;
    bool second; /* this rank is in the second group of an intercommunicator */
    int rank;
    int size;
    int other_size; /* of the remote group, or else `size` */
    int in_degree;  /* this rank hears from its neighbours, or else from every peer */
    int out_degree;
    edge in[MOST_NEIGHBORS];
    edge out[MOST_NEIGHBORS];
} arena;

typedef enum {
    WHOLE,      /* every rank, in a random order */
    PART,       /* one of two parts of those */
    TWO_GROUPS, /* an intercommunicator between those parts, unless the job has one rank */
    GRID,
    GRAPH,
    DISTRIBUTED_GRAPH,
} arena_kind;

/* Every rank of the job calls this, with the same seed. */
arena new_arena(arena_kind kind, uint64_t *seed);

/* A root, as this rank must pass it. */
int draw_root(arena *a);
bool is_root(const arena *a, int root);

typedef enum {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
} mode;

typedef struct {
    mode mode;
    bool large; /* each rank has its own */
    MPI_Request request;
} form;

form draw_form(arena *a);

/* Makes a call in a form. `Name` is the blocking function's, and `name` the same in lower case. */
#define CALL_AS(f, suffix, Name, name, ...)                  \
    ((f)->mode == BLOCKING ? MPI_##Name##suffix(__VA_ARGS__) \
     : (f)->mode == NONBLOCKING                              \
         ? MPI_I##name##suffix(__VA_ARGS__, &(f)->request)   \
         : MPI_##Name##_init##suffix(__VA_ARGS__, MPI_INFO_NULL, &(f)->request))
#define CALL(f, ...) ((f)->large ? CALL_AS(f, _c, __VA_ARGS__) : CALL_AS(f, , __VA_ARGS__))

/* Finishes a call that has been made, after starting it if it is persistent. */
int complete(form *f);
void free_form(form *f);
