/* Which processors each rank of this machine may use. */
#pragma once

#include "launcher/job.h"

#include <hwloc.h>

/* The part of this machine that mpirun itself may run on. Changes mpirun's environment. */
hwloc_topology_t placement_load_topology(void);

/* How many ranks fill the machine under this policy. */
int placement_capacity(hwloc_topology_t topology, const placement_policy *policy);

/* Returns a set of processors for each rank; one that is not bound has them all. Quits if the
 * policy asks for what the machine lacks. */
hwloc_cpuset_t *placement_assign(hwloc_topology_t topology, const placement_policy *policy,
                                 int ranks);

/* Prints one rank's processors on stderr. */
void placement_report(hwloc_topology_t topology, hwloc_const_cpuset_t set, const char *who);
