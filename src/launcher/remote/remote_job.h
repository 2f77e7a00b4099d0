/* Runs srun, prterun or Hydra, copies its output, and takes the job's exit status from what the
 * ranks' monitors report (monitor.h). */
#pragma once

#include "launcher/command.h"
#include "launcher/remote/layout.h"
#include "launcher/report/remote_output.h"

typedef enum {
    LAUNCHER_SRUN,
    LAUNCHER_PRTERUN,
    LAUNCHER_HYDRA, /* mpiexec.hydra, of MPICH or of Intel MPI */
} launcher_kind;

/* Exits with the job's status, which is 0 only if every rank has been seen to end well, or if one
 * has aborted with that code. */
_Noreturn void remote_job_run(launcher_kind kind, const command_line *command, output_format format,
                              const job_layout *layout, const job_description *job);
