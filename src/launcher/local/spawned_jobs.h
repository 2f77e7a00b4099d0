/* Spawned jobs. Each is run by an mpirun of its own, `mpirun --spawned`, which is a child of the
 * supervisor that was asked for it. That mpirun reads the job from its stdin. */
#pragma once

#include "launcher/job.h"

#include <pmix_server.h>
#include <sys/types.h>

/* Notes mpirun's environment, before anything has changed it. */
void spawned_jobs_prepare(void);

/* Adds the call that takes a request, and posts it as EVENT_SPAWN. `names` is from names.h. */
void spawned_jobs_serve(pmix_server_module_t *module, int names);

/* Starts the job that an EVENT_SPAWN asks for. `request` is the event's value. */
void spawned_jobs_start(int request, const job_output *output);

bool spawned_jobs_are_running(void);

/* If the process was a spawned job's mpirun, tells whoever asked for it. Returns the status with
 * which that job has failed, or 0 if it has not, or if it could not even be started. */
int spawned_jobs_reap(pid_t process, int wait_status);

/* Fills in the job if this mpirun is to run a spawned one, and returns whether it is. */
bool spawned_jobs_read_job(job_description *job, int count, char **words);
