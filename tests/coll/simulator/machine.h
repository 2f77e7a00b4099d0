/* What the simulator's files share. Every type is dense, so a buffer is an address and a length. */
#pragma once

#include "coll/simulator/simulator.h"

#include <ucontext.h>

enum {
    ELEMENT = sizeof(uint32_t),
    UNWRITTEN = 0xa5,
    ACTIONS_AHEAD = 48,
};

typedef struct {
    uintptr_t address;
    size_t bytes;
    int peer;
} part;

/* The parts that one verb of coll/slots.h uses up, with their peers translated. */
typedef struct part_list {
    struct part_list *earlier;
    struct part_list **link; /* what points to this one */
    weft_phase phase;
    int place;
    bool reduces;
    int count;
    part parts[];
} part_list;

/* A weft_step, with its peer translated. The addresses that its verb does not have are 0. */
typedef struct {
    weft_verb verb : 8;
    weft_side side : 8;
    bool overlapped;
    int peer;
    size_t bytes;
    uintptr_t out;
    uintptr_t left;
    uintptr_t right;
    const part_list *list;
} action;

/* One rank's run of the algorithm, as a coroutine. An algorithm never looks at the data, so it can
 * run some actions ahead of their being played, which saves switches. */
typedef struct {
    int made;
    int taken;
    bool ended;
    action actions[ACTIONS_AHEAD];
    weft_plan plan;
    int rank;
    weft_buffer data;
    weft_buffer result;
    weft_buffer *owned; /* all the memory that it may touch */
    size_t owned_count;
    size_t scratch;
    part *listed; /* for the next verb */
    int listed_count;
    int listed_capacity;
    part_list *lists; /* the latest of those that have not been dropped */
    weft_phase last_written;
    weft_hierarchy *hierarchies[WEFT_SCOPES]; /* of the teams that this rank is the first of */
    ucontext_t context;
} program;

/* Where a rank is on its host. */
typedef struct {
    int local_rank;
    weft_locality locality;
} seat;

typedef struct {
    const trial *trial;
    int *host_of;
    seat *seats;
    int most_on_a_host;
    int sockets;         /* of a host */
    int caches_a_socket; /* L3 caches, which are numbered socket by socket */
    size_t *bounds;      /* where each rank's block begins, and then where the last ends */
    weft_buffer *blocks; /* in an alltoallv, each rank's outgoing and then its incoming */
    program *programs;
    weft_reduction reduction;
    weft_datatype *type;
    int acting; /* the rank whose action is being played */
    outcome outcome;
} machine;

/* The one that is running. */
extern machine world;

static inline uint32_t scramble(uint64_t value)
{
    value = (value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return (uint32_t)(value >> 32);
}

static inline bool overlap(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes)
{
    return a_bytes > 0 && b_bytes > 0 && a < b + b_bytes && b < a + a_bytes;
}

static inline bool is_same_phase(const weft_phase *a, const weft_phase *b)
{
    return a->stage == b->stage && a->number == b->number;
}

/* simulator.c */
void *allocate(size_t count, size_t each); /* zeroed; ends the process if there is no memory */
void *resize(void *memory, size_t count, size_t each);
void report(fault f, int rank);

/* placement.c: fills world.host_of, and counts the hosts and the units. */
void place_ranks(void);

/* topology.c: fills world.seats, and the counts that follow it. */
void bind_ranks(void);

/* program.c */
static inline program *program_of(weft_plan *plan)
{
    return weft_container_of(plan, program, plan);
}

void emit(weft_plan *plan, action a);

/* The address of a buffer that must have this length, and be part of one that the rank owns. */
uintptr_t address_of(weft_plan *plan, weft_buffer buffer, size_t bytes);

void start_programs(const weft_host_map *map);
void stop_programs(void);
weft_buffer new_buffer(program *p, weft_datatype *type, size_t bytes);
const action *next_action(program *p); /* NULL after the last, which is a wait */

/* slot_verbs.c */
void drop_list(const part_list *list); /* once it has been played */
void free_parts(program *p);

/* model.c */
void prepare_data(void);
void call_collective(program *p);
void check_results(void);

/* player.c: plays every program until it ends or none can go on. */
void play_programs(void);
