/* Ranks are dealt to domains (the machine, unless --map-by names something smaller). Each takes a
 * run of its domain's units (cores, or hardware threads), which --bind-to may then widen.
 * Before that, --rank-by may number the places in another order. */
#include "launcher/placement.h"

#include "launcher/cpu_list.h"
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

static hwloc_topology_t load_allowed(void)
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
    const bool by_core = policy->map_by == LEVEL_CORE;
    const bool threads = policy->map_by == LEVEL_THREAD ||
                         (policy->bind_to == LEVEL_THREAD && !by_core) ||
                         (policy->counts_threads && (!by_core || policy->cores_per_rank));
    return type_of(topology, threads ? LEVEL_THREAD : LEVEL_CORE);
}

/* What slots and the numbers in a list of processors count. */
static hwloc_obj_type_t counted_type(hwloc_topology_t topology, const placement_policy *policy)
{
    return type_of(topology, policy->counts_threads ? LEVEL_THREAD : LEVEL_CORE);
}

hwloc_topology_t placement_load_topology(const placement_policy *policy)
{
    hwloc_topology_t topology = load_allowed();
    if (policy->cpu_set) {
        hwloc_cpuset_t kept = require_memory(hwloc_bitmap_alloc());
        cpu_list_add(topology, counted_type(topology, policy), policy->cpu_set, kept);
        require(hwloc_topology_restrict(topology, kept, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS),
                "keep to --cpu-set");
        hwloc_bitmap_free(kept);
    }
    return topology;
}

int placement_count_domains(hwloc_topology_t topology, const placement_policy *policy)
{
    return (int)weft_max(count_all(topology, domain_type(topology, policy)), 1);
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
    if (policy->listed.count) {
        return policy->listed.count;
    }
    if (policy->ranks_per_domain) {
        const size_t domains = placement_count_domains(topology, policy);
        return (int)weft_min(domains * policy->ranks_per_domain, INT_MAX);
    }
    const size_t units = weft_max(count_all(topology, unit_type(topology, policy)),
                                  count_all(topology, counted_type(topology, policy)));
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
    if (asked > 1 && asked > units && !policy->may_get_fewer) {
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
    const long width = asked ? (long)weft_min(asked, units) : (long)weft_max(units / seats, 1);
    const long first = asked ? seat * width : (long)seat * units / seats;
    for (long index = first; index < first + width; index++) {
        hwloc_obj_t unit =
            hwloc_get_obj_inside_cpuset_by_type(topology, domain, type, index % units);
        hwloc_bitmap_or(set, set, unit->cpuset);
    }
}

/* Makes `set` whole objects of the level that --bind-to names: one, unless PE or a list has more.
 */
static void apply_binding(hwloc_topology_t topology, const placement_policy *policy,
                          hwloc_cpuset_t set)
{
    const level whole = policy->bind_to == LEVEL_NONE ? LEVEL_MACHINE : policy->bind_to;
    const hwloc_obj_type_t type = type_of(topology, whole);
    if (!policy->cores_per_rank && !policy->listed.count) {
        hwloc_bitmap_singlify(set);
    }
    hwloc_obj_t object = NULL;
    while ((object = hwloc_get_next_obj_by_type(topology, type, object))) {
        if (hwloc_bitmap_intersects(set, object->cpuset)) {
            hwloc_bitmap_or(set, set, object->cpuset);
        }
    }
}

static hwloc_const_cpuset_t domain_at(hwloc_topology_t topology, const placement_policy *policy,
                                      int index)
{
    return hwloc_get_obj_inside_cpuset_by_type(topology,
                                               hwloc_topology_get_topology_cpuset(topology),
                                               domain_type(topology, policy), index)
        ->cpuset;
}

/* Returns how many of the ranks each domain gets. */
static int *count_seats(const placement_policy *policy, int domains, int ranks)
{
    int *seats = allocate(domains, sizeof(int));
    for (int rank = 0; rank < ranks; rank++) {
        seats[rank / weft_max(policy->ranks_per_domain, 1) % domains]++;
    }
    return seats;
}

static void map_by_rule(hwloc_topology_t topology, const placement_policy *policy, int ranks,
                        hwloc_cpuset_t *sets)
{
    const int domains = placement_count_domains(topology, policy);
    const int block = (int)weft_max(policy->ranks_per_domain, 1);
    int *seats = count_seats(policy, domains, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        const int index = rank / block % domains;
        const int seat = rank / block / domains * block + rank % block;
        take_units(topology, policy, domain_at(topology, policy, index), seat, seats[index],
                   sets[rank]);
    }
    free(seats);
}

static void map_by_lists(hwloc_topology_t topology, const placement_policy *policy, int ranks,
                         hwloc_cpuset_t *sets)
{
    for (int rank = 0; rank < ranks; rank++) {
        const char *list = policy->listed.lists[rank % policy->listed.count];
        if (policy->listed.physical) {
            cpu_list_add_physical(topology, list, sets[rank]);
        } else {
            cpu_list_add(topology, counted_type(topology, policy), list, sets[rank]);
        }
    }
}

typedef struct {
    int major;
    int minor;
    hwloc_cpuset_t set;
} numbered_place;

static int compare_places(const void *a, const void *b)
{
    const numbered_place *first = a;
    const numbered_place *second = b;
    return first->major != second->major ? first->major - second->major
                                         : first->minor - second->minor;
}

/* Sorts the places by the object in which each begins: one from each object in turn, or with
 * --rank-by fill, all of one object together. */
static void renumber(hwloc_topology_t topology, const placement_policy *policy, int ranks,
                     hwloc_cpuset_t *sets)
{
    const hwloc_obj_type_t type = policy->rank_by == RANK_BY_LEVEL
                                      ? type_of(topology, policy->rank_level)
                                      : domain_type(topology, policy);
    int *seats = allocate(hwloc_get_nbobjs_by_type(topology, type), sizeof(int));
    numbered_place *places = allocate(ranks, sizeof *places);
    for (int rank = 0; rank < ranks; rank++) {
        hwloc_obj_t object =
            hwloc_get_next_obj_covering_cpuset_by_type(topology, sets[rank], type, NULL);
        const int index = object ? (int)object->logical_index : 0;
        const int seat = seats[index]++;
        places[rank] = policy->rank_by == RANK_BY_FILL ? (numbered_place){index, seat, sets[rank]}
                                                       : (numbered_place){seat, index, sets[rank]};
    }
    qsort(places, ranks, sizeof *places, compare_places);
    for (int rank = 0; rank < ranks; rank++) {
        sets[rank] = places[rank].set;
    }
    free(places);
    free(seats);
}

hwloc_cpuset_t *placement_assign(hwloc_topology_t topology, const placement_policy *policy,
                                 int ranks)
{
    hwloc_cpuset_t *sets = allocate(ranks, sizeof(hwloc_cpuset_t));
    for (int rank = 0; rank < ranks; rank++) {
        sets[rank] = require_memory(hwloc_bitmap_alloc());
    }
    (policy->listed.count ? map_by_lists : map_by_rule)(topology, policy, ranks, sets);
    if (policy->rank_by == RANK_BY_FILL || policy->rank_by == RANK_BY_LEVEL ||
        policy->rank_by == RANK_BY_SPAN) {
        renumber(topology, policy, ranks, sets);
    }
    for (int rank = 0; policy->bind_to != LEVEL_UNSET && rank < ranks; rank++) {
        apply_binding(topology, policy, sets[rank]);
    }
    return sets;
}

void placement_warn_of_sharing(hwloc_topology_t topology, const placement_policy *policy, int ranks)
{
    const int domains = placement_count_domains(topology, policy);
    const hwloc_obj_type_t type = unit_type(topology, policy);
    int *seats = count_seats(policy, domains, ranks);
    for (int index = 0; index < domains; index++) {
        const int units = count_inside(topology, domain_at(topology, policy, index), type);
        if (seats[index] > 1 && (long)seats[index] * policy->cores_per_rank > units) {
            print_warning("%d ranks with PE=%d must share %d %s, and will slow each other down. "
                          "Start fewer ranks, or lower PE.",
                          seats[index], policy->cores_per_rank, units,
                          type == HWLOC_OBJ_CORE ? "cores" : "hardware threads");
            break;
        }
    }
    free(seats);
}

void placement_check_slots(const placement_policy *policy, long ranks, long slots)
{
    if (policy->no_oversubscribe && ranks > slots) {
        quit(STATUS_USAGE,
             "%ld ranks do not fit in %ld slots. Start fewer, or leave out --nooversubscribe.",
             ranks, slots);
    }
}

void placement_report_slots(const char *host, long slots)
{
    fprintf(stderr, "mpirun: %s has %ld slot%s\n", host, slots, slots == 1 ? "" : "s");
}

void placement_report_ranks(const char *host, const char *ranks)
{
    fprintf(stderr, "mpirun: %s runs rank%s %s\n", host, strpbrk(ranks, ",-") ? "s" : "", ranks);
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
