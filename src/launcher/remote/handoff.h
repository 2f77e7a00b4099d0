/* Giving a job that needs other machines to srun, prterun or Hydra. docs/reference/clusters.md is
 * its manual. */
#pragma once

#include "launcher/job.h"

/* Returns if the job is for this machine alone, with its ranks counted if it has a host list.
 * Otherwise waits for the other launcher, and exits with the job's status. */
void handoff_if_needed(job_description *job);
