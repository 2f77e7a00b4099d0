/* Binds each host's ranks to the cores of a synthetic topology. */
#include "coll/simulator/machine.h"

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_CORES = 256
};

static const char *const descriptions[TOPOLOGIES] = {
    [AMD_256] = "package:2 numa:4 l3:4 core:8 pu:1",
    [AMD_96] = "package:2 numa:1 l3:8 core:6 pu:1",
    [INTEL_64] = "package:2 numa:1 l3:1 core:32 pu:1",
    [INTEL_112] = "package:2 numa:1 l3:1 core:56 pu:1",
};

typedef struct {
    int cores;
    weft_locality localities[MOST_CORES];
} hardware;

static const hardware *hardware_of(topology which)
{
    static hardware known[TOPOLOGIES];
    hardware *h = &known[which];
    if (h->cores > 0) {
        return h;
    }
    hwloc_topology_t loaded;
    if (hwloc_topology_init(&loaded) < 0 ||
        hwloc_topology_set_synthetic(loaded, descriptions[which]) < 0 ||
        hwloc_topology_load(loaded) < 0) {
        fprintf(stderr, "hwloc cannot make the topology \"%s\".\n", descriptions[which]);
        exit(EXIT_FAILURE);
    }
    h->cores = hwloc_get_nbobjs_by_type(loaded, HWLOC_OBJ_PU);
    for (int core = 0; core < h->cores; core++) {
        h->localities[core] = weft_hardware_locality(loaded, core);
    }
    hwloc_topology_destroy(loaded);
    return h;
}

int cores_in(topology which)
{
    return hardware_of(which)->cores;
}

/* The cores in the order in which a host's ranks take them. */
static void order_cores(int *order, int cores)
{
    const trial *t = world.trial;
    for (int i = 0; i < cores; i++) {
        const int by_socket = i % world.sockets * (cores / world.sockets) + i / world.sockets;
        order[i] = t->binding == BY_SOCKET ? by_socket : i;
        if (t->binding == SHUFFLED) {
            const int other = (int)(scramble((uint64_t)t->ranks << 32 | i) % (i + 1));
            order[i] = order[other];
            order[other] = i;
        }
    }
}

void bind_ranks(void)
{
    const trial *t = world.trial;
    const hardware *h = hardware_of(t->topology);
    const weft_locality last = h->localities[h->cores - 1];
    world.sockets = last.domains[WEFT_DOMAIN_SOCKET] + 1;
    world.caches_a_socket = (last.domains[WEFT_DOMAIN_L3_CACHE] + 1) / world.sockets;
    int order[MOST_CORES] = {0};
    order_cores(order, h->cores);

    int *seated = allocate(t->ranks, sizeof *seated);
    world.seats = allocate(t->ranks, sizeof *world.seats);
    for (int rank = 0; rank < t->ranks; rank++) {
        const int local_rank = seated[world.host_of[rank]]++;
        world.seats[rank] = (seat){local_rank, h->localities[order[local_rank % h->cores]]};
        world.most_on_a_host = (int)weft_max(world.most_on_a_host, local_rank + 1);
    }
    free(seated);
}
