/* Under another launcher each rank has a parent, its monitor, which tells mpirun what the rank does
 * and how it ends (report/event_line.h). The launchers' own statuses cannot be trusted: they may
 * give 0 after losing a host, and srun gives the highest status, which is that of the ranks
 * that it ends after a failure. */
#pragma once

#include "base/base.h"

/* Forks, and returns only in the child, which is to become the rank. `program` is the number of
 * the rank's program in `a : b`. `signals_come_to_group` says that the monitor's parent
 * signals its process group, and not each process as Slurm does. */
void monitor_start(int rank, int program, bool signals_come_to_group);

/* As monitor_start, for a process that a job has spawned. Only its start and its success are
 * reported. */
void monitor_start_spawned(int rank);
