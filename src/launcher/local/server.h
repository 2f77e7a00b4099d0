/* The PMIx server through which ranks find one another. What they tell it arrives as events.
 *
 * It makes no files and is never shut down, since its teardown can hang after a rank has died. */
#pragma once

#include "launcher/job.h"

#include <hwloc.h>

/* Starts the server's threads, for a job whose parts have `size` ranks in all. Changes mpirun's
 * environment. */
void server_start(const job_description *job, int size, hwloc_topology_t topology);

/* The name under which the ranks know their job. */
const char *server_job_name(void);

/* Adds the variables that lead a rank to the server. */
void server_introduce(int rank, environment *variables);

/* The only name under which a PMIx tool is admitted. */
const char *server_tool_name(void);
