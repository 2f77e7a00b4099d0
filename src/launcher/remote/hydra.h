/* Hydra: the words of mpiexec.hydra, which MPICH's and Intel MPI's both take. */
#pragma once

#include "launcher/command.h"
#include "launcher/remote/layout.h"
#include "launcher/remote/remote_shell.h"

/* Hydra, its flags and the shim (hydra_shim.h), which the ranks' command follows. Changes mpirun's
 * environment. */
command_line hydra_command(const char *path, const job_description *job, const job_layout *layout,
                           const remote_shell *shell);
