#include "info/facts.h"

#include "base/error.h"
#include "runtime/hardware.h"
#include "transport/ucx/library.h"
#include "transport/ucx/pinning.h"

#include <dlfcn.h>
#include <glob.h>
#include <hwloc.h>
#include <pmix.h>
#include <stdio.h>

static size_t count_files(const char *pattern)
{
    glob_t files;
    const size_t count = glob(pattern, 0, NULL, &files) == 0 ? files.gl_pathc : 0;
    globfree(&files);
    return count;
}

/* UCX loads its CUDA modules only when it is started, and here it is not. */
static void find_ucx(facts *found)
{
    static char error[PATH_MAX];
    void *library = dlopen(WEFT_UCX_LIBRARY, RTLD_NOW);
    const char *(*version)(void) = library ? dlsym(library, "ucp_get_version_string") : NULL;
    Dl_info place;
    if (version && dladdr(version, &place)) {
        found->ucx_version = version();
        found->ucx_path = place.dli_fname;
    } else {
        snprintf(error, sizeof error, "%s", dlerror());
        found->ucx_error = error;
    }
}

static void count_parts(facts *found, hwloc_topology_t topology)
{
    static const struct {
        const char *label;
        const char *key;
        hwloc_obj_type_t type;
    } parts[FACTS_PARTS] = {
        {"Sockets", "sockets", HWLOC_OBJ_PACKAGE},
        {"NUMA nodes", "numa_nodes", HWLOC_OBJ_NUMANODE},
        {"L3 caches", "l3_caches", HWLOC_OBJ_L3CACHE},
        {"L2 caches", "l2_caches", HWLOC_OBJ_L2CACHE},
        {"Cores", "cores", HWLOC_OBJ_CORE},
        {"Hardware threads", "hardware_threads", HWLOC_OBJ_PU},
    };
    for (int index = 0; index < FACTS_PARTS; index++) {
        found->parts[index].label = parts[index].label;
        found->parts[index].key = parts[index].key;
        found->parts[index].count = hwloc_get_nbobjs_by_type(topology, parts[index].type);
    }
}

static void find_topology(facts *found)
{
    hwloc_topology_t topology;
    const int error = weft_hardware_load(&topology);
    if (error) {
        found->topology_error = weft_error_message(error);
        return;
    }
    count_parts(found, topology);
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    char *list;
    if (allowed && hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_bitmap_list_asprintf(&list, allowed) >= 0) {
        found->allowed_cpus = list;
    }
    hwloc_bitmap_free(allowed);
    hwloc_topology_destroy(topology);
}

const facts *facts_find(void)
{
    static facts found;
    found.pmix = PMIx_Get_version();
    find_ucx(&found);
    found.has_rdma = weft_has_rdma();
    found.nvidia_devices = count_files("/dev/nvidia[0-9]*");
    find_topology(&found);
    return &found;
}
