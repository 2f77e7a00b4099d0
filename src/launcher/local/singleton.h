/* A singleton is a program that was started without a launcher. When it first needs one, it starts
 * `mpirun --adopt`. The program counts as rank 0 of a job of one, though it is mpirun's parent, and
 * to PMIx a tool. runtime/launcher.c is the other side. */
#pragma once

#include "launcher/job.h"

/* Fills in the job if this mpirun was started by a singleton, and returns whether it was. */
bool singleton_read_job(job_description *job, int count, char **words);

/* Tells the program how to reach the server. Returns a descriptor that is readable once the program
 * has ended. */
int singleton_connect(void);
