/* Which parts of its host this process is bound to, from hwloc. */
#pragma once

#include "base/base.h"

/* Kinds of resource are numbered from the largest, which is the host. */
enum {
    WEFT_RESOURCE_HOST,
    WEFT_RESOURCES = 9,
};

enum {
    WEFT_RESOURCE_SPANNED = -1, /* the process may run on more than one of that kind */
    WEFT_RESOURCE_ABSENT = -2,  /* the host has none */
};

/* Such as "hwloc://Core". */
const char *weft_resource_name(int resource);

/* The kind with this name, or with any of hwloc's own spellings such as "core", or else -1. */
int weft_resource_named(const char *name);

/* Reads the host's topology with no CUDA call. End it with hwloc_topology_destroy. */
struct hwloc_topology;
int weft_hardware_load(struct hwloc_topology **topology);

/* For each kind, a number that the processes in the same one share, or else why there is none.
 * This reads the host's topology anew, which takes milliseconds. */
int weft_resources_find(int places[WEFT_RESOURCES]);

/* The domains between which a cache line is slow to move, from the largest. */
enum {
    WEFT_DOMAIN_SOCKET,
    WEFT_DOMAIN_NUMA_NODE,
    WEFT_DOMAIN_L3_CACHE,
    WEFT_DOMAINS,
};

/* The domain of each kind that something is in, as weft_resources_find numbers them. */
typedef struct {
    int16_t domains[WEFT_DOMAINS];
} weft_locality;

/* `processor` is the operating system's number. */
weft_locality weft_hardware_locality(struct hwloc_topology *topology, unsigned processor);

/* The locality of a process whose first and last processors have these. */
static inline weft_locality weft_locality_between(weft_locality first, weft_locality last)
{
    for (int domain = 0; domain < WEFT_DOMAINS; domain++) {
        if (first.domains[domain] != last.domains[domain]) {
            first.domains[domain] = WEFT_RESOURCE_SPANNED;
        }
    }
    return first;
}
