/* Which processors each rank of this machine may use. */
#pragma once

#include "launcher/job.h"

#include <hwloc.h>

/* The part of this machine that mpirun itself may run on, or the policy's CPU set within that.
 * Changes mpirun's environment. */
hwloc_topology_t placement_load_topology(const placement_policy *policy);

/* How many of what --map-by names the machine has. */
int placement_count_domains(hwloc_topology_t topology, const placement_policy *policy);

/* How many ranks fill the machine under this policy. */
int placement_capacity(hwloc_topology_t topology, const placement_policy *policy);

/* Returns a set of processors for each rank; one that is not bound has them all. Quits if the
 * policy asks for what the machine lacks. */
hwloc_cpuset_t *placement_assign(hwloc_topology_t topology, const placement_policy *policy,
                                 int ranks);

/* Warns if PE gives that many ranks more cores than there are. */
void placement_warn_of_sharing(hwloc_topology_t topology, const placement_policy *policy,
                               int ranks);

/* Quits if the policy allows no more ranks than slots, and there are. */
void placement_check_slots(const placement_policy *policy, long ranks, long slots);

/* placement_report_slots and placement_report_ranks print a line about a host on stderr. `ranks` is
 * as in "0-3,8". */
void placement_report_slots(const char *host, long slots);
void placement_report_ranks(const char *host, const char *ranks);

/* Prints one rank's processors on stderr. */
void placement_report(hwloc_topology_t topology, hwloc_const_cpuset_t set, const char *who);
