/* The hosts that the environment gives a job outside Slurm: an allocation of PBS, LSF or Grid
 * Engine, or a host file that a variable names, as under Kubernetes' mpi-operator. */
#pragma once

#include "launcher/remote/hosts.h"

/* The list for a job that names no hosts. It is empty if the environment gives none. */
host_list allocation_default_hosts(void);

/* Whether there is an allocation, and it has each of these hosts. */
bool allocation_covers(const host *hosts, int count);
