/* Runs one collective, in the library's own text, for any number of ranks in one process.
 *
 * No send is buffered: a transfer completes only when both sides have started it. weft_settings
 * says which algorithms are chosen, as it does in the library. */
#pragma once

#include "coll/plan.h"

typedef enum {
    BARRIER,
    BCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    REDUCE, /* and all after it are reductions */
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTERV, /* MPI_Reduce_scatter, where the one before is MPI_Reduce_scatter_block */
    SCAN,
    EXSCAN,
    COLLECTIVES,
} collective;

typedef enum {
    ONE_HOST,
    OWN_HOSTS,
    BLOCK,
    CYCLIC,
    UNEVEN, /* in blocks of any size up to twice `per_host` */
    RANDOM,
    PLACEMENTS,
} placement;

/* Each is on elements of four bytes. */
typedef enum {
    ORDERED, /* predefined, on a floating-point type; neither commutative nor associative */
    EXACT,   /* predefined, on integers */
    USER,    /* as ORDERED, but made by MPI_Op_create */
    OPERATIONS,
} operation;

/* A transfer holds a port at each end for gap + bytes / bandwidth, and arrives `latency` later.
 * Between hosts the ports are the hosts', and on a host they are the ranks'. In seconds. */
typedef struct {
    double latency;
    double gap;
    double bandwidth;
} link_model;

extern link_model shared_memory;
extern link_model network;

typedef void algorithm(weft_plan *plan, weft_buffer data, weft_buffer result, int root);

typedef struct {
    collective collective;
    int ranks;
    placement placement;
    int per_host;
    size_t bytes; /* of one block, in a collective that has a block for each rank */
    operation operation;
    int root;
    bool in_place;
    bool crowded;
    bool ignore_hosts;  /* the algorithms are told that all ranks share a host */
    bool without_data;  /* takes no memory for buffers, and so checks no result */
    bool untimed;       /* runs faster, by ignoring the order of time, so `seconds` is too high */
    algorithm *instead; /* of the library's choice, or NULL */
} trial;

typedef enum {
    NO_FAULT,
    WRONG_RESULT,
    INPUT_CHANGED,
    DEADLOCK,
    BUFFER_IN_USE,
    LENGTHS_DIFFER,
    NO_SUCH_PEER,
    OUT_OF_BOUNDS,
    VECTOR_CUT,
    LEFT_EARLY,
} fault;

typedef struct {
    size_t messages;
    size_t bytes;
} traffic;

typedef struct {
    fault fault; /* the first, which ends the run */
    int faulty_rank;
    int hosts;
    int units;
    int steps;         /* transfers in the longest chain of them */
    int network_steps; /* the most transfers between hosts in any chain */
    traffic on_hosts;
    traffic between_hosts;
    size_t scratch; /* bytes, at the rank that took most */
    double seconds;
} outcome;

outcome simulate(const trial *t);

bool has_blocks(const trial *t);

/* The length of the vector, or of all blocks. Where blocks are unequal, some are empty, some are
 * twice `bytes`, and the root's is as long as `bytes` for every rank. */
size_t whole_bytes(const trial *t);

const char *describe_fault(fault f);

/* These lists of names are in the order of their enumerations, and end with NULL. */
extern const char *const collective_names[];
extern const char *const placement_names[];
extern const char *const operation_names[];
