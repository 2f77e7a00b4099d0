/* Ranks are dealt to domains (the machine, unless --map-by names something smaller). Each takes a
 * run of its domain's units (cores, or hardware threads), which --bind-to may then widen. */
#include "launcher/placement.h"

#include "launcher/quit.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const hwloc_obj_type_t types[] = {
    [LEVEL_THREAD] = HWLOC_OBJ_PU,       [LEVEL_CORE] = HWLOC_OBJ_CORE,
    [LEVEL_L1] = HWLOC_OBJ_L1CACHE,      [LEVEL_L2] = HWLOC_OBJ_L2CACHE,
    [LEVEL_L3] = HWLOC_OBJ_L3CACHE,      [LEVEL_NUMA] = HWLOC_OBJ_NUMANODE,
    [LEVEL_PACKAGE] = HWLOC_OBJ_PACKAGE, [LEVEL_MACHINE] = HWLOC_OBJ_MACHINE,
};

hwloc_topology_t placement_load_topology(void)
{
    /* Plug-ins are slow to load and can call CUDA. The x86 back end visits every processor, to
     * learn what Linux has already said. */
    setenv("HWLOC_PLUGINS_PATH", "", true);

    hwloc_topology_t topology;
    hwloc_cpuset_t allowed = require_memory(hwloc_bitmap_alloc());
    require(hwloc_topology_init(&topology), "start hwloc");
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE) < 0 ||
        hwloc_topology_load(topology) < 0 ||
        hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) < 0 ||
        hwloc_topology_restrict(topology, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) < 0) {
        quit(STATUS_FAILED,
             "hwloc cannot describe this machine: %s. Check that /sys is mounted, and any HWLOC_ "
             "variables.",
             strerror(errno));
    }
    hwloc_bitmap_free(allowed);
    return topology;
}

static int count_inside(hwloc_topology_t topology, hwloc_const_cpuset_t set, hwloc_obj_type_t type)
{
    return hwloc_get_nbobjs_inside_cpuset_by_type(topology, set, type);
}

static int count_all(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    return count_inside(topology, hwloc_topology_get_topology_cpuset(topology), type);
}

/* Some virtual machines describe no cores, caches or sockets. */
static hwloc_obj_type_t type_of(hwloc_topology_t topology, level wanted)
{
    if (count_all(topology, types[wanted]) > 0) {
        return types[wanted];
    }
    return wanted <= LEVEL_L2 ? HWLOC_OBJ_PU : HWLOC_OBJ_MACHINE;
}

static bool is_unit(level named)
{
    return named == LEVEL_THREAD || named == LEVEL_CORE;
}

static hwloc_obj_type_t domain_type(hwloc_topology_t topology, const placement_policy *policy)
{
    const bool named = policy->map_by > LEVEL_CORE || policy->ranks_per_domain;
    return type_of(topology, named ? policy->map_by : LEVEL_MACHINE);
}

static hwloc_obj_type_t unit_type(hwloc_topology_t topology, const placement_policy *policy)
{
    const bool threads = policy->map_by == LEVEL_THREAD ||
                         (policy->bind_to == LEVEL_THREAD && policy->map_by != LEVEL_CORE);
    return type_of(topology, threads ? LEVEL_THREAD : LEVEL_CORE);
}

/* How many units a rank asks for, or 0 for an equal share. */
static int units_per_rank(const placement_policy *policy)
{
    if (policy->cores_per_rank) {
        return policy->cores_per_rank;
    }
    return is_unit(policy->map_by) || is_unit(policy->bind_to) ? 1 : 0;
}

int placement_capacity(hwloc_topology_t topology, const placement_policy *policy)
{
    if (policy->ranks_per_domain) {
        const size_t domains = count_all(topology, domain_type(topology, policy));
        return (int)weft_min(domains * policy->ranks_per_domain, INT_MAX);
    }
    const size_t units = count_all(topology, unit_type(topology, policy));
    return (int)weft_max(units / weft_max(policy->cores_per_rank, 1), 1);
}

/* Gives `set` the processors of the rank that is number `seat` of the `seats` in its domain. */
static void take_units(hwloc_topology_t topology, const placement_policy *policy,
                       hwloc_const_cpuset_t domain, int seat, int seats, hwloc_cpuset_t set)
{
    hwloc_obj_type_t type = unit_type(topology, policy);
    const int asked = units_per_rank(policy);
    if (!asked && seats > count_inside(topology, domain, type)) {
        type = HWLOC_OBJ_PU;
    }
    const int units = count_inside(topology, domain, type);
    if (asked > 1 && asked > units) {
        quit(STATUS_USAGE,
             "--map-by asks for PE=%d, but there are only %d to choose from. Lower PE, or map by "
             "node.",
             asked, units);
    }
    /* Where ranks must take turns, the kernel balances them better than a fixed choice can. */
    if (units == 0 || (!asked && seats > units && policy->bind_to == LEVEL_UNSET)) {
        hwloc_bitmap_copy(set, domain);
        return;
    }
    /* Equal shares are spread out, so that spare units do not all fall in the last socket. */
    const long width = asked ? asked : (long)weft_max(units / seats, 1);
    const long first = asked ? seat * width : (long)seat * units / seats;
    for (long index = first; index < first + width; index++) {
        hwloc_obj_t unit =
            hwloc_get_obj_inside_cpuset_by_type(topology, domain, type, index % units);
        hwloc_bitmap_or(set, set, unit->cpuset);
    }
}

/* Makes `set` whole objects of the level that --bind-to names: one, unless PE asks for more. */
static void apply_binding(hwloc_topology_t topology, const placement_policy *policy,
                          hwloc_cpuset_t set)
{
    const level whole = policy->bind_to == LEVEL_NONE ? LEVEL_MACHINE : policy->bind_to;
    const hwloc_obj_type_t type = type_of(topology, whole);
    if (!policy->cores_per_rank) {
        hwloc_bitmap_singlify(set);
    }
    hwloc_obj_t object = NULL;
    while ((object = hwloc_get_next_obj_by_type(topology, type, object))) {
        if (hwloc_bitmap_intersects(set, object->cpuset)) {
            hwloc_bitmap_or(set, set, object->cpuset);
        }
    }
}

hwloc_cpuset_t *placement_assign(hwloc_topology_t topology, const placement_policy *policy,
                                 int ranks)
{
    hwloc_const_cpuset_t machine = hwloc_topology_get_topology_cpuset(topology);
    const hwloc_obj_type_t type = domain_type(topology, policy);
    const int domains = (int)weft_max(count_all(topology, type), 1);
    const int block = policy->ranks_per_domain ? policy->ranks_per_domain : 1;

    int *seats = allocate(domains, sizeof(int));
    for (int rank = 0; rank < ranks; rank++) {
        seats[rank / block % domains]++;
    }
    hwloc_cpuset_t *sets = allocate(ranks, sizeof(hwloc_cpuset_t));
    for (int rank = 0; rank < ranks; rank++) {
        const int index = rank / block % domains;
        const int seat = rank / block / domains * block + rank % block;
        hwloc_obj_t domain = hwloc_get_obj_inside_cpuset_by_type(topology, machine, type, index);
        sets[rank] = require_memory(hwloc_bitmap_alloc());
        take_units(topology, policy, domain->cpuset, seat, seats[index], sets[rank]);
        if (policy->bind_to != LEVEL_UNSET) {
            apply_binding(topology, policy, sets[rank]);
        }
    }
    free(seats);
    return sets;
}

void placement_report(hwloc_topology_t topology, hwloc_const_cpuset_t set, const char *who)
{
    const bool all = hwloc_bitmap_isequal(set, hwloc_topology_get_topology_cpuset(topology));
    char *list = NULL;
    hwloc_bitmap_list_asprintf(&list, set);
    fprintf(stderr, "mpirun: %s is bound to CPUs %s%s\n", who, (char *)require_memory(list),
            all ? " (all that are allowed)" : "");
    free(list);
}
