#include "runtime/hardware.h"

#include "base/error.h"

#include <errno.h>
#include <hwloc.h>
#include <string.h>

#define PROVIDER "hwloc://"

static const struct {
    hwloc_obj_type_t type;
    const char *name;
} resources[WEFT_RESOURCES] = {
    {HWLOC_OBJ_MACHINE, PROVIDER "Machine"}, {HWLOC_OBJ_PACKAGE, PROVIDER "Package"},
    {HWLOC_OBJ_DIE, PROVIDER "Die"},         {HWLOC_OBJ_NUMANODE, PROVIDER "NUMANode"},
    {HWLOC_OBJ_L3CACHE, PROVIDER "L3Cache"}, {HWLOC_OBJ_L2CACHE, PROVIDER "L2Cache"},
    {HWLOC_OBJ_L1CACHE, PROVIDER "L1Cache"}, {HWLOC_OBJ_CORE, PROVIDER "Core"},
    {HWLOC_OBJ_PU, PROVIDER "PU"},
};

const char *weft_resource_name(int resource)
{
    return resources[resource].name;
}

int weft_resource_named(const char *name)
{
    const size_t skip = strncmp(name, PROVIDER, strlen(PROVIDER)) == 0 ? strlen(PROVIDER) : 0;
    hwloc_obj_type_t type;
    const bool known = hwloc_type_sscanf(name + skip, &type, NULL, 0) == 0;
    for (int resource = 0; known && resource < WEFT_RESOURCES; resource++) {
        if (resources[resource].type == type) {
            return resource;
        }
    }
    return -1;
}

static int load(hwloc_topology_t topology)
{
    /* The x86 back end would move this thread to every processor in turn. Processors that are not
     * allowed are kept, so that processes with different limits see the same host. Asked for no
     * devices, hwloc never runs the plug-ins that would call CUDA. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    return hwloc_topology_load(topology);
}

static int place_in(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_cpuset_t binding)
{
    hwloc_obj_t object = hwloc_get_next_obj_by_type(topology, type, NULL);
    if (!object) {
        return WEFT_RESOURCE_ABSENT;
    }
    while (object && !hwloc_bitmap_isincluded(binding, object->cpuset)) {
        object = object->next_cousin;
    }
    return object ? (int)object->logical_index : WEFT_RESOURCE_SPANNED;
}

static int failure(void)
{
    return weft_fail(MPI_ERR_OTHER,
                     "hwloc cannot describe this host: %s. Check that /sys is mounted, and any "
                     "HWLOC_ variables.",
                     strerror(errno));
}

int weft_hardware_load(hwloc_topology_t *topology)
{
    if (hwloc_topology_init(topology) < 0) {
        return failure();
    }
    if (load(*topology) < 0) {
        const int error = failure();
        hwloc_topology_destroy(*topology);
        return error;
    }
    return MPI_SUCCESS;
}

int weft_resources_find(int places[WEFT_RESOURCES])
{
    hwloc_topology_t topology;
    WEFT_TRY(weft_hardware_load(&topology));
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();
    const bool known = binding && hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS) == 0;
    const int error = known ? MPI_SUCCESS : failure();
    for (int resource = 0; known && resource < WEFT_RESOURCES; resource++) {
        places[resource] = place_in(topology, resources[resource].type, binding);
    }
    places[WEFT_RESOURCE_HOST] = 0;
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
    return error;
}

weft_locality weft_hardware_locality(hwloc_topology_t topology, unsigned processor)
{
    static const hwloc_obj_type_t types[WEFT_DOMAINS] = {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE,
                                                         HWLOC_OBJ_L3CACHE};
    hwloc_const_cpuset_t only = hwloc_get_pu_obj_by_os_index(topology, processor)->cpuset;
    weft_locality found;
    for (int domain = 0; domain < WEFT_DOMAINS; domain++) {
        found.domains[domain] = (int16_t)place_in(topology, types[domain], only);
    }
    return found;
}
