/* Puts ranks on hosts. The counts of hosts and units owe nothing to the library's map. */
#include "coll/simulator/machine.h"

#include <stdlib.h>

static void place_unevenly(const trial *t)
{
    for (int rank = 0, host = 0; rank < t->ranks; host++) {
        const int share = 1 + (int)(scramble((uint64_t)host * t->ranks) % (2 * t->per_host));
        for (const int end = rank + share; rank < end && rank < t->ranks; rank++) {
            world.host_of[rank] = host;
        }
    }
}

static int host_of(const trial *t, int rank)
{
    const int hosts = (t->ranks + t->per_host - 1) / t->per_host;
    switch (t->placement) {
    case OWN_HOSTS:
        return t->ranks - 1 - rank;
    case BLOCK:
        return rank / t->per_host;
    case CYCLIC:
        return rank % hosts;
    case RANDOM:
        return (int)(scramble((uint64_t)rank * t->ranks) % hosts);
    default:
        return 0;
    }
}

static int count_units(int first, int width)
{
    const int end = (int)weft_min(first + width, world.trial->ranks);
    for (int rank = first; rank < end; rank++) {
        if (world.host_of[rank] != world.host_of[first]) {
            return count_units(first, width / 2) + count_units(first + width / 2, width / 2);
        }
    }
    return first < end;
}

void place_ranks(void)
{
    const trial *t = world.trial;
    if (t->placement == UNEVEN) {
        place_unevenly(t);
    } else {
        for (int rank = 0; rank < t->ranks; rank++) {
            world.host_of[rank] = host_of(t, rank);
        }
    }

    bool *used = allocate(t->ranks, sizeof *used);
    for (int rank = 0; rank < t->ranks; rank++) {
        world.outcome.hosts += !used[world.host_of[rank]];
        used[world.host_of[rank]] = true;
    }
    free(used);
    world.outcome.units = count_units(0, 1 << 30);
}
