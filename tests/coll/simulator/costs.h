/* The simulator's model of time, in seconds and bytes a second. Messages and slots move cache lines
 * by the same rules (caches.h), and differ in how many they move and in their software.
 *
 * It leaves out the size of caches, the bandwidth of memory, the cost of taking a line back from
 * its earlier readers, and ranks that take turns on a core. */
#pragma once

#include <stddef.h>

typedef enum {
    SAME_CACHE, /* an L3 cache */
    SAME_SOCKET,
    OTHER_SOCKET,
    DISTANCES,
} distance;

/* For a core that reads lines which another has. */
typedef struct {
    double latency;
    double turn;      /* how long one line is taken up with serving it */
    double bandwidth; /* of its copy */
} distance_model;

typedef struct {
    distance_model at[DISTANCES];
    double serial_share;     /* of a miss's latency, which the core's other misses cannot overlap */
    double socket_bandwidth; /* out of each socket, for all cores together */
    double copy_bandwidth;   /* of a core, for data that it has */
    double combine_bandwidth; /* Combining takes this time on top of a copy's. */

    double message;         /* software, at each end */
    size_t piece;           /* of a message, which is read while the next is written */
    size_t shortest_direct; /* From here the sender waits, and the kernel makes a single copy. */
    double kernel_call;
    double kernel_slowdown; /* of that copy */

    double verb; /* software, for a write or a read of slots */
    double part; /* software, for each of its parts, and for a local copy */
} host_model;

/* A transfer holds each host's port for gap + bytes / bandwidth, and arrives `latency` later. */
typedef struct {
    double latency;
    double gap;
    double bandwidth;
} link_model;

extern host_model costs;
extern link_model network;
