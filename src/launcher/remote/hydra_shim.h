/* Under Hydra each rank's monitor has a parent, the shim, which does what Slurm's and PRRTE's
 * daemons do and Hydra's proxy does not:
 *
 * - It passes on the signals that Hydra cannot carry, and kills a rank that ignores SIGTERM.
 * - It ends what the rank leaves running, for which Hydra would wait without limit.
 * - It sends heartbeats (heartbeat.h), and paces rank 0's input (paced_input.h).
 *
 * It also hides a rank's failure from Hydra, which would end the job in some cases and not in
 * others, and would drop the output that is still on its way. mpirun ends the job instead.
 *
 * Hydra fails if it passes on a signal or input after one of its proxies has ended. So every shim
 * stays until mpirun *releases* the job, with SIGTERM or SIGINT and the end of the input. */
#pragma once

#include "base/base.h"

#define HYDRA_SHIM_FLAG "--under-hydra"

/* If the words are "mpirun --under-hydra COMMAND...", forks, and returns only in the child, with
 * the command in their place. */
void hydra_shim_start_if_asked(int *count, char ***words);

/* In mpirun: the signal to send to Hydra in place of one that is meant for the ranks. */
int hydra_shim_carrier(int signal_number);
