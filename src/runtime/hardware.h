/* Which parts of its host this process is bound to, from hwloc. */
#pragma once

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
