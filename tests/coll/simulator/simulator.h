/* Runs one collective, in the library's own text, for any number of ranks in one process.
 *
 * No send is buffered: a transfer completes only when both sides have started it. Only the clock
 * and the count of steps let a short send on a host run ahead, as it does in the library.
 * weft_settings says which algorithms are chosen. */
#pragma once

#include "coll/plan.h"
#include "coll/simulator/costs.h"

typedef enum {
    BARRIER,
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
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

/* How the verbs of coll/slots.h are played. */
typedef enum {
    NO_SLOTS,    /* The plan has none, so the algorithms use messages. */
    AS_SLOTS,    /* except for what is too long for one, as in the library */
    AS_MESSAGES, /* as if no writer had a slot to spare, and each waited before it wrote */
    SLOT_PLAYS,
} slot_play;

/* What each host is made of. topology.c describes them to hwloc. */
typedef enum {
    AMD_256,   /* 2 sockets of 4 NUMA nodes of 4 L3 caches of 8 cores */
    AMD_96,    /* 2 sockets of 8 L3 caches of 6 cores */
    INTEL_64,  /* 2 sockets, each with one L3 cache for 32 cores */
    INTEL_112, /* the same, for 56 */
    TOPOLOGIES,
} topology;

/* How a host's ranks are bound to its cores. If there are too many, they go round again. */
typedef enum {
    IN_ORDER,
    BY_SOCKET, /* each to the next socket */
    SHUFFLED,
    BINDINGS,
} binding;

typedef void algorithm(weft_plan *plan, weft_buffer data, weft_buffer result, int root);

typedef struct {
    collective collective;
    int ranks;
    placement placement;
    int per_host;
    topology topology;
    binding binding;
    slot_play slots;
    size_t bytes; /* of one block, in a collective that has a block for each rank */
    operation operation;
    int root;
    bool in_place;
    bool crowded;       /* the algorithms are told so, but each rank is timed as if it had a core */
    bool ignore_hosts;  /* the algorithms are told that all ranks share a host, and have no slots */
    bool without_data;  /* takes no memory for buffers, and checks no result or barrier */
    bool untimed;       /* runs faster, by counting neither time nor cache lines */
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
    PARTS_MISLISTED,
    PEER_ON_OTHER_HOST,
    WROTE_TWICE,
    SLOT_TOO_LONG,
    TOTALS_DIFFER,
    WRONG_PART,
    SLOT_UNREAD,
} fault;

typedef struct {
    size_t messages;
    size_t bytes;
} traffic;

/* Pairs of ranks, or of hosts, with a message between them over the network. */
typedef struct {
    size_t pairs;
    int most; /* that one rank, or one host, is in */
} links;

typedef struct {
    fault fault; /* the first, which ends the run */
    int faulty_rank;
    int hosts;
    int units;
    int steps;         /* waits in the longest chain of them */
    int network_steps; /* the most transfers between hosts in any chain */
    traffic on_hosts;
    traffic between_hosts;
    links connections;
    links host_pairs;
    int most_connections_of_a_host; /* those of all its ranks */
    size_t slots;                   /* written */
    size_t scratch;                 /* bytes, at the rank that took most */
    size_t most_sent;               /* bytes in messages, by one rank */
    size_t most_copied;             /* bytes copied or combined by one rank */
    size_t all_copied;

    /* A cache line does not cross again into an L3 cache or a socket that already has it. */
    size_t lines_across_caches; /* which includes those across sockets */
    size_t lines_across_sockets;
    int most_writers; /* of one line of shared memory */
    double seconds;
} outcome;

outcome simulate(const trial *t);

bool has_blocks(const trial *t);

/* Whether the root's block is longer than the others, which differ too. */
bool has_ragged_blocks(const trial *t);

int cores_in(topology which);

/* The length of the vector, or of all blocks. Where blocks are unequal, some are empty and some are
 * twice `bytes`. Where they are ragged, the root's is as long as `bytes` for every rank. */
size_t whole_bytes(const trial *t);

const char *describe_fault(fault f);

/* These lists of names are in the order of their enumerations, and end with NULL. */
extern const char *const collective_names[];
extern const char *const placement_names[];
extern const char *const operation_names[];
extern const char *const slot_play_names[];
extern const char *const topology_names[];
extern const char *const binding_names[];
