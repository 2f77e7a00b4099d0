#include "transport/locality.h"

#include "base/error.h"
#include "runtime/runtime.h"
#include "transport/host.h"

#include <hwloc.h>

/* If hwloc fails, all processors count as one domain of each kind. */
static void describe_processors(weft_host_control *control)
{
    hwloc_topology_t topology;
    if (weft_hardware_load(&topology) != MPI_SUCCESS) {
        return;
    }
    for (hwloc_obj_t pu = NULL; (pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu));) {
        if (pu->os_index < WEFT_MOST_PROCESSORS) {
            control->localities[pu->os_index] = weft_hardware_locality(topology, pu->os_index);
        }
    }
    hwloc_topology_destroy(topology);
}

weft_locality weft_locality_of(int local_rank)
{
    weft_host_control *control = weft_host.control;
    if (!control->described) {
        weft_insist(weft_host_lock(WEFT_HOST_LOCK_LOCALITIES));
        if (!control->described) {
            describe_processors(control);
            control->described = true;
        }
        weft_host_unlock(WEFT_HOST_LOCK_LOCALITIES);
    }
    const weft_processor_range bound = control->bindings[local_rank];
    return weft_locality_between(control->localities[bound.first], control->localities[bound.last]);
}
