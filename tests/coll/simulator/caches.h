/* Moves cache lines between the cores of a host: counts those that cross, and gives the time. */
#pragma once

#include "coll/simulator/calendar.h"
#include "coll/simulator/machine.h"

/* When an L3 cache first asked for some lines, and when it had them all. */
typedef struct {
    bool made;
    double asked;
    double arrived;
} visit;

/* Lines that one rank has written, and that any reader takes whole. */
typedef struct {
    int writer;
    bool shared;    /* They may have several readers, and must be given to free_lines. */
    bool in_kernel; /* The kernel copies them out of the writer's own memory. */
    visit *visits;  /* by L3 cache */
    calendar turns;
} lines;

void start_caches(void);
void stop_caches(void);
void free_lines(lines *l);

distance distance_between(int a, int b);

/* Has a rank copy lines from the nearest cache that has them, and returns when it is done. */
double fetch(lines *l, int reader, size_t bytes, double start);

/* As fetch, for lines that no other rank reads. */
static inline double fetch_from(int writer, int reader, size_t bytes, double start)
{
    return fetch(&(lines){.writer = writer}, reader, bytes, start);
}

/* Keeps a rank's core busy, in any time after `start` that it has free. Returns the end. */
double work(int rank, double duration, double start);

/* For a rank that will do no more work before the end of what it has done. */
void forget_work(int rank);
