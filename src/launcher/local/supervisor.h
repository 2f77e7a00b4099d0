/* Runs a job on this machine. */
#pragma once

#include "launcher/job.h"

/* Settles the number of ranks in each part, runs the job, and exits with its status once none of
 * its processes is left and its output has been written. */
_Noreturn void supervise(job_description *job);
