#include "object/topology.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

int weft_topology_new(int kind, size_t ints, weft_topology **made)
{
    const size_t bytes = sizeof **made + ints * sizeof(int);
    *made = calloc(1, bytes);
    if (!*made) {
        return weft_fail_memory(bytes);
    }
    (*made)->references = 1;
    (*made)->kind = kind;
    return MPI_SUCCESS;
}

void weft_topology_release(weft_topology *topology)
{
    if (topology && --topology->references == 0) {
        free(topology);
    }
}

int *weft_topology_array(weft_topology *topology, const int *values, size_t count)
{
    int *array = topology->storage + topology->used;
    topology->used += count;
    if (values && count > 0) {
        memcpy(array, values, count * sizeof *array);
    }
    return array;
}
