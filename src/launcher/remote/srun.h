/* Slurm: the allocation that mpirun is in, and srun's words. */
#pragma once

#include "launcher/command.h"
#include "launcher/remote/layout.h"

bool srun_in_allocation(void);

/* Whether the environment makes srun begin each line with its rank. */
bool srun_labels_unasked(void);

/* Whether the job stays on this machine: the list, or else the allocation, names no other. */
bool srun_is_needless(const host_list *named);

/* The hosts that are named, as the allocation spells them, or else all of the allocation's, with
 * their tasks as slots. Quits over a host outside it. */
host_list srun_hosts(const host_list *named);

/* srun and its flags, which the ranks' command follows. Changes mpirun's environment. */
command_line srun_command(const job_description *job, const job_layout *layout);
