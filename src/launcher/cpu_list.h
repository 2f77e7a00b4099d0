/* Processors that the user lists, in a rank file, after --cpu-set, or after -bind-to user:.
 *
 * A list has ranges with commas between them, or * for all. Its numbers are hwloc's logical ones
 * among the cores that mpirun may use. "1:" makes those that follow, up to a semicolon, count
 * within socket 1. */
#pragma once

#include "base/base.h"

#include <hwloc.h>

bool cpu_list_is_valid(const char *list);

/* Adds the objects of type `unit` that a valid list names. Quits if one is not in the topology. */
void cpu_list_add(hwloc_topology_t topology, hwloc_obj_type_t unit, const char *list,
                  hwloc_cpuset_t set);

/* As cpu_list_add, for ranges of the kernel's numbers. */
void cpu_list_add_physical(hwloc_topology_t topology, const char *list, hwloc_cpuset_t set);
