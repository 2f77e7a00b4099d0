/* What the simulator's files share. Every type is dense, so a buffer is an address and a length. */
#pragma once

#include "coll/simulator/simulator.h"

#include <ucontext.h>

enum {
    ELEMENT = sizeof(uint32_t),
    UNWRITTEN = 0xa5,
    ACTIONS_AHEAD = 48,
};

/* A weft_step, with its peer translated. The addresses that its verb does not have are 0. */
typedef struct {
    weft_verb verb : 8;
    weft_side side : 8;
    int peer;
    size_t bytes;
    uintptr_t out;
    uintptr_t left;
    uintptr_t right;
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
    ucontext_t context;
} program;

typedef struct {
    const trial *trial;
    int *host_of;
    size_t *bounds; /* where each rank's block begins, and then where the last ends */
    program *programs;
    weft_reduction reduction;
    weft_datatype *type;
    int acting; /* the rank whose action is being played */
    outcome outcome;
} machine;

/* The one that is running. */
extern machine world;

/* simulator.c */
void *allocate(size_t count, size_t each); /* zeroed; ends the process if there is no memory */
void *resize(void *memory, size_t count, size_t each);
void report(fault f, int rank);

/* placement.c: fills world.host_of, and counts the hosts and the units. */
void place_ranks(void);

/* program.c */
void start_programs(const weft_host_map *map);
void stop_programs(void);
weft_buffer new_buffer(program *p, weft_datatype *type, size_t bytes);
const action *next_action(program *p); /* NULL after the last, which is a wait */

/* model.c */
uint32_t scramble(uint64_t value);
void prepare_data(void);
void call_collective(program *p);
void check_results(void);

/* network.c: plays every program until it ends or none can go on. */
void play_programs(void);
