/* Which of mpirun's variables reach the ranks under prterun and Hydra. */
#pragma once

#include "launcher/command.h"
#include "launcher/job.h"

/* The names of those variables. Their values are left out, since any user can read a command line.
 */
command_line forwarded_names(const job_description *job);

/* Removes the variables that an enclosing job's PMIx or PMI server has left, which a rank would
 * take for those of its own launcher. */
void forwarded_drop_outer_job(void);
