/* `mpirun --adopt` is started by a program that runs alone, when that first needs a launcher. The
 * program counts as rank 0 of a job of one, though it is mpirun's parent, and to PMIx a tool.
 * runtime/launcher.c is the other side. */
#pragma once

#include "launcher/job.h"

/* Fills in the job if this mpirun is to adopt, and returns whether it is. */
bool adoption_read_job(job_description *job, int count, char **words);

/* Leads the program to the server. Returns a descriptor that is readable once it has ended. */
int adoption_begin(void);
