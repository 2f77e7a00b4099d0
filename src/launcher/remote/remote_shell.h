/* How prterun or Hydra is to reach other hosts, as flags or variables of any MPI name it. */
#pragma once

#include "launcher/job.h"

typedef struct {
    const char *kind;      /* as Hydra spells it, or NULL to leave the choice to the launcher */
    const char *program;   /* in place of ssh, or NULL */
    const char *arguments; /* for the program or for ssh, separated by blanks, or NULL */
} remote_shell;

/* Quits if -launcher names no way that any launcher has. */
void remote_shell_check_kind(const remote_start *flags);

/* For a job that needs other machines: quits if -launcher names a way that cannot reach them. */
void remote_shell_check_reach(const remote_start *flags, bool in_slurm);

/* For a job outside Slurm. Quits if the program is not found. */
remote_shell remote_shell_choose(const remote_start *flags);

/* Whether the kind is a scheduler's own way of starting processes, which only Hydra is told of. */
bool remote_shell_needs_hydra(const remote_shell *shell);
